#include "cubek_layout.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/streams/cubek.hpp"

namespace randjit::detail {
namespace {

constexpr u32 values_per_unit = 128;
constexpr u64 most_units = 1024;

CubeDim cube_dim_of(const CheckedCall& call) {
  const std::vector<u64> sides = call.options.list("cube_dim", 2, 1, most_units);
  if (sides.empty()) {
    return cubek_cube_dim(call.count, call.options.integer("plane_size", 32, 1, most_units));
  }
  call.exclude_options({"plane_size"}, "cube_dim");
  if (sides[0] * sides[1] > most_units) {
    reject("cubek: cube_dim is [{}, {}]; it must have at most {} units", sides[0], sides[1],
           most_units);
  }
  return {static_cast<u32>(sides[0]), static_cast<u32>(sides[1])};
}

std::array<u32, 4> launch_seeds_of(CheckedCall& call) {
  const std::vector<u64> given = call.options.list("launch_seeds", 4, 0, max_bits(DType::u32));
  const auto launch = static_cast<u64>(call.options.integer("launch", 0, 0, max_bits(DType::i64)));
  std::array<u32, 4> seeds = cubek_launch_seeds(call.seed(), launch);
  if (!given.empty() && !call.given.seed) {
    std::ranges::copy(given, seeds.begin());
    return seeds;
  }
  if (!given.empty() && !std::ranges::equal(given, seeds)) {
    reject("cubek: launch_seeds are not those of seed {} at launch {}; drop them or the seed",
           call.seed(), launch);
  }
  call.next.fields = {{"launch", launch + 1}};
  return seeds;
}

/// A unit's generator and the values that it has made, kept from one element to the next.
struct Cursor {
  std::vector<Var> state;
  /// The element that follows without seeding again, and its number among the unit's values.
  Var next{DType::u32, 0};
  Var step{DType::u32, values_per_unit};

  Cursor() {
    while (state.size() < 4) state.emplace_back(DType::u32, 0);
  }

  void set(const std::array<Value, 4>& words) {
    for (std::size_t n = 0; n < words.size(); ++n) state[n] = words[n];
  }

  Line draw(int count) {
    std::array<Value, 4> words{state[0], state[1], state[2], state[3]};
    Line drawn;
    while (std::ssize(drawn) < count) {
      words = taus_lcg_step(words);
      drawn.push_back(words[0] ^ words[1] ^ words[2] ^ words[3]);
    }
    set(words);
    return drawn;
  }
};

}  // namespace

CubekLayout::CubekLayout(CheckedCall& call) : dim_(cube_dim_of(call)) {
  call.recipe.inputs.bake("units", dim_.x);
  call.recipe.inputs.bake("units", dim_.y);
  grid_width_ = call.recipe.inputs.number(DType::u64, cubek_cube_count(call.count, dim_).x);
  const std::array<u32, 4> words = launch_seeds_of(call);
  for (std::size_t n = 0; n < words.size(); ++n)
    seeds_[n] = call.recipe.inputs.number(DType::u32, words[n]);
}

std::array<Value, 4> CubekLayout::seeds(const Site& at) const {
  return {at[seeds_[0]], at[seeds_[1]], at[seeds_[2]], at[seeds_[3]]};
}

std::array<Value, 4> CubekLayout::first_state(const Site& at, Value cube, Value unit) const {
  // Only the grid's width counts, so cubes beyond the original's last row simply start another.
  const Value width = at[grid_width_];
  const Value row = cube / width;
  const Value y = (low_half(row) * dim_.y) + (unit / dim_.x);
  const Value x = (low_half(cube - (row * width)) * dim_.x) + (unit % dim_.x);
  const Value absolute_pos = (y * (low_half(width) * dim_.x)) + x;
  std::array<Value, 4> state = seeds(at);
  for (Value& word : state) word = word + (absolute_pos * 1000000007);
  return state;
}

Value CubekLayout::element(const Site& at, const CubekRound& round) const {
  // In a group the driver hands a unit its elements in turn. Otherwise each starts from the seed.
  Builder& builder = Builder::current();
  const std::size_t depth = at.index.offset.is_constant() ? builder.depth() : 0;
  std::optional<Cursor> cursor;
  builder.outside(depth, [&] { cursor.emplace(); });

  const u64 units = dim_.units();
  const Value lost = cursor->step == values_per_unit || cursor->next != at.index.offset;
  when(lost, [&] {
    const Value line = at.position() / units;
    cursor->set(first_state(at, line / values_per_unit, low_half(at.position() - (line * units))));
    cursor->step = low_half(line) % values_per_unit;
    repeat((cursor->step / round.values) * round.words, [&](Value /*word*/) { cursor->draw(1); });
  });
  const Value which = cursor->step % round.values;
  cursor->step = cursor->step + 1;
  cursor->next = at.index.offset + units;

  const auto next_round = [&] {
    const Line words = cursor->draw(round.words);
    return round.prepare ? round.prepare(words) : words;
  };
  if (round.values == 1) return round.value(at, next_round(), which);
  std::vector<Var> kept;
  when(lost || which == 0, [&] {
    for (const Value& value : next_round()) {
      builder.outside(depth, [&] { kept.emplace_back(Value::from_bits(value.type(), 0)); });
      kept.back() = value;
    }
  });
  return round.value(at, {kept.begin(), kept.end()}, which);
}

void CubekLayout::define(Recipe& recipe, const CubekRound& round) const {
  detail::define(
      recipe, [*this, round](const Site& at) { return element(at, round); }, dim_.units(),
      values_per_unit);
}

}  // namespace randjit::detail
