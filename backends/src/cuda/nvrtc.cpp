#include "randjit/backends/detail/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "nvrtc_library.hpp"
#include "randjit/backends/detail/disk_cache.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::detail {
namespace {

/// Calls a function of nvrtc.h, whose parameters have exactly the types of `args`.
template <class... Args>
int status_of(void* library, const char* name, Args... args) {
  void* function = dlsym(library, name);
  if (function == nullptr) {
    fail(ErrorKind::unavailable, "the library taken for NVRTC lacks {}; it must be NVRTC 12 or 13",
         name);
  }
  return reinterpret_cast<int (*)(Args...)>(function)(args...);
}

template <class... Args>
void call(void* library, const char* name, Args... args) {
  if (const int status = status_of(library, name, args...); status != 0) {
    fail(ErrorKind::device, "{} gave NVRTC error {}", name, status);
  }
}

/// Fetches one of a program's outputs: `PTX`, `CUBIN` or `ProgramLog`.
std::string output_of(void* library, void* program, std::string_view what) {
  std::size_t size = 0;
  call(library, fmt::format("nvrtcGet{}Size", what).c_str(), program, &size);
  std::string bytes(size, '\0');
  call(library, fmt::format("nvrtcGet{}", what).c_str(), program, bytes.data());
  if (what != "CUBIN" && bytes.ends_with('\0')) bytes.pop_back();
  return bytes;
}

std::string compile_for(const std::string& source, std::string_view arch, CodeFormat format) {
  const Nvrtc& nvrtc = Nvrtc::find();
  std::vector<std::string> names;
  for (const int known : nvrtc.archs()) names.push_back(fmt::format("sm_{}", known));
  const std::vector<std::string_view> known(names.begin(), names.end());
  return nvrtc.compile(source, {nvrtc.archs()[find_name("architecture", arch, known)], format});
}

}  // namespace

Nvrtc::Nvrtc(void* library) : library_(library) {
  int major = 0;
  int minor = 0;
  call(library, "nvrtcVersion", &major, &minor);
  if (major < oldest_major || major > newest_major) {
    fail(ErrorKind::unavailable, "NVRTC is version {}.{}; it must be 12 or 13", major, minor);
  }
  version_ = (1000 * major) + (10 * minor);

  int count = 0;
  call(library, "nvrtcGetNumSupportedArchs", &count);
  archs_.resize(count);
  call(library, "nvrtcGetSupportedArchs", archs_.data());
  std::ranges::sort(archs_);

  // NVRTC opens its builtins by bare name, and does not look beside itself.
  const auto builtins = library_holding(dlsym(library, "nvrtcVersion")).parent_path() /
                        fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
}

const Nvrtc& Nvrtc::find(int most_major) {
  static std::map<std::pair<std::string, int>, Nvrtc> found;
  static std::mutex mutex;
  const char* setting = secure_getenv("RANDJIT_NVRTC");
  const std::pair<std::string, int> key(setting != nullptr ? setting : "", most_major);
  const ForkBarrier barrier;
  const DefaultFloatEnv float_env;
  const std::lock_guard lock(mutex);
  if (!found.contains(key)) found.emplace(key, Nvrtc(open_nvrtc_library(key.first, most_major)));
  return found.at(key);
}

std::string Nvrtc::compile(const std::string& source, CudaTarget target) const {
  const std::string_view kind = target.format == CodeFormat::ptx ? "compute" : "sm";
  std::vector<std::string> options{fmt::format("--gpu-architecture={}_{}", kind, target.arch),
                                   "--fmad=false", "--ftz=false", "--prec-div=true",
                                   "--prec-sqrt=true"};
  // From 12.9 on NVRTC has a cache of its own, for which it would start the driver.
  if (version_ >= 12090) options.emplace_back("--no-cache");
  const ForkBarrier barrier;
  const DefaultFloatEnv float_env;
  std::string compiler = fmt::format("NVRTC {}", version_);
  for (const std::string& option : options) compiler += " " + option;
  return cached_on_disk({compiler, source}, [&] { return run(source, options, target.format); });
}

std::string Nvrtc::run(const std::string& source, const std::vector<std::string>& options,
                       CodeFormat format) const {
  void* program = nullptr;
  call(library_, "nvrtcCreateProgram", &program, source.c_str(), "randjit.cu", 0, nullptr, nullptr);
  const auto destroy = [&](void* done) { status_of(library_, "nvrtcDestroyProgram", &done); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);

  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(), &std::string::c_str);
  const int status = status_of(library_, "nvrtcCompileProgram", program,
                               static_cast<int>(arguments.size()), arguments.data());
  if (status != 0) {
    fail(ErrorKind::device, "NVRTC could not compile a kernel (error {}):\n{}", status,
         output_of(library_, program, "ProgramLog"));
  }
  return output_of(library_, program, format == CodeFormat::ptx ? "PTX" : "CUBIN");
}

std::string compile_to_ptx(const std::string& source, std::string_view arch) {
  return compile_for(source, arch, CodeFormat::ptx);
}

std::string compile_to_cubin(const std::string& source, std::string_view arch) {
  return compile_for(source, arch, CodeFormat::cubin);
}

}  // namespace randjit::detail
