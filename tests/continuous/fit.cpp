#include "continuous/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::test {
namespace {

/// The numbers of a float type, in order. 0 is zero.
struct Ladder {
  DType dtype;

  f64 at(i64 rung) const {
    return std::copysign(Scalar::from_bits(dtype, std::abs(rung)).real(), static_cast<f64>(rung));
  }
  i64 top() const { return static_cast<i64>(Scalar(HUGE_VAL).bits_as(dtype)); }

  /// What rounds to `rung` or below is less than this.
  long double upper_edge(i64 rung) const {
    if (rung == -top()) return at(rung + 1);
    return rung + 1 == top() ? at(rung) : (static_cast<long double>(at(rung)) + at(rung + 1)) / 2;
  }
};

/// The first of [low, high) where `reached` holds, or else `high`.
i64 first_where(i64 low, i64 high, FunctionRef<bool(i64)> reached) {
  while (low < high) {
    const i64 middle = std::midpoint(low, high);
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

struct Cut {
  f64 value;
  /// The probability of that value or less.
  f64 below;
};

/// Cuts near fixed quantiles, such that every bin expects at least 25 of `count` values.
std::vector<Cut> cuts_for(const Law& law, DType dtype, f64 count) {
  std::vector<f64> levels;
  for (int n = 1; n < 32; ++n) levels.push_back(n / 32.0);
  for (f64 tail = 0.01; tail * count > 25;) {
    levels.insert(levels.end(), {tail, 1 - tail});
    tail /= 3;
  }
  std::ranges::sort(levels);

  const Ladder ladder{dtype};
  const i64 top = ladder.top();
  const auto inside = [&](i64 rung) { return in_support(law, ladder.at(rung)); };
  const i64 least =
      first_where(-top, top, [&](i64 n) { return inside(n) || ladder.at(n) > law.low; });
  const i64 most = first_where(least, top + 1, [&](i64 n) { return !inside(n); }) - 1;
  const auto below = [&](i64 rung) { return law.cdf(ladder.upper_edge(rung)); };

  std::vector<Cut> cuts;
  for (const f64 level : levels) {
    const i64 rung = first_where(least, most - 1, [&](i64 n) { return below(n) >= level; });
    const f64 mass = below(rung);
    const f64 before = cuts.empty() ? 0 : cuts.back().below;
    if (std::min(mass - before, 1 - mass) * count >= 25) cuts.push_back({ladder.at(rung), mass});
  }
  return cuts;
}

}  // namespace

Distribution distribution_of(const Case& which) {
  return family(which.family).bind({which.params.begin(), which.params.end()});
}

std::vector<f64> draw(const Distribution& distribution, DType dtype, i64 count) {
  static const Client client = open_device("cpu");
  const Handle out = client.empty(count * size_of(dtype));
  fill(client, Key::from_seed(2024), distribution, TensorRef(out, dtype, {count}));
  if (dtype == DType::f64) return client.read<f64>(out);
  if (dtype == DType::f32) {
    const std::vector<f32> singles = client.read<f32>(out);
    return {singles.begin(), singles.end()};
  }
  std::vector<f64> values;
  for (const u16 bits : client.read<u16>(out))
    values.push_back(Scalar::from_bits(dtype, bits).real());
  return values;
}

bool in_support(const Law& law, f64 x) {
  return (x > law.low && x < law.high) ||
         ((x == law.low || x == law.high) && (law.closed || std::isinf(x)));
}

testing::AssertionResult follows(std::span<const f64> values, const Law& law, DType dtype) {
  const auto total = static_cast<f64>(values.size());
  std::vector<Cut> cuts = cuts_for(law, dtype, total);
  if (cuts.empty()) return testing::AssertionFailure() << "the law is too narrow to test";
  cuts.push_back({HUGE_VAL, 1});

  std::array<f64, 64> edges;
  edges.fill(HUGE_VAL);
  std::ranges::transform(cuts, edges.begin(), &Cut::value);
  std::array<i64, 64> counts{};
  for (const f64 x : values) {
    if (!in_support(law, x)) return testing::AssertionFailure() << x << " is outside the support";
    std::size_t bin = 0;
    for (std::size_t step = 32; step > 0; step /= 2) bin += step * (edges[bin + step - 1] < x);
    ++counts[bin];
  }

  f64 chi_square = 0;
  f64 seen = 0;
  for (std::size_t n = 0; n < cuts.size(); ++n) {
    const f64 p = cuts[n].below;
    const f64 expected = total * (p - (n == 0 ? 0 : cuts[n - 1].below));
    chi_square += std::pow(counts[n] - expected, 2) / expected;
    seen += counts[n];
    if (std::abs(seen - total * p) > 5.5 * std::sqrt(total * p * (1 - p))) {
      return testing::AssertionFailure()
             << static_cast<i64>(seen) << " values are at most " << cuts[n].value << "; expected "
             << std::llround(total * p);
    }
  }
  const auto freedom = static_cast<f64>(cuts.size() - 1);
  const f64 p_value = 1 - law_of({"chi_square", {freedom}}, DType::f64).cdf(chi_square);
  if (p_value > 1e-6) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-square is " << chi_square << " on " << freedom;
}

}  // namespace randjit::test
