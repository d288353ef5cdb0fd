// Turns a stream's elements or blocks into a recipe's functions.

#include "layouts.hpp"

#include "counter.hpp"
#include "randjit/core/control.hpp"

namespace randjit::detail {

void define(Recipe& recipe, ElementFunction element, u32 pitch, u32 steps) {
  define(recipe, element, 1,
         [element](std::span<const Site> sites) { return Line{element(sites[0])}; });
  recipe.grouping = {1, pitch, steps};
}

void define(Recipe& recipe, ElementFunction element, int size,
            std::function<Line(std::span<const Site>)> group) {
  recipe.element = std::move(element);
  recipe.group = [group = std::move(group)](const Group&, std::span<const Site> sites) {
    return GroupValues{group(sites)};
  };
  recipe.grouping = {size};
}

void define(Recipe& recipe, const BlockLayout& layout) {
  const auto skip = [slot = layout.skip](const Site& at) {
    return slot ? at[*slot] : constant(DType::u32, 0);
  };
  const auto element = [=](const Site& at) {
    const Value entry = at.position() + cast<u64>(skip(at));
    const Value value =
        pick(layout.block(at, {entry / layout.per_block}), low_half(entry) % layout.per_block);
    return layout.finish ? layout.finish(at, value) : value;
  };
  define(recipe, element, layout.per_block, [=](std::span<const Site> sites) {
    const Site& first = sites[0];
    Line values = straddle(
        [&](const Index& index) { return layout.block(first, index); },
        {first.index.base / layout.per_block, first.index.offset / layout.per_block}, skip(first));
    for (std::size_t n = 0; layout.finish && n < values.size(); ++n) {
      values[n] = layout.finish(sites[n], values[n]);
    }
    return values;
  });
}

Line choose_words(int count, Value condition, FunctionRef<Line()> then,
                  FunctionRef<Line()> otherwise) {
  std::vector<Var> words;
  while (std::ssize(words) < count) words.emplace_back(DType::u32, 0);
  when(
      condition, [&] { std::ranges::copy(then(), words.begin()); },
      [&] { std::ranges::copy(otherwise(), words.begin()); });
  return {words.begin(), words.end()};
}

Line straddle(FunctionRef<Line(const Index&)> block, const Index& index, Value skip) {
  Line both = block(index);
  if (skip.same_as(constant(DType::u32, 0))) return both;
  std::vector<Var> values(both.begin(), both.end());
  when(skip != 0, [&] {
    for (const Value& value : block({index.base, index.offset + 1})) both.push_back(value);
    for (std::size_t n = 0; n < values.size(); ++n) {
      values[n] = pick(std::span(both).subspan(n, values.size()), skip);
    }
  });
  return {values.begin(), values.end()};
}

// With N-bit words and 2^shift the least power of two that is at least d, the reciprocal is
// ceil(2^(N - 1 + shift) / d). That is exact for dividends of N - 1 bits (Granlund and Montgomery).
Divisor::Divisor(Recipe& recipe, DType type, u64 divisor) {
  divisor = std::max<u64>(divisor, 1);
  const u128 power = u128{1} << (bits_of(type) - 1 + std::bit_width(divisor - 1));
  divisor_ = recipe.inputs.number(type, divisor);
  reciprocal_ = recipe.inputs.number(type, static_cast<u64>((power + divisor - 1) / divisor));
}

Divisor::Result Divisor::divide(const Site& at, Value dividend) const {
  const Value divisor = at[divisor_];
  const Value shift = bits_of(divisor.type()) - leading_zeros(divisor - 1);
  const Value quotient = mul_hi(dividend << 1, at[reciprocal_]) >> shift;
  return {quotient, dividend - (quotient * divisor)};
}

}  // namespace randjit::detail
