// The Philox generator that JAX implements as a Pallas kernel for TPUs.

#include "jax_random.hpp"
#include "randjit/core/control.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

constexpr u64 tile = 256;

/// The two words at index (high, low). The original has no high word.
template <class Word>
std::array<Word, 2> words_at(Word high, Word low, const std::array<Word, 2>& key) {
  const auto block = philox4x32<Word>({high, low, u32{0}, u32{0}}, key);
  return {block[0], block[1]};
}

void require_original_size(const Dims& shape) {
  Dims padded = shape;
  while (padded.size() < 2) padded.push_back(1);
  u128 size = 1;
  for (std::size_t axis = 0; axis < padded.size(); ++axis) {
    const u64 extent = padded[axis];
    size *= axis + 2 < padded.size() ? extent : ceil_div(extent, tile) * tile;
  }
  if (size <= max_bits(DType::u32)) return;
  reject(
      "pallas_philox: shape is {}; padded to tiles of 256 by 256 it must have fewer than 2^32 "
      "elements, unless the option flat_index is true",
      shape.to_string());
}

class PallasGenerator : public JaxGenerator {
 public:
  using Pairs = std::function<std::array<Value, 2>(const Site&)>;

  explicit PallasGenerator(CheckedCall& call)
      : recipe_(call.recipe),
        flat_(recipe_.inputs.bake("partitionable", call.options.flag("flat_index", false))),
        offset_(call.options.word("offset", flat_ ? DType::u64 : DType::u32)) {}

  /// Both words of each element of `shape`.
  Pairs pairs(const JaxKey& key, const Dims& shape) const {
    const std::array slots{recipe_.inputs.number(DType::u32, key[0]),
                           recipe_.inputs.number(DType::u32, key[1])};
    return [slots, index = flat_ ? flat_index() : original_index(shape)](const Site& at) {
      const auto [high, low] = index(at);
      return words_at<Value>(high, low, {at[slots[0]], at[slots[1]]});
    };
  }

  ElementFunction bits(const JaxKey& key, DType type, const Dims& shape) const override {
    if (type != DType::u32) reject("pallas_philox has 32-bit draws only; p_dtype must be f32");
    return [pair = pairs(key, shape)](const Site& at) {
      const auto [y0, y1] = pair(at);
      return y0 ^ y1;
    };
  }

  ElementFunction split(const JaxKey& key, const Dims& keys) const override {
    return [pair = pairs(key, keys)](const Site& at) {
      return pick(pair(at.moved_to(at.position() >> 1)), at.low() & 1);
    };
  }

  std::array<JaxKey, 2> split_in_two(const JaxKey& key) const override {
    return {words_at<u32>(0, 0, key), words_at<u32>(0, 1, key)};
  }

  JaxKey fold_in(const JaxKey& key, u32 data) const override {
    const u64 index = offset_ + data;
    return words_at<u32>(flat_ ? index >> 32 : 0, index, key);
  }

 private:
  Pairs flat_index() const {
    return [offset = recipe_.inputs.number(DType::u64, offset_)](const Site& at) {
      const Value index = at.position() + at[offset];
      return std::array{high_half(index), low_half(index)};
    };
  }

  /// Inside a tile the original steps from row to row by the length of axis 1, where that of the
  /// last axis is due.
  Pairs original_index(const Dims& shape) const {
    require_original_size(shape);
    const bool stacked = shape.size() >= 3;
    const Slot offset = recipe_.inputs.number(DType::u32, offset_);
    const Slot skew = recipe_.inputs.number(DType::u32, stacked ? shape[1] - shape.back() : 0);
    const Divisor columns(recipe_, DType::u64, stacked ? shape.back() : 1);
    const Divisor rows(recipe_, DType::u64, stacked ? shape[shape.size() - 2] : 1);
    return [=](const Site& at) {
      Var index(at.low() + at[offset]);
      when(at[skew] != 0, [&] {
        const Value row = rows.divide(at, columns.divide(at, at.position()).quotient).remainder;
        index = index + ((low_half(row) % tile) * at[skew]);
      });
      return std::array{constant(DType::u32, 0), index.get()};
    };
  }

  Recipe& recipe_;
  bool flat_;
  u64 offset_;
};

/// The first words of all elements, then the second words.
void lower_unfused(CheckedCall& call, const PallasGenerator& generator) {
  if (call.distribution != "bits" || call.shape.empty() || call.shape[0] != 2) {
    reject(
        "pallas_philox: got {} of shape {}; with fuse_output false it offers bits of a shape "
        "that starts with 2",
        call.distribution, call.shape.to_string());
  }
  const Dims shape(std::span(call.shape.begin() + 1, call.shape.end()));
  const Slot half = call.recipe.inputs.number(DType::u64, call.count / 2);
  define(call.recipe, [half, pair = generator.pairs(jax_key_of(call), shape)](const Site& at) {
    const Value second = at.position() >= at[half];
    const auto [y0, y1] = pair(at.moved_to(at.position() - select(second, at[half], 0)));
    return select(second, y1, y0);
  });
}

void lower(CheckedCall& call) {
  const PallasGenerator generator(call);
  if (call.recipe.inputs.bake("fused", call.options.flag("fuse_output", true))) {
    lower_jax_random(call, generator);
  } else {
    lower_unfused(call, generator);
  }
}

}  // namespace

Stream pallas_philox_stream() {
  return {{"pallas_philox",
           "jax.random with pallas_philox4x32 keys, JAX 0.10",
           {"seed", "key"},
           {"offset", "fuse_output", "flat_index", "x64"},
           jax_offers(false)},
          lower};
}

}  // namespace randjit::detail
