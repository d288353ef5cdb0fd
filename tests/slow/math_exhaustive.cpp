// Measures one-argument f32 functions on every argument: math_exhaustive [NAME...]
// The f64 function screens every result, libm screens one in 61 in case both share a fault, and
// MPFR measures whatever either finds to be a new worst case.

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <set>

#include "math/catalogue.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"

namespace randjit::test {
namespace {

constexpr i64 batch = 1 << 16;
constexpr i64 libm_stride = 61;

/// In ulps. NaN if only one of the two is.
Value difference(Value got, Value want, Value least_size) {
  const Value size = bitcast<f64>(bitcast<u64>(want) & 0x7ff0000000000000);
  const Value ulps = abs(cast<f64>(got) - want) / (max(size, max(least_size, 0x1p-126)) * 0x1p-23);
  return select(bitcast<u32>(got) == bitcast<u32>(cast<f32>(want)), 0, cast<f32>(ulps));
}

f64 argument(u64 bits) { return std::bit_cast<f32>(static_cast<u32>(bits)); }

bool within_bound(const Client& client, const Unary& unary) {
  const Kernel kernel{unary.name, [&](Unit unit, Out<f32> results, Out<f32> errors, Val<u32> first,
                                      Val<f64> least_size) {
                        const Value i = unit.absolute_pos();
                        const Value x = bitcast<f32>(first + cast<u32>(i));
                        const Value got = unary.function(x);
                        results.store(i, got);
                        errors.store(i, difference(got, unary.function(cast<f64>(x)), least_size));
                      }};
  std::vector<f32> results(batch);
  std::vector<f32> errors(batch);
  const CubeDim dim = CubeDim::for_units(client, batch);
  f64 worst = 0.5;
  f64 where = 0;
  const auto holds_at = [&](u64 bits) { return !unary.holds_at || unary.holds_at(argument(bits)); };
  for (u64 first = 0; first < u64{1} << 32; first += batch) {
    if (!holds_at(first)) continue;
    kernel.launch(client, cube_count_elemwise(client, batch, dim), dim,
                  TensorRef(results.data(), TensorSpec::dense(DType::f32, {batch})),
                  TensorRef(errors.data(), TensorSpec::dense(DType::f32, {batch})), first,
                  unary.least_size(argument(first)));
    client.sync();
    for (i64 n = 0; n < batch; n += libm_stride) {
      if (unary.screened_error(argument(first + n), results[n]) > worst) errors[n] = HUGE_VALF;
    }
    for (i64 n = 0; n < batch; ++n) {
      if (errors[n] <= worst || !holds_at(first + n)) continue;
      if (const f64 error = unary.error(DType::f32, argument(first + n), results[n]);
          error > worst) {
        worst = error;
        where = argument(first + n);
      }
    }
  }
  fmt::print("{}: {:.3f} ulp at {:a}, bound {}\n", unary.name, worst, where, unary.f32_bound);
  std::fflush(stdout);
  return worst <= unary.f32_bound;
}

int run(std::set<std::string> names) {
  const Client client = open_device("cpu").with_threads(1);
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
