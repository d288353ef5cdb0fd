#include "recent_fills.hpp"

#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"
#include "randjit/distributions/detail/sampling.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t most_params = 8;
/// Beyond this, lowering is under a hundredth of the fill.
constexpr i64 most_elements = 1 << 16;

/// With the output's spec, all that a job depends on but for its first inputs' words.
struct Likeness {
  u64 device;
  u64 family;
  Engine engine;
  bool singly;
  std::array<DType, most_params> types{};

  bool operator==(const Likeness&) const = default;
};

struct Entry {
  Likeness likeness;
  TensorSpec out;
  /// Empty until such a fill comes again, so that ever new shapes allocate nothing.
  std::shared_ptr<const PreparedJob> prepared{};
};

struct RecentFills {
  std::array<Entry, 8> entries{};
  std::size_t added = 0;
};

/// For numbers as parameters. Unless it makes its elements `singly`, it leaves a new fill undone.
bool run_recent(const Client& client, const Key& key, const Distribution& distribution,
                const TensorRef& out, Engine engine, bool singly) {
  const Family& family = distribution.family();
  const std::span<const ParamValue> params = distribution.params();
  family.validate(params, out.dtype());
  Likeness likeness{client.device().serial(), family.id(), engine, singly};
  std::array<u64, key_words + most_params> words;
  std::ranges::copy(key.words(), words.begin());
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Value number =
        passed_number(family.spec().params[n], std::get<Scalar>(params[n]), out.dtype());
    likeness.types[n] = number.type();
    words[key_words + n] = number.bits();
  }

  thread_local RecentFills recent;
  auto* found = std::ranges::find_if(recent.entries, [&](const Entry& entry) {
    return entry.likeness == likeness && entry.out == out.spec();
  });
  if (found == recent.entries.end()) {
    found = &recent.entries[recent.added++ % recent.entries.size()];
    *found = {likeness, out.spec()};
    if (!singly) return false;
  }
  // A sampler that is being traced, or a signal's handler, may fill too and take the entry.
  std::shared_ptr<const PreparedJob> prepared = found->prepared;
  if (!prepared) {
    Scratch scratch;
    const FillOptions options{.engine = engine};
    Job job = lower(family, params, key, out, options, scratch);
    if (singly) job.recipe.grouping = {};
    prepared = std::make_shared<const PreparedJob>(client, job, std::pmr::new_delete_resource(),
                                                   Reuse{.at_once = true});
    *found = {likeness, out.spec(), prepared};
  }
  prepared->run(client, out.data(), std::span(words).first(key_words + params.size()));
  return true;
}

bool is_plain(const Distribution& distribution, const TensorRef& out) {
  const auto is_number = [](const ParamValue& param) {
    return std::holds_alternative<Scalar>(param);
  };
  return out.size() != 0 && out.size() <= most_elements && out.place() == Place::host() &&
         !distribution.family().spec().event && distribution.params().size() <= most_params &&
         std::ranges::all_of(distribution.params(), is_number);
}

}  // namespace

bool fill_like_recent(const Client& client, const KeySource& key, const Distribution& distribution,
                      const TensorRef& out, const FillOptions& options) {
  return std::holds_alternative<Key>(key) && !options.window && !options.index &&
         options.shifts.empty() && is_plain(distribution, out) &&
         run_recent(client, std::get<Key>(key), distribution, out, options.engine, false);
}

void fill_few(const Client& client, const Key& key, const Distribution& distribution,
              const TensorRef& out, Engine engine) {
  if (!is_plain(distribution, out)) return fill(client, key, distribution, out, {.engine = engine});
  run_recent(client, key, distribution, out, engine, true);
}

}  // namespace randjit::detail
