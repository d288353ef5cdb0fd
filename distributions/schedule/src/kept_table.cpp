// Keeps a table between runs, and notices when its source has changed.

#include "randjit/distributions/detail/kept_table.hpp"

#include <cstring>
#include <utility>

#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/kernel.hpp"

namespace randjit::detail {

struct KeptTable::Built {
  const Device* device;
  TensorRef rows;
  Handle table;
  /// What the rows held, in order, if that is to be watched.
  std::vector<std::byte> on_host{};
  Handle on_device{};
};

namespace {

using Bytes = std::span<const std::byte>;

bool holds(const TensorRef& tensor, Bytes elements) {
  bool same = true;
  tensor.for_each_run([&](Bytes run) {
    same = same && std::memcmp(run.data(), elements.data(), run.size()) == 0;
    elements = elements.subspan(run.size());
  });
  return same;
}

void queue_elementwise(const Client& client, const Kernel& kernel, const TensorRef& rows,
                       const Handle& copy) {
  const CubeDim dim{256};
  kernel.launch(client, cube_count_elemwise(client, rows.size(), dim), dim, rows,
                TensorRef(copy, rows.dtype(), {rows.size()}));
}

Handle copy_on_device(const Client& client, const TensorRef& rows) {
  static const Kernel keep{"keep", [](Unit unit, Input from, Output to) {
                             to.store(unit.absolute_pos(), from.load(unit.absolute_pos()));
                           }};
  Handle copy = client.empty(rows.size() * size_of(rows.dtype()));
  queue_elementwise(client, keep, rows, copy);
  return copy;
}

void queue_comparison(const Client& client, const TensorRef& rows, const Handle& copy) {
  static const Kernel compare{
      "compare", [](Unit unit, Input now, Input before) {
        const Checks checks;
        const Value at = unit.absolute_pos();
        require(
            {cast<f64>(now.load(at)) == cast<f64>(before.load(at)),
             "a plan's vector or matrix has changed in the GPU's memory; prepare the plan again"});
        checks.report(true, [&] { return at; }, [] {});
      }};
  queue_elementwise(client, compare, rows, copy);
}

}  // namespace

/// Null only looks.
std::shared_ptr<const KeptTable::Built> KeptTable::exchange(Slot slot,
                                                            std::shared_ptr<const Built> built) {
  const ForkBarrier barrier;
  const std::lock_guard lock(mutex_);
  auto& kept = built_[slot.number];
  return built ? std::exchange(kept, std::move(built)) : kept;
}

Handle KeptTable::get(const Client& client, const TableStep& wanted, bool frozen) {
  const TensorRef& rows = wanted.source;
  const bool on_host = rows.place() == Place::host();
  const std::shared_ptr<const Built> last = exchange(wanted.slot, nullptr);
  const bool same_rows = last && last->device == &client.device() &&
                         last->rows.data() == rows.data() && last->rows.spec() == rows.spec() &&
                         last->table.size() == wanted.bytes;
  if (same_rows && !frozen && !on_host) queue_comparison(client, rows, last->on_device);
  if (same_rows && (frozen || !on_host || holds(rows, last->on_host))) return last->table;

  // A captured graph may hold the old tables' address.
  Built built{&client.device(), rows,
              wanted.build(client, same_rows ? last->table : client.empty(wanted.bytes))};
  if (!frozen && on_host) {
    built.on_host.reserve(rows.size() * size_of(rows.dtype()));
    rows.for_each_run(
        [&](Bytes run) { built.on_host.insert(built.on_host.end(), run.begin(), run.end()); });
  } else if (!frozen) {
    built.on_device = copy_on_device(client, rows);
    // Loads that kernel ahead of any capture.
    queue_comparison(client, rows, built.on_device);
  }
  // Other streams may use the tables, and those of a bad row must not be kept.
  if (!on_host) client.sync();
  const Handle table = built.table;
  exchange(wanted.slot, std::make_shared<const Built>(std::move(built)));
  return table;
}

}  // namespace randjit::detail
