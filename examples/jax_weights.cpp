// Makes the initial weights of this JAX model, bit for bit, without JAX:
//
//     init = jax.nn.initializers
//     embed_key, blocks_key, head_key = jax.random.split(jax.random.key(42), 3)
//     embedding = init.normal(0.02)(embed_key, (100, 48))
//     for block in range(2):
//         up_key, down_key = jax.random.split(jax.random.fold_in(blocks_key, block))
//         up = init.he_normal()(up_key, (48, 192))
//         down = init.lecun_normal()(down_key, (192, 48))
//     head = init.glorot_uniform()(head_key, (48, 100))
//
// Usage: jax_weights [DEVICE [FILE]]. FILE gets all the weights in that order, as raw f32.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <randjit/randjit.hpp>

using namespace randjit;

namespace {

/// Appends matrices to `weights`. JAX scales a unit draw in f32, so each step here is in f32 too.
struct Initializer {
  Client client;
  std::vector<f32> weights{};

  void normal(const JaxKey& key, i64 rows, i64 columns, f32 deviation) {
    draw(jax_call(key, "normal"), {rows, columns}, deviation);
  }
  /// `gain` is 1 for lecun_normal and 2 for he_normal.
  void fan_in_normal(const JaxKey& key, i64 rows, i64 columns, f64 gain) {
    constexpr f32 deviation_of_truncated = 0.87962566103423978F;
    const auto variance = static_cast<f32>(gain / static_cast<f64>(rows));
    draw(jax_call(key, "truncated_normal", {{"lower", -2}, {"upper", 2}}), {rows, columns},
         std::sqrt(variance) / deviation_of_truncated);
  }
  void glorot_uniform(const JaxKey& key, i64 rows, i64 columns) {
    const auto variance = static_cast<f32>(2 / static_cast<f64>(rows + columns));
    draw(jax_call(key, "uniform", {{"minval", -1}}), {rows, columns}, std::sqrt(3 * variance));
  }

  void draw(const StreamCall& call, const Dims& shape, f32 scale) {
    const Handle memory = client.empty(element_count(shape) * sizeof(f32));
    fill(client, call, TensorRef(memory, DType::f32, shape));
    for (const f32 value : client.read<f32>(memory)) weights.push_back(value * scale);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  Initializer init{open_device(argc > 1 ? argv[1] : "cpu")};
  const std::vector<JaxKey> keys = jax_split(jax_key(42), 3);
  init.normal(keys[0], 100, 48, 0.02F);
  for (u32 block = 0; block < 2; ++block) {
    const std::vector<JaxKey> layer_keys = jax_split(jax_fold_in(keys[1], block));
    init.fan_in_normal(layer_keys[0], 48, 192, 2);
    init.fan_in_normal(layer_keys[1], 192, 48, 1);
  }
  init.glorot_uniform(keys[2], 48, 100);

  const std::vector<f32>& weights = init.weights;
  if (argc > 2) {
    std::ofstream file(argv[2], std::ios::binary);
    file.write(reinterpret_cast<const char*>(weights.data()), std::ssize(weights) * sizeof(f32));
    if (!file.flush()) throw std::runtime_error("cannot write the weights");
  }
  std::printf("%zu weights, from %.9g to %.9g\n", weights.size(), weights.front(), weights.back());
  // As JAX 0.10.2 prints embedding[0, 0] and head[-1, -1].
  return weights.front() == 0.0015185107F && weights.back() == -0.08840976F ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
