#include "alias_kernels.hpp"
#include "families.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/alias.hpp"
#include "weights.hpp"

// Walker's alias method. A table has 2^b columns of equal mass, each shared by two classes. An
// entry holds the second class in its low b bits, and above them the share of the column's own
// class.

namespace randjit::families {
namespace {

std::size_t columns_for(std::size_t classes) {
  return std::bit_ceil(std::max<std::size_t>(classes, 2));
}

/// Whole numbers that add up to `whole_mass`. The heaviest class takes what rounding leaves over.
void write_masses(std::span<const f64> weights, std::span<u64> masses) {
  f64 largest = 0;
  for (const f64 weight : weights) largest = std::max(largest, weight);
  if (largest == 0) detail::reject(no_chance_error);
  // The rounding errors are carried along.
  f64 sum = 0;
  f64 lost = 0;
  for (std::size_t n = 0; n < weights.size(); ++n) {
    const f64 relative = weights[n] / largest;
    const f64 next = sum + relative;
    lost += std::min(sum, relative) - (next - std::max(sum, relative));
    sum = next;
    masses[n] = std::bit_cast<u64>(relative);
  }
  const f64 scale = static_cast<f64>(whole_mass) / (sum + lost);
  const auto heaviest_mass = static_cast<u64>(scale);
  u64 left_over = whole_mass;
  for (u64& mass : masses.first(weights.size())) {
    mass = static_cast<u64>(std::bit_cast<f64>(mass) * scale);
    left_over -= mass;
  }
  *std::ranges::find(masses, heaviest_mass) += left_over;
}

/// Vose's construction, which is exact in integers. A column holds its mass until it is settled.
/// Which class comes next is a coin toss, so nothing branches on that.
void fill_table(const TableSource& source, std::span<u64> table) {
  write_masses(source.numbers, table);
  const int bits = std::countr_zero(table.size());
  const u64 capacity = whole_mass >> bits;
  // Light columns from the front, and heavy ones from the back.
  const auto order = std::make_unique_for_overwrite<u32[]>(table.size() + 1);
  std::size_t lights = 0;
  std::size_t donor = table.size() + 1;
  for (u32 n = 0; n < table.size(); ++n) {
    const bool is_light = table[n] < capacity;
    order[lights] = order[donor - 1] = n;
    lights += is_light ? 1 : 0;
    donor -= is_light ? 0 : 1;
  }

  // The donor gives to the last light column until it is light itself, and then it is next.
  const std::size_t last = table.size();
  u64 left = table[order[donor]];
  while (lights != 0 || left < capacity) {
    const bool is_spent = left < capacity;
    const u32 column = order[is_spent ? donor : lights - 1];
    const u64 mass = is_spent ? left : table[column];
    lights -= is_spent ? 0 : 1;
    donor += is_spent ? 1 : 0;
    const u32 giver = order[donor];
    const u64 fresh = table[giver];
    left = (is_spent ? fresh : left) - (capacity - mass);
    table[column] = (mass << (bits + 1)) | giver;
  }
  for (; donor <= last; ++donor) table[order[donor]] = order[donor];
}

void check_logits(std::span<const f64> row) {
  if (std::ranges::max(row) == -std::numeric_limits<f64>::infinity())
    detail::reject(no_chance_error);
}

void sample(const Draws& draws, Event& event) {
  const Value chosen = detail::class_by_alias(draws.bits(0, DType::u64), event.length(),
                                              [&](Value column) { return event.table(column); });
  event.put(event.begin(), cast(draws.dtype(), chosen));
}

}  // namespace

FamilySpec categorical() {
  const auto [weights, logits] = weights_or_logits({3, 1, 0, 4, 2});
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

randjit::Value randjit::detail::class_by_alias(Value word, Value classes,
                                               FunctionRef<Value(Value)> entry) {
  const Value low_bits = constant(DType::u64, ~u64{0}) >> leading_zeros(max(classes, 2) - 1);
  const Value column = word & low_bits;
  const Value both = entry(low_half(column));
  return cast<i32>(select((word | low_bits) < (both & ~low_bits), column, both & low_bits));
}
