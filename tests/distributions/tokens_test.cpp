// `sample_logits` on every device, against a sort.

#include "randjit/distributions/tokens.hpp"

#include <cmath>
#include <numeric>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

constexpr Key key = Key::from_seed(19);

struct Settings {
  f64 temperature;
  f64 top_k;
  f64 top_p;
  f64 min_p;
};

i32 by_sorting(std::span<const f32> logits, const Key& own, const Settings& settings) {
  std::vector<i32> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](i32 n) { return logits[n]; });
  if (settings.temperature == 0) return order[0];
  if (settings.top_k != 0) order.resize(static_cast<std::size_t>(settings.top_k));
  const auto scaled = [&](i32 n) { return (logits[n] - logits[order[0]]) / settings.temperature; };
  f64 left = 0;
  for (const i32 n : order) left += std::exp(scaled(n)) * settings.top_p;
  const auto noise = test::sample_values(open_device("reference"), own, family("gumbel")(),
                                         DType::f32, std::ssize(logits));
  i32 best = order[0];
  for (const i32 n : order) {
    if (left <= 0 || std::exp(scaled(n)) < settings.min_p) break;
    left -= std::exp(scaled(n));
    if (scaled(n) + noise[n] > scaled(best) + noise[best]) best = n;
  }
  return best;
}

class Tokens : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Tokens);

TEST_P(Tokens, AreThoseOfASort) {
  constexpr i64 classes = 2101;
  const std::vector<Settings> settings{{1, 0, 1, 0},   {0, 5, 0.5, 0},   {3, 40, 1, 0},
                                       {2, 0, 0.3, 0}, {4, 300, 0.2, 0}, {1.5, 0, 1, 0.3}};
  const i64 rows = std::ssize(settings);
  std::vector<f32> logits(rows * classes);
  fill(open_device("reference"), Key{}, family("normal")(), TensorRef::of(logits));
  // So coarse that every cut falls among equal logits.
  for (f32& logit : logits) logit = std::round(4 * logit) / 4;
  const Handle given = client().create_from(logits);
  const Handle each = client().create_from(settings);
  const Handle tokens = client().empty(rows * sizeof(i32));
  const auto column = [&](i64 number) { return TensorRef(each, DType::f64, {rows}, {4}, number); };
  sample_logits(client(), key, {given, DType::f32, {rows, classes}}, {tokens, DType::i32, {rows}},
                {column(0), column(1), column(2), column(3)});
  std::vector<i32> expected(rows);
  for (i64 row = 0; row < rows; ++row) {
    expected[row] = by_sorting(std::span(logits).subspan(row * classes, classes), key.fold_in(row),
                               settings[row]);
  }
  EXPECT_EQ(client().read<i32>(tokens), expected);
}

TEST_P(Tokens, FailForARowWithNoChance) {
  const Handle logits = client().create_from(std::array{0.0F, -HUGE_VALF});
  const Handle tokens = client().empty(2 * sizeof(i32));
  const auto draw = [&] {
    sample_logits(client(), key, {logits, DType::f32, {2, 1}}, {tokens, DType::i32, {2}});
    client().sync();
  };
  EXPECT_REJECTS(draw(), "all -inf", "element 1");
}

}  // namespace
}  // namespace randjit
