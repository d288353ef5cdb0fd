#include "curand.hpp"

#include <dlfcn.h>

#include "randjit/core/detail/fail.hpp"

namespace randjit::bench {
namespace {

void* library() {
  static void* const opened = [] {
    void* found = dlopen("libcurand.so.10", RTLD_NOW);
    return found != nullptr ? found : dlopen("/usr/local/cuda/lib64/libcurand.so.10", RTLD_NOW);
  }();
  return opened;
}

template <class... Args>
void call(const char* name, Args... args) {
  const int status = reinterpret_cast<int (*)(Args...)>(dlsym(library(), name))(args...);
  if (status != 0) detail::fail(ErrorKind::device, "{} gave status {}", name, status);
}

}  // namespace

std::function<void()> curand_fill(std::string_view distribution, const TensorRef& out) {
  if (library() == nullptr || size_of(out.dtype()) != 4) return {};
  if (out.place() != Place::host() && out.place() != Place::cuda(0)) return {};
  constexpr int philox4x32_10 = 161;
  void* created = nullptr;
  call(out.place() == Place::host() ? "curandCreateGeneratorHost" : "curandCreateGenerator",
       &created, philox4x32_10);
  const std::shared_ptr<void> generator(created,
                                        [](void* done) { call("curandDestroyGenerator", done); });
  void* const data = out.data();
  const auto count = static_cast<std::size_t>(out.size());
  if (distribution == "normal") {
    return [=] { call("curandGenerateNormal", generator.get(), data, count, 0.0F, 1.0F); };
  }
  const char* name = distribution == "bits" ? "curandGenerate" : "curandGenerateUniform";
  return [=] { call(name, generator.get(), data, count); };
}

}  // namespace randjit::bench
