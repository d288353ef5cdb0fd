#include "../quasi/sobol.hpp"

#include "families.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit::families {
namespace {

std::span<const u32> directions_for(i64 dimensions) {
  if (dimensions > detail::sobol_dimensions) {
    detail::reject("sobol: the last axis is {}; a point has at most {} dimensions", dimensions,
                   detail::sobol_dimensions);
  }
  return detail::sobol_directions().first((dimensions + detail::sobol_line) * detail::sobol_bits);
}

void sample(const Draws& draws, Event& event) {
  const detail::Origin origin = draws.source().origin().value();
  draws.require(high_half(origin.position) == 0, "sobol: there are only 2^32 points");
  const Value scrambles = event.param(0, event.begin()) != 0;
  constexpr u32 line = detail::sobol_line;
  repeat(low_half(event.end() - event.begin() + (line - 1)) / line, [&](Value step) {
    const Value first = low_half(event.begin()) + (step * line);
    Line values =
        detail::sobol_coordinates([&](Value index) { return event.table(index); },
                                  low_half(origin.position), first, line, origin.key, scrambles);
    for (Value& value : values) {
      value = draws.below(to_unit(draws.real() == DType::f64 ? value : high_half(value)), 1);
    }
    event.put_line(first, values);
  });
}

}  // namespace

FamilySpec sobol() {
  Param scramble = between("scramble", 0, 1).defaults_to(1).as(DType::u32);
  scramble.extent = Extent::draw;
  return {.name = "sobol",
          .params = {scramble},
          .support = "points of [0, 1)^d along the last axis, with d up to 3667",
          .algorithm = "Joe and Kuo's direction numbers, with nested scrambling by a hash",
          .default_dtype = DType::f64,
          .event = std::make_shared<EventSpec>(EventSpec{.span = Span::whole,
                                                         .example_length = 5,
                                                         .sample = sample,
                                                         .has_any_length = true,
                                                         .fixed_table = directions_for})};
}

}  // namespace randjit::families
