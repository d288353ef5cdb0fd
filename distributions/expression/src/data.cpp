#include "data.hpp"

#include <cmath>

#include "limits.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/names.hpp"
#include "terms.hpp"

namespace randjit::expression {
namespace {

using detail::reject;

/// The bounds of the bin that `word` selects. Branches skip the long runs that no unit needs.
std::pair<Value, Value> search(std::span<const Bin> bins, Value word, DType type) {
  constexpr std::size_t longest_straight_run = 32;
  if (bins.size() == 1) return {constant(type, bins[0].low), constant(type, bins[0].high)};
  const std::span lower = bins.first(bins.size() / 2);
  const std::span upper = bins.subspan(lower.size());
  const Value is_lower = word < upper[0].start;
  if (bins.size() <= longest_straight_run) {
    const auto a = search(lower, word, type);
    const auto b = search(upper, word, type);
    return {select(is_lower, a.first, b.first), select(is_lower, a.second, b.second)};
  }
  Var low(type, 0);
  Var high(type, 0);
  const auto take = [&](std::span<const Bin> half) {
    const auto bounds = search(half, word, type);
    low = bounds.first;
    high = bounds.second;
  };
  when(is_lower, [&] { take(lower); }, [&] { take(upper); });
  return {low, high};
}

void require_rising(std::string_view name, std::span<const f64> values, bool strictly) {
  if (values.size() < 2 || values.size() > max_table_points) {
    reject("{} has {} entries; it must have from 2 to {}", name, values.size(), max_table_points);
  }
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (!std::isfinite(values[n])) reject("{}[{}] is {}; it must be finite", name, n, values[n]);
    if (n > 0 && (strictly ? values[n] <= values[n - 1] : values[n] < values[n - 1])) {
      reject("{}[{}] is {}; it must be {} the one before, {}", name, n, values[n],
             strictly ? "above" : "at least", values[n - 1]);
    }
  }
}

}  // namespace

void for_each_bin(const Pieces& pieces, FunctionRef<void(const Bin&)> visit) {
  const detail::DefaultFloatEnv float_env;
  for (std::size_t n = 0; n + 1 < pieces.points.size(); ++n) {
    if (pieces.share(n + 1) == pieces.share(n)) continue;
    visit({static_cast<u64>(pieces.share(n) * 0x1p64), pieces.points[n], pieces.points[n + 1]});
  }
}

Value within_bin(const Draws& draws, Value low, Value high, Value first, Value last,
                 bool includes_end) {
  const Value x = fma(draws.unit(1), high - low, low);
  if (includes_end) return draws.at_most(draws.at_least(min(x, high), first), last);
  const Value in_bin = draws.stored_as(draws.real()).below(x, high);
  return draws.below(draws.at_least(in_bin, first), last);
}

void require_ends_fit(f64 first, f64 last, DType dtype) {
  const auto fits = [](DType type, f64 x) { return is_finite(constant(type, x)).bits() != 0; };
  if (fits(dtype, first) && fits(dtype, last) && fits(detail::working_type(dtype), last - first))
    return;
  reject("the data runs from {} to {}; both ends and the span must fit the dtype, {}", first, last,
         name_of(dtype));
}

Family compiled_in(const Pieces& pieces) {
  std::vector<Bin> bins;
  for_each_bin(pieces, [&](const Bin& bin) { bins.push_back(bin); });
  const f64 first = bins.front().low;
  const f64 last = bins.back().high;
  const auto sample = [=, includes_end = pieces.includes_end](const Draws& draws,
                                                              std::span<const Value> /*params*/) {
    const auto [low, high] = search(bins, draws.bits(0, DType::u64), draws.real());
    return within_bin(draws, low, high, first, last, includes_end);
  };
  return Family({.name = pieces.name, .coordinates = 2, .sample = sample})
      .checked_by([=](std::span<const ParamValue> /*params*/, DType dtype) {
        require_ends_fit(first, last, dtype);
      });
}

Pieces histogram(std::vector<f64> edges, std::span<const f64> weights) {
  const detail::DefaultFloatEnv float_env;
  require_rising("edges", edges, true);
  if (weights.size() + 1 != edges.size()) {
    reject("weights has {} entries; it must have one for each of the {} bins between the edges",
           weights.size(), edges.size() - 1);
  }
  std::vector<f64> shares{0};
  for (const f64 weight : weights) {
    if (!(weight >= 0))
      reject("weights[{}] is {}; it must be 0 or more", shares.size() - 1, weight);
    shares.push_back(shares.back() + weight);
  }
  const f64 total = shares.back();
  if (total == 0 || !std::isfinite(total)) {
    reject("the weights sum to {}; the sum must be positive and finite", total);
  }
  for (f64& share : shares) share /= total;
  return {"histogram", std::move(edges), std::move(shares), false};
}

Pieces quantiles(std::vector<f64> values, std::vector<f64> shares) {
  const detail::DefaultFloatEnv float_env;
  require_rising("values", values, false);
  if (shares.empty()) return {"quantiles", std::move(values), {}, true};
  if (shares.size() != values.size()) {
    reject("probabilities has {} entries; it must have one for each of the {} values",
           shares.size(), values.size());
  }
  require_rising("probabilities", shares, false);
  if (shares.front() != 0 || shares.back() != 1) {
    reject("probabilities runs from {} to {}; it must run from 0 to 1", shares.front(),
           shares.back());
  }
  return {"quantiles", std::move(values), std::move(shares), true};
}

const TensorRef& require_list(const NamedParam& param, std::size_t most) {
  const auto* tensor = std::get_if<TensorRef>(&param.value);
  if (tensor == nullptr || tensor->rank() != 1 || tensor->place() != Place::host()) {
    reject("{} must be a list of numbers, with one axis and in host memory",
           detail::quoted(param.name));
  }
  if (std::cmp_greater(tensor->size(), most)) {
    reject("{} has {} entries; it must be a list of at most {} numbers", detail::quoted(param.name),
           tensor->size(), most);
  }
  return *tensor;
}

std::vector<f64> read_list(const NamedParam& param, std::size_t most) {
  const detail::DefaultFloatEnv float_env;
  return require_list(param, most).numbers();
}

}  // namespace randjit::expression
