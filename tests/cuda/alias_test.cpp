// The kernels that make categorical's tables must give every entry that the host does.

#include <cmath>
#include <random>

#include "common.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit {
namespace {

/// Weights with ties, zeros, columns that are exactly full, and masses far apart.
std::vector<f64> rows_of_every_kind(std::size_t length, bool as_logits) {
  std::mt19937_64 words(length);
  const auto unit = [&] { return static_cast<f64>(words() >> 11) * 0x1p-53; };
  const std::vector<std::function<f64(std::size_t)>> kinds{
      [&](std::size_t) { return unit(); },
      [&](std::size_t) { return 3.0; },
      [&](std::size_t) { return static_cast<f64>(words() % 3); },
      [&](std::size_t n) { return std::array{2.0, 2.0, 1.0, 3.0}[n % 4]; },
      [&](std::size_t n) { return std::array{1.0, 2.0, 3.0, 2.0}[n % 4]; },
      [&](std::size_t n) { return n == length / 2 ? 1.0 : 0.0; },
      [&](std::size_t n) { return static_cast<f64>(n); },
      [&](std::size_t n) { return 1.0 / static_cast<f64>(n + 1); },
      [&](std::size_t) { return 1 + (unit() * 0x1p-48); },
      [&](std::size_t) { return std::exp(30 * unit()); },
      [&](std::size_t) { return std::ldexp(unit(), static_cast<int>(words() % 2000) - 1000); }};
  std::vector<f64> rows;
  for (const auto& weight : kinds) {
    for (std::size_t n = 0; n < length; ++n) rows.push_back(weight(n));
    if (std::ranges::max(std::span(rows).last(length)) == 0) rows.back() = 1;
  }
  for (f64& number : rows) number = as_logits ? std::log(number) : number;
  return rows;
}

class AliasKernels : public test::DeviceTest {};
INSTANTIATE_TEST_SUITE_P(Devices, AliasKernels, testing::Values("cpu", "ptx", "cuda"),
                         test::name_from);

TEST_P(AliasKernels, GiveTheHostsTables) {
  const FamilySpec& categorical = family("categorical").spec();
  const TableSpec& spec = categorical.event->table;
  const Client host = test::host();
  std::vector<std::size_t> lengths{1, 2, 3, 8, 37};
  if (GetParam() != "ptx") lengths.insert(lengths.end(), {4, 16, 64, 255, 1024, 4097, 32000});
  for (const Param& param : categorical.params) {
    for (const std::size_t length : lengths) {
      std::vector<f64> numbers = rows_of_every_kind(length, param.name == "logits");
      const std::size_t rows = numbers.size() / length;
      const std::size_t columns = spec.size(length);
      const Handle source = client().create_from(numbers);
      const Handle tables = client().empty(rows * columns * sizeof(u64));
      spec.queue(client(), param, {source, DType::f64, {i64(rows), i64(length)}},
                 {tables, DType::u64, {i64(rows), i64(columns)}});
      const std::vector<u64> got = client().read<u64>(tables);

      if (param.name == spec.converted) spec.convert(host, param, numbers, length);
      for (std::size_t row = 0; row < rows; ++row) {
        std::vector<u64> want(columns);
        spec.fill(
            {std::span(numbers).subspan(row * length, length), length, DType::f64, DType::u64},
            want);
        ASSERT_TRUE(std::ranges::equal(want, std::span(got).subspan(row * columns, columns)))
            << param.name << " of length " << length << ", row " << row;
      }
    }
  }
}

}  // namespace
}  // namespace randjit
