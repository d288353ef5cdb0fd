#include "families.hpp"

namespace randjit::families {
namespace {

Value sample(Draws d) {
  return select(d.bits(0, DType::u16) < 0x8000, constant(d.dtype(), -1), constant(d.dtype(), 1));
}

Value has_a_sign(std::span<const Value> /*params*/, DType dtype) { return !is_unsigned(dtype); }

}  // namespace

FamilySpec rademacher() {
  return {.name = "rademacher",
          .constraints = {{{}, "it must hold -1", has_a_sign}},
          .outcome = Outcome::discrete,
          .narrowest_bits = 16,
          .support = "-1 and 1",
          .algorithm = "the top bit of 16",
          .coordinates = 1,
          .sample = sampler(sample)};
}

}  // namespace randjit::families
