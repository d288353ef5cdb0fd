#include "engines.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace {

constexpr std::array engines{Engine::philox4x32_10, Engine::philox4x32_7, Engine::threefry2x32_20,
                             Engine::taus_lcg, Engine::ars4x32_7};
constexpr std::array<std::string_view, engines.size()> names{
    "philox4x32_10", "philox4x32_7", "threefry2x32_20", "taus_lcg", "ars4x32_7"};

}  // namespace

std::span<const Engine> all_engines() { return engines; }
std::string_view name_of(Engine engine) { return names.at(static_cast<std::size_t>(engine)); }
Engine parse_engine(std::string_view name) {
  return engines[detail::find_name("engine", name, names)];
}

namespace detail {
namespace {

Quad<Value> on_lap(const Quad<Value>& key, Value lap) {
  return {key[0], key[1], key[2], key[3] ^ lap};
}

/// Block n is the outputs for counters (n_lo, n_hi) and (n_lo, n_hi + 2^31).
Quad<Value> threefry_block(const Quad<Value>& key, Value low, Value high, Value lap) {
  Quad<Value> own = child_key(key, Tag::engine, 0);
  own[1] = own[1] ^ lap;
  const auto first = threefry2x32<Value>({low, high}, {own[0], own[1]});
  const auto second = threefry2x32<Value>({low, high | (u32{1} << 31)}, {own[0], own[1]});
  return {first[0], first[1], second[0], second[1]};
}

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

}  // namespace

Quad<Value> engine_block(Engine engine, const Quad<Value>& key, Value low, Value high, bool resume,
                         Value lap) {
  switch (engine) {
    case Engine::philox4x32_10: return philox_block(on_lap(key, lap), low, high, 10);
    case Engine::philox4x32_7: return philox_block(on_lap(key, lap), low, high, 7);
    case Engine::threefry2x32_20: return threefry_block(key, low, high, lap);
    case Engine::ars4x32_7:
      return ars4x32({low, high, key[2], key[3] ^ lap}, {key[0], key[1], 0, 0});
    case Engine::taus_lcg: break;
  }
  Builder& builder = Builder::current();
  std::optional<TausCursor> cursor;
  builder.outside(resume ? 0 : builder.depth(), [&] { cursor.emplace(); });
  return cursor->seek(key, low, high, lap);
}

}  // namespace detail
}  // namespace randjit
