// cuRAND's Philox, loaded at run time so that the build does not need it.

#include <dlfcn.h>
#include <fmt/format.h>

#include "contender.hpp"

namespace randjit::bench {
namespace {

void* library() {
  static void* const opened = [] {
    void* found = dlopen("libcurand.so.10", RTLD_NOW);
    return found != nullptr ? found : dlopen("/usr/local/cuda/lib64/libcurand.so.10", RTLD_NOW);
  }();
  if (opened == nullptr) throw Absent("cuRAND is not installed");
  return opened;
}

template <class... Args>
void call(const char* name, Args... args) {
  const int status = reinterpret_cast<int (*)(Args...)>(dlsym(library(), name))(args...);
  if (status != 0) throw std::runtime_error(fmt::format("{} gave status {}", name, status));
}

template <class... Params>
auto generate(const char* function, Params... params) {
  return [=](const Client& /*client*/, const TensorRef& out) -> Fill {
    constexpr int philox4x32_10 = 161;
    void* created = nullptr;
    call(out.place() == Place::host() ? "curandCreateGeneratorHost" : "curandCreateGenerator",
         &created, philox4x32_10);
    const std::shared_ptr<void> generator(created,
                                          [](void* done) { call("curandDestroyGenerator", done); });
    return [=] {
      call(function, generator.get(), out.data(), static_cast<std::size_t>(out.size()), params...);
    };
  };
}

}  // namespace

void add_curand(Contenders& all, const std::string& device) {
  // It works on the default stream of the current GPU, which is the first.
  if (device != "cpu" && device != "cuda:0") return;
  const auto add = [&](const char* subject, DType dtype, auto prepare) {
    all.push_back({subject, "cuRAND " + device, "Philox", dense(dtype), prepare, device});
  };
  add("bits u32", DType::u32, generate("curandGenerate"));
  add("uniform f32", DType::f32, generate("curandGenerateUniform"));
  add("uniform f64", DType::f64, generate("curandGenerateUniformDouble"));
  add("normal f32", DType::f32, generate("curandGenerateNormal", 0.F, 1.F));
  add("normal f64", DType::f64, generate("curandGenerateNormalDouble", 0., 1.));
  add("lognormal f32", DType::f32, generate("curandGenerateLogNormal", 0.F, 1.F));
  add("poisson(4) i32", DType::i32, generate("curandGeneratePoisson", 4.));
  add("poisson(100) i32", DType::i32, generate("curandGeneratePoisson", 100.));
}

}  // namespace randjit::bench
