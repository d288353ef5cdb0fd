// StableHLO's rng_bit_generator, as XLA and IREE lower it.

#include "call.hpp"
#include "randjit/core/control.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

/// Narrow outputs are the low bits of 32-bit ones.
Value as_output(DType dtype, Value word) { return bitcast(dtype, cast(unsigned_of(dtype), word)); }

/// Defines the recipe and returns how many counters it uses.
u64 lower_philox(CheckedCall& call, u64 key, u128 counter, bool carries) {
  const DType dtype = call.dtype;
  const bool wide = size_of(dtype) == 8;
  const int per_block = wide ? 2 : 4;
  const PhiloxSequence blocks(call.recipe, key, counter, 10, carries);
  const u64 used = ceil_div(call.count, per_block);
  const Slot wraps =
      call.recipe.inputs.number(DType::u32, (static_cast<u32>(counter) + used) >> 32);
  const auto block = [=](const Site& at, const Index& index) {
    const Line words = choose_words(
        4, at[wraps] == 0, [&] { return blocks.before_wrapping(at, index); },
        [&] { return blocks(at, index); });
    return wide ? joined_pairs(words) : words;
  };
  const auto finish = [=](const Site& /*at*/, Value word) { return as_output(dtype, word); };
  define(call.recipe, {per_block, block, {}, finish});
  return used;
}

class ThreefrySequence {
 public:
  ThreefrySequence(Recipe& recipe, u64 key, u64 counter)
      : key_(recipe.inputs.number(DType::u64, key)),
        counter_(recipe.inputs.number(DType::u64, counter)) {}

  std::array<Value, 2> operator()(const Site& at, const Index& block) const {
    const Value start = at[counter_] + block.base;
    const Value low = low_half(start) + block.offset;
    const Value high = high_half(start) + cast<u32>(low < low_half(start));
    return threefry2x32<Value>({low, high}, {low_half(at[key_]), high_half(at[key_])});
  }

 private:
  Slot key_;
  Slot counter_;
};

/// A tensor seen as [before, length, after] around the axis along which blocks pair elements.
struct PairedAxis {
  u64 before = 1;
  u64 length = 1;
  u64 after = 1;

  /// The first axis of even length, or else the first of the longest.
  explicit PairedAxis(const Dims& shape) {
    if (shape.empty()) return;
    const i64* axis = std::ranges::find_if(shape, [](i64 extent) { return extent % 2 == 0; });
    if (axis == shape.end()) axis = std::ranges::max_element(shape);
    length = *axis;
    for (const i64& extent : shape) {
      if (&extent != axis) (&extent < axis ? before : after) *= extent;
    }
  }
};

u64 lower_narrow_threefry(CheckedCall& call, const ThreefrySequence& blocks) {
  const DType dtype = call.dtype;
  const PairedAxis axis(call.count == 0 ? Dims{0} : call.shape);
  const u64 pairs = ceil_div(axis.length, 2);
  const Divisor by_after(call.recipe, DType::u64, axis.after);
  const Divisor by_length(call.recipe, DType::u64, axis.length);
  const Slot after = call.recipe.inputs.number(DType::u64, axis.after);
  const Slot odd =
      call.recipe.inputs.number(DType::u32, axis.length % 2 == 1 && axis.before > 1 ? 1 : 0);
  const auto word = [=](const Site& at) {
    const auto [outer, inner] = by_after.divide(at, at.position());
    // An odd axis ends in half a pair, so it counts as one longer.
    Var padded(outer);
    when(at[odd] != 0, [&, row = outer] { padded = row + by_length.divide(at, row).quotient; });
    return pick(blocks(at, {((padded >> 1) * at[after]) + inner}), low_half(padded) & 1);
  };
  const auto two_words = [=](std::span<const Site> sites) {
    const Site& at = sites[0];
    const auto neighbours = [&] {
      const auto [y0, y1] = blocks(at, {at.index.base / 2, at.index.offset / 2});
      return Line{y0, y1};
    };
    const Line words = choose_words(2, at[after] == 1 && at[odd] == 0, neighbours,
                                    [&] { return Line{word(sites[0]), word(sites[1])}; });
    return Line{as_output(dtype, words[0]), as_output(dtype, words[1])};
  };
  define(call.recipe, [=](const Site& at) { return as_output(dtype, word(at)); }, 2, two_words);
  return axis.before * pairs * axis.after;
}

u64 lower_threefry(CheckedCall& call, u64 key, u64 counter) {
  const ThreefrySequence blocks(call.recipe, key, counter);
  if (size_of(call.dtype) < 8) return lower_narrow_threefry(call, blocks);
  define(call.recipe, [blocks, dtype = call.dtype](const Site& at) {
    const auto [y0, y1] = blocks(at, at.index);
    return as_output(dtype, join(y0, y1));
  });
  return call.count;
}

/// The call's state as two or three u64: the key, then the counter.
std::vector<u64> wide_state(const CheckedCall& call, bool narrow, bool iree, bool threefry) {
  const std::vector<u64>& state = call.given.state;
  if (narrow) {
    call.require_words("with state_dtype u32, state", state, 4, DType::u32);
    // IREE reads the counter's halves swapped, but writes them back in order.
    return {state[0] | (state[1] << 32), state[iree ? 3 : 2] | (state[iree ? 2 : 3] << 32)};
  }
  const bool may_have_three = iree || !threefry;
  if (state.size() != 2 && (state.size() != 3 || !may_have_three)) {
    reject("{}: state has {} words; it must be {} u64 words, or 4 with state_dtype u32",
           call.stream, state.size(), may_have_three ? "2 or 3" : "2");
  }
  return state;
}

void lower(CheckedCall& call) {
  constexpr std::array<std::string_view, 3> algorithms{"DEFAULT", "PHILOX", "THREE_FRY"};
  constexpr std::array<std::string_view, 2> state_types{"u64", "u32"};
  const bool iree = call.stream == "iree";
  const bool threefry =
      call.recipe.inputs.bake("threefry", call.options.choice("algorithm", algorithms) == 2);
  const bool narrow = call.options.choice("state_dtype", state_types) == 1;
  std::vector<u64> state = wide_state(call, narrow, iree, threefry);

  const u64 key = state[0];
  const bool long_counter = state.size() == 3 && !iree;
  u128 counter = join_halves(state[1], long_counter ? state[2] : key);
  counter +=
      threefry ? lower_threefry(call, key, state[1]) : lower_philox(call, key, counter, !iree);
  state[1] = static_cast<u64>(counter);
  if (long_counter) state[2] = static_cast<u64>(counter >> 64);
  call.next.words = narrow ? words_of(join_halves(key, state[1])) : state;
}

Stream bit_generator(std::string_view name, std::string_view matches) {
  return {{name,
           matches,
           {"state"},
           {"algorithm", "state_dtype"},
           {{"bits", {}, dtypes_where(DType::u32, is_number)}}},
          lower};
}

}  // namespace

Stream xla_stream() { return bit_generator("xla", "rng_bit_generator on XLA's CPU backend"); }
Stream iree_stream() { return bit_generator("iree", "rng_bit_generator on IREE"); }

}  // namespace randjit::detail
