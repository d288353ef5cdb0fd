// Adds Wigner's semicircle distribution, by rejection. It then works with every engine, device,
// float dtype and window, and its radius may be a tensor.
// Usage: custom_family [DEVICE]

#include <cmath>
#include <cstdio>
#include <numeric>
#include <randjit/randjit.hpp>

using namespace randjit;

namespace {

/// The x of a point in the unit disc. Each attempt gets fresh draws, numbered from 0.
Value sample_semicircle(const Draws& draws, Value radius) {
  return radius * draws.first_accepted([](const Draws& attempt) {
    const Value x = (2 * attempt.open_unit(0)) - 1;
    const Value y = attempt.unit(1);
    return Candidate{x, (x * x) + (y * y) < 1};
  });
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr i64 count = 100'000;
  const Family semicircle{"semicircle", {positive("radius").defaults_to(1)}, sample_semicircle};
  const Client client = open_device(argc > 1 ? argv[1] : "cpu");
  const Handle memory = client.empty(count * sizeof(f32));

  fill(client, Key::from_seed(42), semicircle(3.0), TensorRef(memory, DType::f32, {count}));

  const std::vector<f32> x = client.read<f32>(memory);
  const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count;
  std::printf("the variance is %.3f, and radius^2 / 4 is 2.25\n", variance);
  return std::abs(variance - 2.25) < 0.03 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
