#include "families.hpp"

namespace randjit::families {
namespace {

/// Compares an 80-bit fraction with p. Its last 64 bits matter once in 65,536 draws.
Value sample(Draws d, Value p) {
  const Value scaled = p * 0x1p16;
  const Value threshold = cast<i32>(scaled);
  const Value leading = cast<i32>(d.bits(0, DType::u16));
  return d.refine(leading == threshold, leading < threshold, [&](Draws more) {
    const Value rest = scaled - floor(scaled);
    return more.bits(0, DType::u64) < cast<u64>(ceil(rest * 0x1p64));
  });
}

}  // namespace

FamilySpec bernoulli() {
  return {.name = "bernoulli",
          .params = {between("p", 0, 1).defaults_to(0.5).as(DType::f64)},
          .outcome = Outcome::boolean,
          .narrowest_bits = 16,
          .support = "0 and 1",
          .algorithm = "16 random bits against p, and 64 more on a tie",
          .coordinates = 1,
          .sample = sampler(sample)};
}

}  // namespace randjit::families
