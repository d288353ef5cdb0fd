#include "alias_kernels.hpp"
#include "families.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/core/math.hpp"
#include "weights.hpp"

// Walker's alias method. A table has 2^b columns of equal mass, each shared by two classes. An
// entry holds the second class in its low b bits, and above them the share of the column's own
// class.

namespace randjit::families {
namespace {

std::size_t columns_for(std::size_t classes) {
  return std::bit_ceil(std::max<std::size_t>(classes, 2));
}

/// Of numbers that are not negative, with the rounding errors carried along.
f64 accurate_sum(std::span<const f64> numbers) {
  f64 sum = 0;
  f64 lost = 0;
  for (const f64 number : numbers) {
    const f64 next = sum + number;
    lost += std::min(sum, number) - (next - std::max(sum, number));
    sum = next;
  }
  return sum + lost;
}

/// Whole numbers that add up to `whole_mass`. The heaviest class takes what rounding leaves over.
std::vector<u64> masses_of(const std::vector<f64>& weights, std::size_t columns) {
  const f64 scale = static_cast<f64>(whole_mass) / accurate_sum(weights);
  std::vector<u64> masses(columns);
  u64 left_over = whole_mass;
  for (std::size_t n = 0; n < weights.size(); ++n) {
    masses[n] = static_cast<u64>(weights[n] * scale);
    left_over -= masses[n];
  }
  *std::ranges::max_element(masses) += left_over;
  return masses;
}

/// Vose's construction, which is exact in integers.
void fill_table(const TableSource& source, std::span<u64> table) {
  const std::vector<f64> weights = relative_weights(source.numbers);
  std::vector<u64> masses = masses_of(weights, table.size());
  const int bits = std::countr_zero(table.size());
  const u64 capacity = whole_mass >> bits;
  std::vector<u32> light;
  std::vector<u32> heavy;
  for (u32 n = 0; n < table.size(); ++n) {
    table[n] = n;
    (masses[n] < capacity ? light : heavy).push_back(n);
  }
  while (!light.empty()) {
    const u32 column = light.back();
    const u32 donor = heavy.back();
    light.pop_back();
    table[column] = (masses[column] << (bits + 1)) | donor;
    masses[donor] -= capacity - masses[column];
    if (masses[donor] >= capacity) continue;
    heavy.pop_back();
    light.push_back(donor);
  }
}

/// The library's own exp gives the same weights on every machine.
void logits_to_weights(const Client& client, const Param& param, std::span<f64> rows,
                       std::size_t length) {
  if (param.name != "logits") return;
  for (std::size_t first = 0; first < rows.size(); first += length) {
    const f64 largest = std::ranges::max(rows.subspan(first, length));
    for (f64& logit : rows.subspan(first, length)) {
      if (logit > -std::numeric_limits<f64>::infinity()) logit -= largest;
    }
  }
  // Never destroyed, like the registry.
  static const auto& exponentiate = *new Kernel("exponentiate", [](Unit unit, Out<f64> x) {
    x.store(unit.absolute_pos(), exp(x.load(unit.absolute_pos())));
  });
  constexpr u32 units = 256;
  const Handle memory = client.create_from(rows);
  exponentiate.launch(client, {ceil_div(rows.size(), u64{units})}, {units},
                      TensorRef(memory, DType::f64, {std::ssize(rows)}));
  client.read_into(memory, std::as_writable_bytes(rows));
}

void check_logits(std::span<const f64> row) {
  if (std::ranges::max(row) == -std::numeric_limits<f64>::infinity())
    detail::reject(no_chance_error);
}

void sample(const Draws& draws, Event& event) {
  const Value spare_bits = leading_zeros(max(event.length(), 2) - 1);
  const Value low_bits = constant(DType::u64, ~u64{0}) >> spare_bits;
  const Value word = draws.bits(0, DType::u64);
  const Value column = word & low_bits;
  const Value entry = event.table(low_half(column));
  const Value chosen = select((word | low_bits) < (entry & ~low_bits), column, entry & low_bits);
  event.put(event.begin(), cast(draws.dtype(), cast<i32>(chosen)));
}

}  // namespace

FamilySpec categorical() {
  Param weights = weights_param("weights", {3, 1, 0, 4, 2});
  Param logits{.name = "logits", .domain = {.includes_low = true}, .extent = Extent::vector};
  weights.optional = logits.optional = true;
  return {.name = "categorical",
          .params = {weights, logits},
          .outcome = Outcome::discrete,
          .support = "the classes from 0 on; give either weights or logits",
          .algorithm = "an alias table in 63-bit integers",
          .event = std::make_shared<EventSpec>(
              EventSpec{.example_length = 5,
                        .gives_indices = true,
                        .table = {DType::u64, columns_for, logits_to_weights, fill_table,
                                  queue_alias_tables, logits.name, check_logits},
                        .sample = sample})};
}

}  // namespace randjit::families
