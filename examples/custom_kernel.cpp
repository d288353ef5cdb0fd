// Estimates pi with a kernel of our own, which throws darts and never stores a random number.
// Usage: custom_kernel [DEVICE]

#include <cmath>
#include <cstdio>
#include <numbers>
#include <numeric>
#include <randjit/randjit.hpp>

using namespace randjit;

namespace {

/// What one unit does. This runs once, as C++, to record the kernel.
void throw_darts(Unit unit, Out<u32> hits, Val<u64> seed, Val<u32> darts) {
  const Value id = unit.absolute_pos();
  Var inside(DType::u32, 0);
  repeat(darts, [&](Value dart) {
    const auto words = philox4x32<Value>({low_half(id), high_half(id), dart, 0},
                                         {low_half(seed), high_half(seed)});
    const Value x = to_unit(words[0]);
    const Value y = to_unit(words[1]);
    when((x * x) + (y * y) < 1, [&] { inside = inside + 1; });
  });
  hits.store(id, inside);
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr i64 units = 10'000;
  constexpr u32 darts = 25;
  const Client client = open_device(argc > 1 ? argv[1] : "cpu");
  const Handle hits = client.empty(units * sizeof(u32));

  const Kernel kernel{"darts", throw_darts};
  const CubeDim dim = CubeDim::for_units(client, units);
  kernel.launch(client, cube_count_elemwise(client, units, dim), dim,
                TensorRef(hits, DType::u32, {units}), 42, darts);

  const std::vector<u32> counts = client.read<u32>(hits);
  const double pi = 4 * std::accumulate(counts.begin(), counts.end(), 0.0) / (units * darts);
  std::printf("pi is about %.3f\n", pi);
  return std::abs(pi - std::numbers::pi) < 0.015 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
