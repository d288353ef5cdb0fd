// Intel MKL's VSL, loaded from $MKLROOT so that the build does not need it.

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numbers>

#include "contender.hpp"
#include "covariance.hpp"

// On other makers' processors MKL picks generic kernels, with a Philox seven times slower. Saying
// that the processor is Intel's gives the fair peer.
extern "C" [[gnu::visibility("default")]] int mkl_serv_intel_cpu_true() { return 1; }
extern "C" [[gnu::visibility("default")]] auto mkl_serv_get_cpu_true() -> int (*)() {
  return mkl_serv_intel_cpu_true;
}

namespace randjit::bench {
namespace {

using Named = std::vector<std::pair<std::string, int>>;

/// VSL's numbers for its engines, less a shift of 20.
const Named word_engines{
    {"Philox", 16}, {"SFMT19937", 13}, {"ARS5", 15}, {"MT19937", 8}, {"MT2203", 9}};
/// These fail PractRand at once, or do not give whole words.
const Named weak_engines{{"MCG59", 4}, {"MCG31", 1}, {"R250", 2}, {"MRG32k3a", 3}, {"WH", 5}};

/// Null if there is none.
void* open_library() {
  const char* root = std::getenv("MKLROOT");
  if (root == nullptr) return nullptr;
  std::error_code ignored;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path(root) / "lib", ignored)) {
    if (!file.path().filename().string().starts_with("libmkl_rt.so")) continue;
    void* library = dlopen(file.path().c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    constexpr int sequential = 1;
    reinterpret_cast<int (*)(int)>(dlsym(library, "MKL_Set_Threading_Layer"))(sequential);
    return library;
  }
  return nullptr;
}

template <class... Args>
auto find(const char* name) {
  static void* const library = open_library();
  if (library == nullptr) throw Absent("MKL is not installed");
  return reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
}

std::shared_ptr<void> new_stream(int engine) {
  void* stream = nullptr;
  if (const int status = find<void**, int, u32>("vslNewStream")(&stream, engine << 20, 42)) {
    throw Absent(fmt::format("MKL cannot start that engine here (status {})", status));
  }
  return {stream, [](void* done) { find<void**>("vslDeleteStream")(&done); }};
}

template <class T>
T passed(T number) {
  return number;
}

template <class T>
const T* passed(const std::vector<T>& array) {
  return array.data();
}

/// One of VSL's functions.
struct Generator {
  std::string subject;
  const char* function;
  DType dtype = DType::f32;
  /// Those that are exact.
  Named methods{{"", 0}};
  i64 width = 0;
  f64 (*comparable)(f64) = Contender().comparable;
};

template <class... Params>
void add(Contenders& all, const Generator& generator, Params... params) {
  const auto shared = std::make_shared<std::tuple<Params...>>(params...);
  const auto add_engine = [&](const char* owner, const std::string& engine, int number) {
    for (const auto& [name, method] : generator.methods) {
      const auto prepare = [=, method = method, symbol = generator.function](
                               const Client& /*client*/, const TensorRef& out) -> Fill {
        const auto function = find<int, void*, int, void*, decltype(passed(params))...>(symbol);
        return [=, stream = new_stream(number), draws = static_cast<int>(out.shape()[0])] {
          const int status = std::apply(
              [&](const Params&... each) {
                return function(method, stream.get(), draws, out.data(), passed(each)...);
              },
              *shared);
          if (status != 0) throw std::runtime_error(fmt::format("MKL gave status {}", status));
        };
      };
      all.push_back({generator.subject, owner, name.empty() ? engine : engine + " " + name,
                     dense(generator.dtype, generator.width), prepare, "cpu", true,
                     generator.comparable});
    }
  };
  for (const auto& [engine, number] : word_engines) add_engine("MKL", engine, number);
  if (generator.subject != "uniform f32" && generator.subject != "normal f32") return;
  for (const auto& [engine, number] : weak_engines) add_engine("MKL weak", engine, number);
}

template <class Real>
void add_multivariate_normals(Contenders& all, const char* function, const Named& methods) {
  constexpr int full_matrix = 0;
  for (const i64 length : normal_lengths) {
    add(all,
        {fmt::format("multivariate_normal of {} {}", length, name_of(dtype_of<Real>())), function,
         dtype_of<Real>(), methods, length},
        static_cast<int>(length), full_matrix, std::vector<Real>(length),
        covariance_factor<Real>(length));
  }
}

}  // namespace

