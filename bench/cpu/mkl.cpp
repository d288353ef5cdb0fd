#include "mkl.hpp"

#ifdef RANDJIT_BENCH_MKL

#include <link.h>
#include <mkl_service.h>
#include <mkl_vsl.h>

#include <map>
#include <memory>
#include <stdexcept>

// On other makers' processors MKL picks generic kernels, with a Philox seven times slower. Saying
// that the processor is Intel's gives the fair peer.
extern "C" int mkl_serv_intel_cpu_true() { return 1; }
extern "C" auto mkl_serv_get_cpu_true() -> int (*)() { return mkl_serv_intel_cpu_true; }

namespace randjit::bench {
namespace {

using Fill = int (*)(VSLStreamStatePtr stream, int count, void* out);

f32* floats(void* out) { return static_cast<f32*>(out); }
f64* doubles(void* out) { return static_cast<f64*>(out); }
int* ints(void* out) { return static_cast<int*>(out); }

/// MKL's fastest exact method for each row.
// clang-format off
const std::map<std::string_view, Fill> fills{
    {"bits_u32", [](auto s, int n, void* r) { return viRngUniformBits32(VSL_RNG_METHOD_UNIFORMBITS32_STD, s, n, static_cast<u32*>(r)); }},
    {"uniform_f32", [](auto s, int n, void* r) { return vsRngUniform(VSL_RNG_METHOD_UNIFORM_STD, s, n, floats(r), 0, 1); }},
    {"uniform_f64", [](auto s, int n, void* r) { return vdRngUniform(VSL_RNG_METHOD_UNIFORM_STD, s, n, doubles(r), 0, 1); }},
    {"normal_f32", [](auto s, int n, void* r) { return vsRngGaussian(VSL_RNG_METHOD_GAUSSIAN_ICDF, s, n, floats(r), 0, 1); }},
    {"normal_f64", [](auto s, int n, void* r) { return vdRngGaussian(VSL_RNG_METHOD_GAUSSIAN_ICDF, s, n, doubles(r), 0, 1); }},
    {"bernoulli", [](auto s, int n, void* r) { return viRngBernoulli(VSL_RNG_METHOD_BERNOULLI_ICDF, s, n, ints(r), 0.3); }},
    {"exponential_f32", [](auto s, int n, void* r) { return vsRngExponential(VSL_RNG_METHOD_EXPONENTIAL_ICDF, s, n, floats(r), 0, 1); }},
    {"gamma_2.5", [](auto s, int n, void* r) { return vsRngGamma(VSL_RNG_METHOD_GAMMA_GNORM, s, n, floats(r), 2.5F, 0, 1); }},
    {"gamma_0.3", [](auto s, int n, void* r) { return vsRngGamma(VSL_RNG_METHOD_GAMMA_GNORM, s, n, floats(r), 0.3F, 0, 1); }},
    {"beta_2_5", [](auto s, int n, void* r) { return vsRngBeta(VSL_RNG_METHOD_BETA_CJA, s, n, floats(r), 2, 5, 0, 1); }},
    {"integers_i32", [](auto s, int n, void* r) { return viRngUniform(VSL_RNG_METHOD_UNIFORM_STD, s, n, ints(r), 0, 1000); }},
    {"poisson_4", [](auto s, int n, void* r) { return viRngPoisson(VSL_RNG_METHOD_POISSON_PTPE, s, n, ints(r), 4); }},
    {"poisson_100", [](auto s, int n, void* r) { return viRngPoisson(VSL_RNG_METHOD_POISSON_PTPE, s, n, ints(r), 100); }},
    {"binomial_100", [](auto s, int n, void* r) { return viRngBinomial(VSL_RNG_METHOD_BINOMIAL_BTPE, s, n, ints(r), 100, 0.3); }},
};
// clang-format on

Contender contender(std::string name, int engine, Fill fill, i64 count, void* out) {
  mkl_set_threading_layer(MKL_THREADING_SEQUENTIAL);
  VSLStreamStatePtr created = nullptr;
  if (vslNewStream(&created, engine, 42) != VSL_STATUS_OK)
    throw std::runtime_error("MKL has no " + name);
  const std::shared_ptr<void> stream(created, [](void* owned) { vslDeleteStream(&owned); });
  return {std::move(name), [=] {
            if (fill(stream.get(), static_cast<int>(count), out) != VSL_STATUS_OK) {
              throw std::runtime_error("an MKL fill failed");
            }
          }};
}

}  // namespace

std::vector<Contender> mkl_contenders(std::string_view row, i64 count, void* out) {
  const auto found = fills.find(row);
  if (found == fills.end()) return {};
  return {contender("philox", VSL_BRNG_PHILOX4X32X10, found->second, count, out),
          contender("sfmt", VSL_BRNG_SFMT19937, found->second, count, out),
          contender("ars5", VSL_BRNG_ARS5, found->second, count, out)};
}

std::string mkl_kernels() {
  u32 word = 0;
  mkl_contenders("bits_u32", 1, &word).front().run();
  std::string kernels;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const std::string_view path = library->dlpi_name;
        const std::size_t name = path.find("libmkl_vml");
        if (name != std::string_view::npos) *static_cast<std::string*>(found) = path.substr(name);
        return 0;
      },
      &kernels);
  return kernels;
}

}  // namespace randjit::bench

#else

namespace randjit::bench {

std::vector<Contender> mkl_contenders(std::string_view /*row*/, i64 /*count*/, void* /*out*/) {
  return {};
}
std::string mkl_kernels() { return "not built in; set MKLROOT and configure again"; }

}  // namespace randjit::bench

#endif
