// The guided reduction of docs/guides/own-kernel.md: the energy of each cube's random signal.

#include <cmath>
#include <cstdio>
#include <numeric>
#include <randjit/randjit.hpp>

using namespace randjit;

int main(int argc, char** argv) try {
  const Kernel energy{
      "energy", [](Unit unit, KeyArg key, Out<f32> sums) {
        const Value x = draw(family("normal"), key, unit.absolute_pos(), DType::f32);
        const Value of_plane = plane_sum(x * x);

        SharedMemory planes(DType::f32, plane_size);
        when(unit.unit_pos_plane() == 0, [&] { planes.store(unit.plane_pos(), of_plane); });
        sync_cube();

        const Value of_cube = plane_sum(planes.load(unit.unit_pos_plane()));
        when(unit.unit_pos() == 0, [&] { sums.store(unit.cube_pos(), of_cube); });
      }};

  const Client client = open_device(argc > 1 ? argv[1] : "cpu");
  const Key key = Key::from_seed(42);
  constexpr i64 cubes = 40;
  constexpr i64 units = 256;
  const Handle memory = client.empty(cubes * sizeof(f32));
  energy.launch(client, CubeCount{cubes}, CubeDim{units}, key,
                TensorRef(memory, DType::f32, {cubes}));
  const std::vector<f32> sums = client.read<f32>(memory);
  const f64 total = std::accumulate(sums.begin(), sums.end(), 0.0);

  // The library's own reduction sees the same draws.
  const Samples squares{key, parse_distribution("normal() ** 2"), {cubes * units}};
  const f64 expected = reduce(client, Reduction::sum, squares)[0].values[0].real();
  std::printf("energy %.3f, and by reduce %.3f\n", total, expected);
  return std::abs(total - expected) < 0.01 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
