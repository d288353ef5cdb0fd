// numpy.random.Philox: Philox4x64-10 with a 256-bit counter.

#include <utility>

#include "call.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

/// Adds a u64 to four words, least significant first.
Line plus(Line counter, Value addend) {
  for (Value& word : counter) {
    word = word + addend;
    addend = cast<u64>(word < addend);
  }
  return counter;
}

Line philox4x64(Line counter, Line key) {
  constexpr u64 multiplier0 = 0xD2E7470EE14C6C93;
  constexpr u64 multiplier1 = 0xCA5A826395121157;
  for (int round = 0; round < 10; ++round) {
    counter = {mul_hi(counter[2], multiplier1) ^ counter[1] ^ key[0], counter[2] * multiplier1,
               mul_hi(counter[0], multiplier0) ^ counter[3] ^ key[1], counter[0] * multiplier0};
    key = {key[0] + u64{0x9E3779B97F4A7C15}, key[1] + u64{0xBB67AE8584CAA73B}};
  }
  return counter;
}

Line constants(std::span<const u64> words) {
  Line values;
  for (const u64 word : words) values.push_back(constant(DType::u64, word));
  return values;
}

/// As in `bit_generator.state`. The buffer is the counter's block.
struct State {
  Line key;
  Line counter;
  u64 buffer_pos;
  bool has_uint32;
  u64 uinteger;
};

State state_of(const CheckedCall& call) {
  const std::vector<u64> counter =
      call.given.state.empty() ? std::vector<u64>(4) : call.given.state;
  call.require_words("key", call.given.key, 2, DType::u64);
  call.require_words("state", counter, 4, DType::u64);
  return {constants(call.given.key), constants(counter),
          static_cast<u64>(call.options.integer("buffer_pos", 4, 1, 4)),
          call.options.flag("has_uint32", false), call.options.word("uinteger", DType::u32)};
}

/// The state after `count` values, which are 32-bit `halves` or whole words.
State after(State state, u64 count, bool halves) {
  if (halves && count != 0 && std::exchange(state.has_uint32, false)) --count;
  if (count == 0) return state;
  const u64 last = state.buffer_pos + (halves ? ceil_div(count, 2) : count) - 1;
  state.counter = plus(state.counter, constant(DType::u64, last / 4));
  state.buffer_pos = (last % 4) + 1;
  if (halves) {
    state.has_uint32 = count % 2 == 1;
    state.uinteger = philox4x64(state.counter, state.key)[last % 4].bits() >> 32;
  }
  return state;
}

void define(CheckedCall& call, const State& state) {
  const bool halves = call.dtype == DType::f32;
  const bool held = halves && state.has_uint32;
  const int per_block = halves ? 8 : 4;
  // A held half takes the place of the one before the next word.
  const u64 used = (state.buffer_pos * (per_block / 4)) - (held ? 1 : 0);
  std::vector<Slot> slots;
  for (const Line& words :
       {plus(state.counter, constant(DType::u64, used / per_block)), state.key}) {
    for (const Value& word : words)
      slots.push_back(call.recipe.inputs.number(DType::u64, word.bits()));
  }
  BlockLayout layout{per_block, [=](const Site& at, const Index& index) {
                       const Line counter{at[slots[0]], at[slots[1]], at[slots[2]], at[slots[3]]};
                       Line words =
                           philox4x64(plus(counter, index.whole()), {at[slots[4]], at[slots[5]]});
                       if (!halves) return words;
                       Line pieces;
                       for (const Value& word : words)
                         pieces.insert(pieces.end(), {low_half(word), high_half(word)});
                       return pieces;
                     }};
  layout.skip = call.recipe.inputs.number(DType::u32, used % per_block);
  if (halves) {
    const Slot has_half = call.recipe.inputs.number(DType::u32, held ? 1 : 0);
    const Slot half = call.recipe.inputs.number(DType::u32, state.uinteger);
    layout.finish = [=](const Site& at, Value word) {
      const Value first = at[has_half] != 0 && (at.low() | at.high()) == 0;
      return to_unit(select(first, at[half], word));
    };
  } else if (call.dtype == DType::f64) {
    layout.finish = [](const Site& /*at*/, Value word) { return to_unit(word); };
  }
  detail::define(call.recipe, layout);
}

void lower(CheckedCall& call) {
  const State state = state_of(call);
  define(call, state);
  const State next = after(state, call.count, call.dtype == DType::f32);
  std::vector<u64> counter(4);
  std::ranges::transform(next.counter, counter.begin(), &Value::bits);
  call.next.fields = {{"counter", counter},
                      {"buffer_pos", next.buffer_pos},
                      {"has_uint32", next.has_uint32 ? 1 : 0},
                      {"uinteger", next.uinteger}};
}

}  // namespace

Stream numpy_philox_stream() {
  return {{"numpy_philox",
           "numpy.random.Philox, NumPy 2",
           {"key", "state"},
           {"buffer_pos", "has_uint32", "uinteger"},
           {{"bits", {}, {DType::u64}}, {"uniform", {}, {DType::f64, DType::f32}}}},
          lower};
}

}  // namespace randjit::detail
