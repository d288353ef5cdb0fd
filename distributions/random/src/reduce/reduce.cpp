// Checks a reduction's arguments, and turns the root of its tree into its results.

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/detail/reduction.hpp"

namespace randjit {
namespace detail {
namespace {

__extension__ using Wide = __int128;

constexpr std::array<std::string_view, 7> names{"sum", "mean",   "var",   "min",
                                                "max", "argmin", "argmax"};

Statistic statistic_for(Reduction reduction) {
  using enum Statistic;
  return std::array{sum, sum, moments, min, max, argmin, argmax}.at(static_cast<int>(reduction));
}

/// `fields` are one result's.
void finish_place(Reduction reduction, DType dtype, u64 extent, std::span<const u64> fields,
                  Finished& finished) {
  const auto count = static_cast<f64>(extent);
  const auto add = [&](DType type, Scalar value) {
    finished.reduced.dtype = type;
    finished.reduced.values.push_back(value);
  };
  const Scalar first = Scalar::from_bits(widened(dtype), fields[0]);
  switch (reduction) {
    case Reduction::sum:
      if (!is_float(dtype)) finished.upper.push_back(static_cast<i64>(fields[1]));
      return add(widened(dtype), first);
    case Reduction::mean:
      if (is_float(dtype)) return add(DType::f64, first.real() / count);
      return add(DType::f64,
                 static_cast<f64>((Wide{static_cast<i64>(fields[1])} << 64) | fields[0]) / count);
    case Reduction::var: return add(DType::f64, std::bit_cast<f64>(fields[2]) / count);
    case Reduction::min:
    case Reduction::max: return add(dtype, first);
    case Reduction::argmin:
    case Reduction::argmax: return add(DType::i64, static_cast<i64>(fields[1]));
  }
}

bool fits_a_word(const Finished& sum) {
  for (std::size_t n = 0; n < sum.upper.size(); ++n) {
    const Scalar low = sum.reduced.values[n];
    if (sum.upper[n] != (low.type() == DType::i64 ? static_cast<i64>(low.bits()) >> 63 : 0))
      return false;
  }
  return true;
}

}  // namespace

std::vector<DType> dtypes_for(const Distribution& distribution, std::vector<DType> given) {
  const std::size_t results = distribution.family().result_count();
  if (given.empty()) return default_dtypes_for(distribution);
  if (given.size() == 1) given.resize(results, given[0]);
  if (given.size() != results) {
    reject("there are {} dtypes for {} results; give one for all, or one for each", given.size(),
           results);
  }
  return given;
}

Outline::Outline(Statistic statistic, const Samples& samples, std::optional<i64> given)
    : folding{statistic, dtypes_for(samples.distribution, samples.dtypes)},
      extent(element_count(samples.shape)) {
  if (!given) return;
  const auto rank = static_cast<i64>(samples.shape.size());
  if (*given < -rank || *given >= rank) {
    reject("axis is {}; it must name an axis of the shape {}", *given, samples.shape.to_string());
  }
  axis = *given < 0 ? *given + rank : *given;
  extent = samples.shape[*axis];
  for (std::size_t n = 0; n < samples.shape.size(); ++n) {
    if (n != *axis) kept.push_back(samples.shape[n]);
  }
  if (kept.empty()) axis.reset();
}

Outline::Outline(Reduction reduction, const Samples& samples, std::optional<i64> given)
    : Outline(statistic_for(reduction), samples, given) {
  if (extent == 0 && reduction != Reduction::sum) {
    reject("the shape is {}, which leaves no samples to take the {} of", samples.shape.to_string(),
           names.at(static_cast<int>(reduction)));
  }
}

std::vector<Finished> finish(Reduction reduction, const Folding& folding, const Dims& kept,
                             u64 extent, std::span<const u64> root) {
  const DefaultFloatEnv float_env;
  const u64 places = element_count(kept);
  std::vector<Finished> results;
  std::size_t first_field = 0;
  for (const DType dtype : folding.dtypes) {
    Finished& finished = results.emplace_back();
    std::array<u64, 3> fields{};
    // That gives the dtype even where there is no place.
    finish_place(reduction, dtype, extent, fields, finished);
    finished = {{finished.reduced.dtype, kept, {}}};
    for (u64 place = 0; place < places; ++place) {
      for (std::size_t n = 0; n < folding.fields_of(dtype) && !root.empty(); ++n) {
        fields[n] = root[((first_field + n) * places) + place];
      }
      finish_place(reduction, dtype, extent, fields, finished);
    }
    if (fits_a_word(finished)) finished.upper.clear();
    first_field += folding.fields_of(dtype);
  }
  return results;
}

}  // namespace detail

Reduction parse_reduction(std::string_view name) {
  return static_cast<Reduction>(detail::find_name("reduction", name, detail::names));
}

std::vector<Reduced> reduce(const Client& client, Reduction reduction, const Samples& samples,
                            std::optional<i64> axis) {
  const detail::Outline outline(reduction, samples, axis);
  const std::vector<u64> root =
      fold_samples(client, samples, outline, 0, outline.extent).root(client);
  std::vector<Reduced> results;
  for (detail::Finished& each :
       finish(reduction, outline.folding, outline.kept, outline.extent, root)) {
    if (!each.upper.empty()) {
      detail::reject("the sum does not fit {}; take the mean, or sum fewer samples at a time",
                     name_of(each.reduced.dtype));
    }
    results.push_back(std::move(each.reduced));
  }
  return results;
}

std::vector<std::vector<u64>> count(const Client& client, const Samples& samples,
                                    std::span<const f64> edges) {
  const std::vector<u64> all =
      detail::count_samples(client, samples, edges, 0, element_count(samples.shape));
  std::vector<std::vector<u64>> results;
  for (auto first = all.begin(); first != all.end(); first += std::ssize(edges) - 1) {
    results.emplace_back(first, first + std::ssize(edges) - 1);
  }
  return results;
}

}  // namespace randjit
