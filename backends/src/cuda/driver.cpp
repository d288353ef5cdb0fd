#include <dlfcn.h>

#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"

namespace randjit::detail {
namespace {

[[noreturn]] void fail_old_driver(std::string_view missing) {
  fail(ErrorKind::unavailable,
       "the NVIDIA driver is too old: it lacks {}; CUDA 12 (driver 525) or later is needed",
       missing);
}

cu::GetProcAddress open_driver_library() {
  // The name without a version may be the toolkit's stub.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(ErrorKind::unavailable, "no NVIDIA driver is installed ({})", dlerror());
  }
  void* entry = dlsym(library, "cuGetProcAddress_v2");
  if (entry == nullptr) fail_old_driver("cuGetProcAddress_v2");
  return reinterpret_cast<cu::GetProcAddress>(entry);
}

}  // namespace

CudaDriver::CudaDriver(cu::GetProcAddress get_proc_address)
    : get_proc_address_(get_proc_address), fork_generation_(fork_generation()) {
  const cu::Result started = Function<u32>(*this, "cuInit").unchecked(0);
  if (started == cu::Result::no_device) {
    fail(ErrorKind::unavailable, "the NVIDIA driver finds no GPU; check CUDA_VISIBLE_DEVICES");
  }
  if (started != cu::Result::success) {
    fail(ErrorKind::unavailable, "the NVIDIA driver cannot start: cuInit gave {}{}",
         describe(started),
         started == cu::Result::not_initialized ? "; was this process forked after using CUDA?"
                                                : "");
  }
  Function<int*>(*this, "cuDriverGetVersion")(&version_);
  Function<int*>(*this, "cuDeviceGetCount")(&device_count_);
}

const CudaDriver& CudaDriver::system() {
  static const CudaDriver driver(open_driver_library());
  return driver;
}

bool CudaDriver::system_has_started() {
  void* address = nullptr;
  open_driver_library()("cuDeviceGetCount", &address, cu::api_version, cu::legacy_stream_flag,
                        nullptr);
  if (address == nullptr) fail_old_driver("cuDeviceGetCount");
  int count = 0;
  return reinterpret_cast<cu::Result (*)(int*)>(address)(&count) == cu::Result::success;
}

bool CudaDriver::lost_to_fork() const { return fork_generation() != fork_generation_; }

void CudaDriver::require_same_process() const {
  if (lost_to_fork()) {
    fail(ErrorKind::unavailable,
         "CUDA cannot be used in a process forked after its parent used it; spawn the process "
         "instead, or use the cpu device");
  }
}

void* CudaDriver::find(const char* name) const {
  void* address = nullptr;
  // A missing function is reported as a success, with no address.
  get_proc_address_(name, &address, cu::api_version, cu::legacy_stream_flag, nullptr);
  if (address == nullptr) fail_old_driver(name);
  return address;
}

std::string CudaDriver::describe(cu::Result result) const {
  const char* name = nullptr;
  Function<cu::Result, const char**>(*this, "cuGetErrorName").unchecked(result, &name);
  return fmt::format("{} ({})", name != nullptr ? name : "an unknown error",
                     static_cast<int>(result));
}

void CudaDriver::fail_call(const char* name, cu::Result result) const {
  if (result == cu::Result::out_of_memory) {
    fail(ErrorKind::out_of_memory, "the GPU is out of memory: {} gave {}", name, describe(result));
  }
  const std::string_view call = name;
  const bool loads = call.starts_with("cuLibrary") || call.starts_with("cuKernel");
  if (loads && result == cu::Result::capture_unsupported) {
    fail(ErrorKind::device,
         "{} gave {}; a driver older than CUDA 12.3 cannot load a kernel while a graph is being "
         "captured, so run or prepare the same fill once before the capture",
         name, describe(result));
  }
  const bool sticky = result == cu::Result::illegal_address ||
                      result == cu::Result::misaligned_address ||
                      result == cu::Result::launch_failed;
  fail(ErrorKind::device, "{} gave {}{}", name, describe(result),
       sticky ? "; an earlier kernel in this process faulted, and CUDA stays unusable in it" : "");
}

}  // namespace randjit::detail
