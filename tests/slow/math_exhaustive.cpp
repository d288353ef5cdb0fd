// Measures one-argument f32 functions on every argument: math_exhaustive [NAME...]
// Double-precision libm screens each result, and MPFR confirms every new worst case.

#include <fmt/core.h>

#include <bit>
#include <cstdio>
#include <set>

#include "math/catalogue.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"

namespace randjit::test {
namespace {

bool within_bound(const Client& client, const Unary& unary) {
  constexpr i64 batch = 1 << 16;
  const Kernel kernel{unary.name, [&](Unit unit, Out<f32> out, Val<u32> first) {
                        const Value i = unit.absolute_pos();
                        out.store(i, unary.function(bitcast<f32>(first + cast<u32>(i))));
                      }};
  const Handle out = client.empty(batch * sizeof(f32));
  const CubeDim dim = CubeDim::for_units(client, batch);
  f64 worst = 0.5;
  f64 where = 0;
  for (u64 first = 0; first < u64{1} << 32; first += batch) {
    kernel.launch(client, cube_count_elemwise(client, batch, dim), dim,
                  TensorRef(out, DType::f32, {batch}), first);
    const std::vector<f32> results = client.read<f32>(out);
    for (i64 n = 0; n < batch; ++n) {
      const f64 x = std::bit_cast<f32>(static_cast<u32>(first + n));
      if (unary.holds_at != nullptr && !unary.holds_at(x)) continue;
      if (unary.screened_error(x, results[n]) <= worst) continue;
      if (const f64 error = unary.error(DType::f32, x, results[n]); error > worst) {
        worst = error;
        where = x;
      }
    }
  }
  fmt::print("{}: {:.3f} ulp at {:a}, bound {}\n", unary.name, worst, where, unary.f32_bound);
  std::fflush(stdout);
  return worst <= unary.f32_bound;
}

int run(std::set<std::string> names) {
  const Client client = open_device("cpu");
  const bool all = names.empty();
  bool passed = true;
  for (const Unary& unary : unary_functions()) {
    if (all || names.erase(unary.name) != 0) passed = within_bound(client, unary) && passed;
  }
  for (const std::string& name : names) fmt::print(stderr, "no function is called {}\n", name);
  return passed && names.empty() ? 0 : 1;
}

}  // namespace
}  // namespace randjit::test

int main(int count, char** arguments) try {
  return randjit::test::run({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