void add_mkl(Contenders& all) {
  const Named gaussian{{"ICDF", 2}, {"Box-Muller", 1}};
  const Named only{{"", 0}};
  add(all, {"bits u32", "viRngUniformBits32", DType::u32});
  add(all, {"bits u64", "viRngUniformBits64", DType::u64});
  add(all, {"uniform f32", "vsRngUniform"}, 0.F, 1.F);
  add(all, {"uniform f64", "vdRngUniform", DType::f64}, 0., 1.);
  add(all, {"normal f32", "vsRngGaussian", DType::f32, gaussian}, 0.F, 1.F);
  add(all, {"normal f64", "vdRngGaussian", DType::f64, gaussian}, 0., 1.);
  add(all, {"bernoulli(0.3) bool", "viRngBernoulli", DType::i32}, 0.3);
  add(all, {"integers(0, 1000) i32", "viRngUniform", DType::i32}, 0, 1000);
  add(all, {"exponential f32", "vsRngExponential"}, 0.F, 1.F);
  add(all, {"laplace f32", "vsRngLaplace"}, 0.F, 1.F);
  add(all, {"weibull(1.5) f32", "vsRngWeibull"}, 1.5F, 0.F, 1.F);
  add(all, {"cauchy f32", "vsRngCauchy"}, 0.F, 1.F);
  add(all, {"rayleigh f32", "vsRngRayleigh"}, 0.F, std::numbers::sqrt2_v<f32>);
  add(all, {"lognormal f32", "vsRngLognormal", DType::f32, {{"ICDF", 1}, {"Box-Muller", 0}}}, 0.F,
      1.F, 0.F, 1.F);
  // MKL's is the law of a minimum.
  add(all, {"gumbel f32", "vsRngGumbel", DType::f32, only, 0, [](f64 least) { return -least; }},
      0.F, 1.F);
  add(all, {"gamma(2.5) f32", "vsRngGamma"}, 2.5F, 0.F, 1.F);
  add(all, {"gamma(0.3) f32", "vsRngGamma"}, 0.3F, 0.F, 1.F);
  add(all, {"beta(2, 5) f32", "vsRngBeta"}, 2.F, 5.F, 0.F, 1.F);
  add(all, {"chi_square(5) f32", "vsRngChiSquare"}, 5);
  add(all,
      {"geometric(0.3) i32", "viRngGeometric", DType::i32, only, 0,
       [](f64 failures) { return failures + 1; }},
      0.3);
  add(all, {"poisson(4) i32", "viRngPoisson", DType::i32}, 4.);
  add(all, {"poisson(100) i32", "viRngPoisson", DType::i32}, 100.);
  add(all, {"binomial(100, 0.3) i32", "viRngBinomial", DType::i32}, 100, 0.3);
  add(all, {"negative_binomial(5, 0.3) i32", "viRngNegBinomial", DType::i32}, 5., 0.3);
  add(all, {"hypergeometric(300, 700, 100) i32", "viRngHypergeometric", DType::i32}, 1000, 100,
      300);
  add(all, {"multinomial(20) of 4 i32", "viRngMultinomial", DType::i32, only, 4}, 20, 4,
      std::vector{0.1, 0.2, 0.3, 0.4});
  add_multivariate_normals<f32>(all, "vsRngGaussianMV", gaussian);
  add_multivariate_normals<f64>(all, "vdRngGaussianMV", gaussian);
}

std::string describe_mkl() try {
  new_stream(word_engines[0].second);
  std::array<char, 256> banner{};
  find<char*, int>("MKL_Get_Version_String")(banner.data(), banner.size() - 1);
  std::ifstream file("/proc/self/maps");
  const std::string maps(std::istreambuf_iterator<char>(file), {});
  const auto word_at = [](std::string_view text, std::size_t at, const char* ends) {
    text.remove_prefix(std::min(at, text.size()));
    return text.substr(0, text.find_first_of(ends));
  };
  const std::string_view version = banner.data();
  return fmt::format("{}, with {}", word_at(version, version.find("20"), "- "),
                     word_at(maps, maps.find("libmkl_vml_"), "."));
} catch (const Absent& why) {
  return fmt::format("skipped: {}", why.what());
}

}  // namespace randjit::bench
