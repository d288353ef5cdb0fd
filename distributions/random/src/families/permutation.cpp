#include "families.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit::families {
namespace {

/// Up to here a Feistel network would walk far, since it needs 16 values on each side to mix well.
constexpr int longest_followed = 48;
constexpr int least_side_bits = 4;
constexpr u32 rounds = 12;

/// Follows `count` items from `first` on through the swaps of a Fisher-Yates shuffle, four swaps to
/// a block.
Line follow_swaps(const Draws& draws, Value first, u32 count, Value length) {
  std::vector<Var> places;
  places.reserve(count);
  for (u32 n = 0; n < count; ++n) places.emplace_back(first + n);
  repeat((length + 2) / 4, [&](Value step) {
    const Draws block = draws.iteration(step);
    for (u32 n = 0; n < 4; ++n) {
      const Value words = block.bits(n / 2, DType::u64);
      const Value last = (4 * step) + (n + 1);
      const Value drawn = mul_hi(n % 2 == 0 ? low_half(words) : high_half(words), last + 1);
      const Value other = select(last < length, drawn, last);
      for (Var& place : places) {
        const Value now = place;
        place = select(now == last, other, select(now == other, last, now));
      }
    }
  });
  return {places.begin(), places.end()};
}

/// A round's function of one side. Its top bits are the best mixed.
Value scramble(Value side, Value key) {
  const Value once = (side ^ key) * u32{0x7FEB352D};
  return (once ^ (once >> 15)) * u32{0x846CA68B};
}

Line round_keys(const Draws& draws) {
  Line keys;
  for (u32 n = 0; n < rounds / 2; ++n) {
    const Value words = draws.bits(n, DType::u64);
    keys.insert(keys.end(), {low_half(words), high_half(words)});
  }
  return keys;
}

/// A Feistel network on pairs of a row and a column, whose grid just covers `length`. Sides are
/// combined by addition, because xor gives only even permutations. An item that lands beyond
/// `length` goes round again.
Value walk_network(const Line& keys, Value item, Value length) {
  const Value column_bits = max(cast<u32>(64 - leading_zeros(length - 1)) / 2, least_side_bits);
  const Value last_column = (1 << column_bits) - 1;
  const Value rows = max(cast<u32>((length - 1) >> column_bits) + 1, 1 << least_side_bits);
  const auto network = [&](Value from) {
    Value row = cast<u32>(from >> column_bits);
    Value column = low_half(from) & last_column;
    for (u32 round = 0; round < rounds; round += 2) {
      column = (column + (scramble(row, keys[round]) >> (32 - column_bits))) & last_column;
      row = row + mul_hi(scramble(column, keys[round + 1]), rows);
      row = min(row, row - rows);
    }
    return (cast<u64>(row) << column_bits) | cast<u64>(column);
  };
  // Outside the loop, the first turn's long chain can overlap with other elements'.
  Var place(network(item));
  rarely(place >= length,
         [&] { loop_while([&] { return place >= length; }, [&] { place = network(place); }); });
  return place;
}

void sample(const Draws& draws, Event& event) {
  const Value item = event.begin();
  const Value length = event.length();
  // Outside the branch, those of a lone draw are made once for the launch.
  const Line keys = round_keys(draws);
  const Value place = choose(
      length <= longest_followed,
      [&] { return cast<u64>(follow_swaps(draws, low_half(item), 1, low_half(length))[0]); },
      [&] { return walk_network(keys, item, length); });
  event.put(item, cast(draws.dtype(), place));
}

/// The items of a band share their swaps.
void sample_short(const Draws& draws, Event& event) {
  constexpr u32 band = 8;
  const Value wanted = low_half(event.end() - event.begin());
  repeat((wanted + (band - 1)) / band, [&](Value step) {
    const Value first = low_half(event.begin()) + (step * band);
    Line places = follow_swaps(draws, first, band, low_half(event.length()));
    for (Value& place : places) place = cast(draws.dtype(), place);
    event.put_line(first, places);
  });
}

}  // namespace

FamilySpec permutation() {
  Param n = between("n", 1, 0x1p60).for_example(100).as(DType::i64);
  n.optional = true;
  return {.name = "permutation",
          .params = {n},
          .outcome = Outcome::discrete,
          .support = "0 to n - 1 along the last axis, whose length n is unless an index is given",
          .algorithm = "a cycle-walking Feistel network of 12 rounds; Fisher-Yates up to n = 48",
          .event = std::make_shared<EventSpec>(EventSpec{.span = Span::components,
                                                         .example_length = 100,
                                                         .gives_indices = true,
                                                         .sample = sample,
                                                         .longest_short = longest_followed,
                                                         .sample_short = sample_short})};
}

}  // namespace randjit::families
