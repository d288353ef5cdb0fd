// `taus_lcg`: each virtual unit is seeded by a Philox block, and then steps.

#include "randjit/core/detail/builder.hpp"
#include "rows.hpp"

namespace randjit::detail {
namespace {

constexpr u32 taus_tile_units = 64;
constexpr u32 taus_tile_steps = 32;

/// A virtual unit of `taus_lcg`, and the block that it makes next.
class TausCursor {
 public:
  TausCursor() : next_(DType::u32, 0) {
    while (state_.size() < 4) state_.emplace_back(DType::u32, 0);
  }

  Quad<Value> seek(const Quad<Value>& key, Value low, Value high, Value lap) {
    constexpr u32 step_mask = (taus_tile_steps - 1) * taus_tile_units;
    const Value unit = low & ~step_mask;
    // A cursor at step 0 is new, or has run off the end of its tile.
    const Value next = next_;
    when((next & ~step_mask) != unit || (next & step_mask) == 0 || next > low, [&] {
      constexpr std::array<u32, 4> least_states{2, 8, 16, 0};
      const Quad<Value> seeds =
          philox_block(on_lap(child_key(key, Tag::engine, 1), lap), unit, high);
      for (std::size_t n = 0; n < 4; ++n) {
        state_[n] = select(seeds[n] < least_states[n], seeds[n] + least_states[n], seeds[n]);
      }
      next_ = unit;
    });
    loop_while([&] { return next_ != low; }, [&] { step(); });
    return step();
  }

 private:
  Quad<Value> step() {
    Quad<Value> state{state_[0], state_[1], state_[2], state_[3]};
    Quad<Value> block;
    for (Value& word : block) {
      state = taus_lcg_step(state);
      word = state[0] ^ state[1] ^ state[2] ^ state[3];
    }
    for (std::size_t n = 0; n < 4; ++n) state_[n] = state[n];
    next_ = next_ + taus_tile_units;
    return block;
  }

  Var next_;
  std::vector<Var> state_;
};

Line words(const Quad<Value>& key, const BlockRange& at) {
  Builder& builder = Builder::current();
  std::optional<TausCursor> cursor;
  builder.outside(at.resume ? 0 : builder.depth(), [&] { cursor.emplace(); });
  return as_line(cursor->seek(key, at.low, at.high, at.lap));
}

}  // namespace

EngineRow taus_lcg_row() { return {"taus_lcg", words, taus_tile_units, taus_tile_steps}; }

}  // namespace randjit::detail
