// Dropout on attention weights, as FlashAttention does it: the mask is never stored. The backward
// kernel walks the matrix in another order and regenerates the mask from the seed and offset.
// Usage: attention_dropout [DEVICE]

#include <cmath>
#include <cstdio>
#include <numeric>
#include <randjit/randjit.hpp>

using namespace randjit;

namespace {

constexpr i64 queries = 96;
constexpr i64 keys = 128;
constexpr f32 keep = 0.8F;

/// What four neighbouring weights are multiplied by.
Line dropout_factors(const FlashPhilox::Words& words) {
  Line factors;
  for (const Value& u : uniform4(words)) {
    factors.push_back(select(u <= keep, constant(DType::f32, 1 / keep), 0));
  }
  return factors;
}

/// out = dropout(weights) values. A unit takes a query, and each advancing call covers four keys.
void forward(Unit unit, In<f32> weights, In<f32> values, Out<f32> out, Val<u64> seed,
             Val<u64> offset) {
  const Value query = unit.absolute_pos();
  FlashPhilox philox(seed, query, offset);
  Var sum(DType::f32, 0);
  repeat(values.len() / 4, [&](Value quad) {
    const Line factors = dropout_factors(philox());
    const Line row = weights.load_line((query * (values.len() / 4)) + quad, 4);
    const Line value = values.load_line(quad, 4);
    for (int n = 0; n < 4; ++n) sum = fma(row[n] * factors[n], value[n], sum);
  });
  out.store(query, sum);
}

/// d_values = dropout(weights)^T d_out. A unit takes four keys, and the keyed call picks the query.
void backward(Unit unit, In<f32> weights, In<f32> d_out, Out<f32> d_values, Val<u64> seed,
              Val<u64> offset) {
  const Value quad = unit.absolute_pos();
  const FlashPhilox philox(seed, 0, offset + (4 * quad));
  std::vector<Var> sums;
  while (sums.size() < 4) sums.emplace_back(DType::f32, 0);
  repeat(d_out.len(), [&](Value query) {
    const Line factors = dropout_factors(philox(query));
    const Line row = weights.load_line((query * (d_values.len() / 4)) + quad, 4);
    for (int n = 0; n < 4; ++n) sums[n] = fma(row[n] * factors[n], d_out.load(query), sums[n]);
  });
  d_values.store_line(quad, {sums.begin(), sums.end()});
}

double dot(const Client& client, const Handle& a, const Handle& b) {
  const std::vector<f32> left = client.read<f32>(a);
  return std::inner_product(left.begin(), left.end(), client.read<f32>(b).begin(), 0.0);
}

}  // namespace

int main(int argc, char** argv) try {
  const Client client = open_device(argc > 1 ? argv[1] : "cpu");
  const auto flat = [](const Handle& memory) {
    return TensorRef(memory, DType::f32, {static_cast<i64>(memory.size() / sizeof(f32))});
  };
  const auto random = [&](u64 seed, i64 count) {
    Handle memory = client.empty(count * sizeof(f32));
    fill(client, Key::from_seed(seed), family("uniform")(), flat(memory));
    return memory;
  };
  const Handle weights = random(1, queries * keys);
  const Handle values = random(2, keys);
  const Handle d_out = random(3, queries);
  const Handle out = client.empty(d_out.size());
  const Handle d_values = client.empty(values.size());

  constexpr u64 seed = 42;
  const Kernel forward_pass{"forward", forward};
  const Kernel backward_pass{"backward", backward};
  forward_pass.launch(client, {queries / 32}, {32}, flat(weights), flat(values), flat(out), seed,
                      0);

  // The output is linear in the values, so d_out . out = d_values . values if the masks agree.
  const auto mismatch = [&](u64 offset) {
    backward_pass.launch(client, {keys / 4 / 32}, {32}, flat(weights), flat(d_out), flat(d_values),
                         seed, offset);
    return std::abs((dot(client, d_values, values) / dot(client, d_out, out)) - 1);
  };
  const double same = mismatch(0);
  const double other = mismatch(keys);
  std::printf("the gradient is off by %.1e with the same offset, and by %.1e with another\n", same,
              other);
  return same < 1e-6 && other > 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
