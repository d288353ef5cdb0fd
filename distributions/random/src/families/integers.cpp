#include "families.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::families {
namespace {

/// floor(count * fraction), where the fraction is one word and then 64 more bits. Those matter only
/// if they can carry into the result. A count that has wrapped to 0 takes the word as it is.
Value below(const Draws& draws, Value count) {
  const Value word = draws.bits(0, count.type());
  const Value low = word * count;
  const auto exact = [&] {
    const Value added = cast(count.type(), mul_hi(draws.bits(1, DType::u64), cast<u64>(count)));
    return select(count == 0, word, mul_hi(word, count) + cast(count.type(), added > ~low));
  };
  // Not a refinement, since a wide range could carry as often as not.
  if (!is_invariant(count)) {
    return draws.seldom(count != 0 && low >= 0 - count,
                        select(count == 0, word, mul_hi(word, count)), exact);
  }
  Var result(mul_hi(word, count));
  Var may_carry(low >= 0 - count);
  rarely(count - 1 > (max_bits(count.type()) >> 7), [&] {
    result = exact();
    may_carry = false;
  });
  return draws.hardly_ever(may_carry, result, exact);
}

Value sample(Draws draws, Value low, Value high) {
  const DType dtype = draws.dtype();
  const DType word = size_of(dtype) == 8 ? DType::u64 : DType::u32;
  const Value result = cast(word, low) + below(draws, cast(word, high - low));
  return cast(dtype, is_float(dtype) ? cast(signed_of(word), result) : result);
}

Value is_ordered(std::span<const Value> bounds, DType /*dtype*/) {
  return bounds[0] <= bounds[1] - 1;
}

Value fits(std::span<const Value> bounds, DType dtype) {
  if (is_integer(dtype) && size_of(dtype) == 8) return true;
  const auto most = static_cast<i64>(largest_whole(dtype));
  const Scalar least = is_float(dtype) ? Scalar(-most) : Scalar::from_bits(dtype, min_bits(dtype));
  return bounds[0] >= constant(DType::i64, least) && bounds[1] - 1 <= most;
}

}  // namespace

FamilySpec integers() {
  return {.name = "integers",
          .params = {{.name = "low", .example = 0, .range_end = RangeEnd::first},
                     {.name = "high", .example = 100, .range_end = RangeEnd::past_last}},
          .constraints = {{{"low", "high"}, "low must be below high", is_ordered},
                          {{"low", "high"},
                           "the dtype must hold every number from low to high - 1",
                           fits}},
          .outcome = Outcome::discrete,
          .support = "low to high - 1, up to the whole of i64 or u64",
          .algorithm =
              "32 random bits (64 for a 64-bit dtype) times the range, and 64 more if they "
              "could carry",
          .coordinates = 1,
          .sample = sampler(sample),
          .spread = [](std::span<const f64> ends) {
            return Spread{(ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2};
          }};
}

}  // namespace randjit::families
