// JAX's default generator, in its partitionable layout and in the one before it.

#include "jax_random.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit {
namespace detail {
namespace {

/// The function that JAX calls T(a, b), under a key that is passed at launch.
class KeyedThreefry {
 public:
  KeyedThreefry(Recipe& recipe, const JaxKey& key)
      : key_{recipe.inputs.number(DType::u32, key[0]), recipe.inputs.number(DType::u32, key[1])} {}

  std::array<Value, 2> operator()(const Site& at, Value a, Value b) const {
    return threefry2x32<Value>({a, b}, {at[key_[0]], at[key_[1]]});
  }

 private:
  std::array<Slot, 2> key_;
};

class ThreefryGenerator : public JaxGenerator {
 public:
  ThreefryGenerator(Recipe& recipe, bool partitionable)
      : recipe_(recipe), partitionable_(recipe.inputs.bake("partitionable", partitionable)) {}

  ElementFunction bits(const JaxKey& key, DType type, const Dims& shape) const override {
    const KeyedThreefry threefry(recipe_, key);
    if (!partitionable_) return original_bits(threefry, type, element_count(shape));
    return [=](const Site& at) {
      const auto [y0, y1] = threefry(at, at.high(), at.low());
      return type == DType::u64 ? join(y1, y0) : cast(type, y0 ^ y1);
    };
  }

  ElementFunction split(const JaxKey& key, const Dims& keys) const override {
    const KeyedThreefry threefry(recipe_, key);
    if (!partitionable_) return original_bits(threefry, DType::u32, 2 * element_count(keys));
    return [=](const Site& at) {
      const Value number = at.position() >> 1;
      return pick(threefry(at, high_half(number), low_half(number)), at.low() & 1);
    };
  }

  std::array<JaxKey, 2> split_in_two(const JaxKey& key) const override {
    const std::vector<JaxKey> keys = jax_split(key, 2, partitionable_);
    return {keys[0], keys[1]};
  }

  JaxKey fold_in(const JaxKey& key, u32 data) const override { return jax_fold_in(key, data); }

 private:
  /// Block j gives word j of each half of a list of words, which is then cut into elements.
  ElementFunction original_bits(const KeyedThreefry& threefry, DType type, u64 count) const {
    const u64 length = ceil_div(count * size_of(type), 4);
    if (length >= max_bits(DType::u32)) {
      reject(
          "jax_threefry: the tensor takes {} words; with partitionable false it must take "
          "fewer than 2^32 - 1",
          length);
    }
    const Slot words = recipe_.inputs.number(DType::u32, length);
    return [=](const Site& at) {
      const Value half = (at[words] + 1) / 2;
      if (type == DType::u64) {
        const auto [y0, y1] = threefry(at, at.low(), at.low() + half);
        return join(y1, y0);
      }
      const int per_word = 4 / size_of(type);
      const Value word = per_word == 1 ? at.low() : low_half(at.position() / per_word);
      const Value second = word >= half;
      const Value block = select(second, word - half, word);
      const auto [y0, y1] = threefry(at, block, select(block + half == at[words], 0, block + half));
      return cast(type, select(second, y1, y0) >> ((at.low() % per_word) * bits_of(type)));
    };
  }

  Recipe& recipe_;
  bool partitionable_;
};

void lower(CheckedCall& call) {
  lower_jax_random(call, ThreefryGenerator(call.recipe, call.options.flag("partitionable", true)));
}

void require_apart(const TensorRef& out, std::string_view name, const TensorRef& other) {
  if (out.may_share_memory(other)) {
    reject("threefry2x32: an output shares memory with {}; they must lie apart", name);
  }
}

}  // namespace

Stream jax_threefry_stream() {
  return {{"jax_threefry",
           "jax.random with threefry2x32 keys, JAX 0.10",
           {"seed", "key"},
           {"partitionable", "x64"},
           jax_offers(true)},
          lower};
}

}  // namespace detail

JaxKey jax_fold_in(const JaxKey& key, u32 data) { return threefry2x32<u32>({0, data}, key); }

std::vector<JaxKey> jax_split(const JaxKey& key, u32 count, bool partitionable) {
  if (count > max_bits(DType::i32)) detail::reject("count is {}; it must be below 2^31", count);
  std::vector<JaxKey> keys(count);
  for (u32 n = 0; n < count; ++n) {
    if (partitionable) {
      keys[n] = jax_fold_in(key, n);
      continue;
    }
    const auto [y0, y1] = threefry2x32<u32>({n, n + count}, key);
    keys[n / 2][n % 2] = y0;
    keys[(n + count) / 2][(n + count) % 2] = y1;
  }
  return keys;
}

StreamCall jax_call(const JaxKey& key, std::string distribution, std::vector<Setting> params) {
  return {.stream = "jax_threefry",
          .key = {key[0], key[1]},
          .distribution = std::move(distribution),
          .params = std::move(params)};
}

void threefry2x32(const Client& client, const TensorRef& k0, const TensorRef& k1,
                  const TensorRef& x0, const TensorRef& x1, const TensorRef& y0,
                  const TensorRef& y1) {
  static const Kernel kernel{"threefry2x32", [](Unit unit, In<u32> key0, In<u32> key1, In<u32> in0,
                                                In<u32> in1, Out<u32> out0, Out<u32> out1) {
                               const Value i = unit.absolute_pos();
                               const auto block = threefry2x32<Value>({in0.load(i), in1.load(i)},
                                                                      {key0.load(i), key1.load(i)});
                               out0.store(i, block[0]);
                               out1.store(i, block[1]);
                             }};
  const Dims& shape = y0.shape();
  if (y1.shape() != shape) {
    detail::reject("y1 has shape {}; it must have that of y0, {}", y1.shape().to_string(),
                   shape.to_string());
  }
  detail::require_apart(y0, "the other", y1);
  const auto input = [&](const TensorRef& tensor, std::string_view name) {
    detail::require_apart(y0, name, tensor);
    detail::require_apart(y1, name, tensor);
    return tensor.broadcast_to(shape, name);
  };
  const CubeDim dim{256};
  kernel.launch(client, cube_count_elemwise(client, y0.size(), dim), dim, input(k0, "k0"),
                input(k1, "k1"), input(x0, "x0"), input(x1, "x1"), y0, y1);
}

}  // namespace randjit
