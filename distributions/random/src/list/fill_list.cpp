// Sorts a list's items into batches, and gets their tables and keys onto the device.

#include "randjit/distributions/fill_list.hpp"

#include <algorithm>
#include <map>

#include "apart.hpp"
#include "batch.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"

#include "randjit/core/detail/launch.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/key_batch.hpp"

namespace randjit {
namespace {

using detail::Batch;
using detail::reject;

template <class Work>
void blaming(std::size_t number, Work work) {
  try {
    work();
  } catch (const Error& error) {
    detail::fail(error.kind(), "tensor {} of the list: {}", number, error.what());
  }
}

/// What a batch would not notice, since it sees neither the items' numbers nor their addresses.
void require_sound(const Client& client, const ListItem& item, bool is_like_last) {
  const Distribution& distribution = *item.distribution;
  if (item.outs.size() != distribution.family().result_count()) {
    reject("there are {} outputs; it needs {}", item.outs.size(),
           distribution.family().result_count());
  }
  for (const TensorRef& out : item.outs) {
    if (out.size() != 0) client.require_reachable(out.place(), "the output");
  }
  if (is_like_last) return;
  const auto precision = [](const TensorRef& out) {
    return is_float(out.dtype()) ? size_of(out.dtype()) : 0;
  };
  distribution.family().validate(distribution.params(),
                                 std::ranges::max_element(item.outs, {}, precision)->dtype());
}

/// A GPU gets the words as a kernel's arguments, which a graph can record and no one waits for.
void send(const Client& client, std::span<const u64> words, u64* to) {
  constexpr std::size_t per_launch = 480;
  if (client.properties().place == Place::host()) return void(std::ranges::copy(words, to));
  for (std::size_t first = 0; first < words.size(); first += per_launch) {
    detail::Inputs inputs("write_words");
    const std::size_t count = std::min(per_launch, words.size() - first);
    for (std::size_t n = 0; n < per_launch; ++n)
      inputs.number(DType::u64, n < count ? words[first + n] : 0);
    const detail::Slot out = inputs.output(DType::u64, to + first);
    const detail::Slot length = inputs.number(DType::u32, count);
    launch(client, inputs, {}, CubeDim::single(), [&](const Line& values) {
      const detail::Run run{.buffer = out.number, .length = values[length.number]};
      for (u32 n = 0; n < per_launch; ++n)
        run.store(constant(DType::u32, n), std::array{values[n]});
    });
  }
}

}  // namespace

void fill_list(const Client& client, const KeySource& key, std::span<const ListItem> items,
               const ListOptions& options) {
  if (const auto* keys = std::get_if<TensorRef>(&key); keys != nullptr && keys->rank() != 1) {
    reject("key has shape {}; a list takes a single key", keys->shape().to_string());
  }
  if (items.size() > max_list_items) {
    reject("the list has {} tensors; it may have at most {}", items.size(), max_list_items);
  }
  // The empty likeness has those that are filled alone.
  std::map<std::vector<u64>, Batch> batches;
  std::vector<u64> likeness;
  for (std::size_t n = 0; n < items.size(); ++n) {
    const ListItem& item = items[n];
    const bool is_like_last =
        n != 0 && item.distribution == items[n - 1].distribution &&
        std::ranges::equal(item.outs, items[n - 1].outs, {}, &TensorRef::dtype, &TensorRef::dtype);
    blaming(n, [&] { require_sound(client, item, is_like_last); });
    if (item.outs[0].size() == 0) continue;
    Batch::describe(item, likeness);
    batches[likeness].add(item);
  }
  detail::require_apart(items);

  // The items' numbers come first, then the tables, and their keys last.
  std::vector<u64> words;
  for (const auto& [unused, batch] : batches) {
    for (const ListItem* item : batch.items()) words.push_back(item - items.data());
  }
  const auto count = std::ssize(words);
  if (count == 0) return;
  for (auto& [common, batch] : batches) {
    if (!common.empty()) batch.write_table(words);
  }
  const std::size_t bytes = (words.size() * sizeof(u64)) + (count * sizeof(Key));
  const Handle own = options.scratch ? Handle() : client.device().scratch(bytes, client.queue());
  auto* memory = static_cast<u64*>(options.scratch ? options.scratch(bytes) : own.data());
  const Place place = client.properties().place;
  const TensorRef keys(memory + words.size(), TensorSpec::dense(DType::u32, {count, 4}), place);
  send(client, words, memory);
  fold_in_each(client, key, {memory, TensorSpec::dense(DType::u64, {count}), place}, keys);

  i64 first = 0;
  for (const auto& [common, batch] : batches) {
    const TensorRef rows = keys.box({first, 0}, {std::ssize(batch.items()), 4});
    first += rows.shape()[0];
    if (!common.empty()) {
      batch.run(client, memory, rows, options.engine, items.data());
      continue;
    }
    auto* next_key = static_cast<Key*>(rows.data());
    for (const ListItem* item : batch.items()) {
      const TensorRef one(next_key++, TensorSpec::dense(DType::u32, {4}), place);
      blaming(item - items.data(), [&] {
        fill(client, one, *item->distribution, item->outs, {.engine = options.engine});
      });
    }
  }
}

}  // namespace randjit
