// `philox_sfc32`: runs of 64 words of Chris Doty-Humphrey's sfc32, each from a state that is one
// Philox block. A word costs a third of Philox's operations, and reaching one alone about six
// times.

#include "randjit/core/detail/builder.hpp"
#include "rows.hpp"

namespace randjit::detail {
namespace {

constexpr u32 tile_units = 64;
constexpr u32 blocks_in_run = 16;

/// Flipped in a seed's number, so that the default engine's words at these positions are other
/// ones.
constexpr u32 seed_bit_in_high_word = u32{1} << (58 - 32);

Value step(Quad<Value>& state) {
  const auto [a, b, c, counter] = state;
  const Value word = (a + counter) + b;
  state = {b ^ (b >> 9), c + (c << 3), rotl(c, 21) + word, counter + 1};
  return word;
}

/// A virtual unit, and the row of blocks that it is in next.
class Cursor {
 public:
  Cursor() : next_(DType::u32, 0) {
    while (state_.size() < 4) state_.emplace_back(DType::u32, 0);
  }

  Line seek(const Quad<Value>& key, const BlockRange& at) {
    const Value row = at.low / tile_units;
    const auto start = [&] {
      const Value run = ((row - (row % blocks_in_run)) * tile_units) | (at.low % tile_units);
      keep(philox_block(on_lap(key, at.lap), run, at.high ^ seed_bit_in_high_word));
      repeat(row % blocks_in_run, [&](Value) { next_blocks(1); });
    };
    if (at.resume) {
      rarely(row % blocks_in_run == 0 || row != next_, start);
      next_ = row + at.count;
    } else {
      start();
    }
    return next_blocks(at.count);
  }

 private:
  void keep(const Quad<Value>& state) { std::ranges::copy(state, state_.begin()); }

  Line next_blocks(int count) {
    Quad<Value> state{state_[0], state_[1], state_[2], state_[3]};
    Line words;
    while (std::ssize(words) < 4 * count) words.push_back(step(state));
    keep(state);
    return words;
  }

  Var next_;
  std::vector<Var> state_;
};

Line words(const Quad<Value>& key, const BlockRange& at) {
  Builder& builder = Builder::current();
  std::optional<Cursor> cursor;
  builder.outside(at.resume ? 0 : builder.depth(), [&] { cursor.emplace(); });
  return cursor->seek(key, at);
}

}  // namespace

EngineRow philox_sfc32_row() {
  return {"philox_sfc32", words, tile_units, blocks_in_run, true, Engine::philox4x32_10};
}

}  // namespace randjit::detail
