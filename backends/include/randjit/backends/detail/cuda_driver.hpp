#pragma once

#include <memory>
#include <span>

#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

/// The values of cuda.h's enumerations that the backend uses, so that it builds with no toolkit.
namespace cu {

enum class Result : int {
  success = 0,
  out_of_memory = 2,
  not_initialized = 3,
  no_device = 100,
  illegal_address = 700,
  misaligned_address = 716,
  launch_failed = 719,
  capture_unsupported = 900,
  capture_implicit = 906,
};

enum class Attribute : int {
  max_threads_per_block = 1,
  max_block_dim_x = 2,
  max_block_dim_y = 3,
  max_block_dim_z = 4,
  max_grid_dim_x = 5,
  max_grid_dim_y = 6,
  max_grid_dim_z = 7,
  warp_size = 10,
  multiprocessor_count = 16,
  max_threads_per_multiprocessor = 39,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  memory_pools_supported = 115,
};

enum class CaptureMode : int { global = 0, thread_local_only = 1, relaxed = 2 };

/// The interface version asked of the driver. Later ones change some signatures.
inline constexpr int api_version = 12000;
/// Makes a null stream mean the legacy one, as it does in PyTorch and DLPack.
inline constexpr u64 legacy_stream_flag = 1;

/// Asks cuMemHostAlloc for memory that kernels can address.
inline constexpr u32 host_alloc_device_map = 2;
inline constexpr u32 event_disable_timing = 2;
/// The one flag that cuUserObjectCreate takes.
inline constexpr u32 user_object_no_destructor_sync = 1;
/// Gives a graph the caller's reference to a user object.
inline constexpr u32 graph_user_object_move = 1;

/// cuGetProcAddress_v2.
using GetProcAddress = Result (*)(const char* name, void** function, int version, u64 flags,
                                  int* status);

}  // namespace cu

/// The driver's functions. Contexts, streams, libraries and kernels are opaque pointers.
class CudaDriver {
 public:
  /// Fetches the functions and initialises the driver, or throws an `unavailable` error.
  explicit CudaDriver(cu::GetProcAddress get_proc_address);

  /// The installed driver, opened on first use.
  static const CudaDriver& system();
  /// Whether anything in this process has initialised the installed driver. This does not, but it
  /// throws if there is none.
  static bool system_has_started();

  /// A function by its base name, as in `cuMemAlloc`, that throws when it fails.
  template <class... Args>
  class Function {
   public:
    Function(const CudaDriver& driver, const char* name)
        : driver_(driver),
          name_(name),
          address_(reinterpret_cast<cu::Result (*)(Args...)>(driver.find(name))) {}

    void operator()(Args... args) const {
      const cu::Result result = address_(args...);
      if (result != cu::Result::success) driver_.fail_call(name_, result);
    }
    cu::Result unchecked(Args... args) const { return address_(args...); }

   private:
    const CudaDriver& driver_;
    const char* name_;
    cu::Result (*address_)(Args...);
  };

  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;

  /// As in 13000 for 13.0.
  int version() const { return version_; }
  int device_count() const { return device_count_; }

  /// Whether this process is a child forked since the driver started. It must not call the driver.
  bool lost_to_fork() const;
  void require_same_process() const;

  /// The address of a function, by its base name.
  void* find(const char* name) const;

 private:
  std::string describe(cu::Result result) const;
  [[noreturn]] void fail_call(const char* name, cu::Result result) const;

  cu::GetProcAddress get_proc_address_;
  u64 fork_generation_;
  int version_ = 0;
  int device_count_ = 0;

 public:
  Function<int*, int> device_get{*this, "cuDeviceGet"};
  Function<char*, int, int> device_get_name{*this, "cuDeviceGetName"};
  Function<int*, cu::Attribute, int> device_get_attribute{*this, "cuDeviceGetAttribute"};
  Function<void**, int> primary_ctx_retain{*this, "cuDevicePrimaryCtxRetain"};
  Function<int> primary_ctx_release{*this, "cuDevicePrimaryCtxRelease"};
  Function<void**> ctx_get_current{*this, "cuCtxGetCurrent"};
  Function<int*> ctx_get_device{*this, "cuCtxGetDevice"};
  Function<void*> ctx_push_current{*this, "cuCtxPushCurrent"};
  Function<void**> ctx_pop_current{*this, "cuCtxPopCurrent"};
  Function<void**, std::size_t> mem_alloc{*this, "cuMemAlloc"};
  Function<void*> mem_free{*this, "cuMemFree"};
  Function<void**, std::size_t, void*> mem_alloc_async{*this, "cuMemAllocAsync"};
  Function<void*, void*> mem_free_async{*this, "cuMemFreeAsync"};
  Function<void**, std::size_t, u32> mem_host_alloc{*this, "cuMemHostAlloc"};
  Function<void**, void*, u32> mem_host_get_device_pointer{*this, "cuMemHostGetDevicePointer"};
  Function<void*, const void*, std::size_t, void*> copy_to_device{*this, "cuMemcpyHtoDAsync"};
  Function<void*, const void*, std::size_t, void*> copy_to_host{*this, "cuMemcpyDtoHAsync"};
  Function<void*> stream_synchronize{*this, "cuStreamSynchronize"};
  Function<void*, void**> stream_get_ctx{*this, "cuStreamGetCtx"};
  Function<void*, int*> stream_is_capturing{*this, "cuStreamIsCapturing"};
  Function<void*, u64*> stream_get_id{*this, "cuStreamGetId"};
  Function<void*, int*, u64*, void**, void*, void*> stream_get_capture_info{
      *this, "cuStreamGetCaptureInfo"};
  Function<void**, u32> event_create{*this, "cuEventCreate"};
  Function<void*, void*> event_record{*this, "cuEventRecord"};
  Function<void*> event_synchronize{*this, "cuEventSynchronize"};
  Function<void*> event_destroy{*this, "cuEventDestroy"};
  Function<void**, void*, void (*)(void*), u32, u32> user_object_create{*this,
                                                                        "cuUserObjectCreate"};
  Function<void*, void*, u32, u32> graph_retain_user_object{*this, "cuGraphRetainUserObject"};
  Function<cu::CaptureMode*> exchange_capture_mode{*this, "cuThreadExchangeStreamCaptureMode"};
  Function<void**, const void*, void*, void*, u32, void*, void*, u32> library_load_data{
      *this, "cuLibraryLoadData"};
  Function<void**, void*, const char*> library_get_kernel{*this, "cuLibraryGetKernel"};
  Function<void**, void*> kernel_get_function{*this, "cuKernelGetFunction"};
  Function<void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**, void**> launch_kernel{
      *this, "cuLaunchKernel"};
};

/// What to build for a GPU of architecture `gpu`, given those that NVRTC knows: its own cubin, else
/// a cubin for a lower minor version, else PTX for the highest one below it. Tegra's GPUs share
/// cubins with no others.
CudaTarget choose_target(int gpu, std::span<const int> known);

/// A device on `driver`, which outlives it. `CodeFormat::ptx` leaves all assembly to the driver.
std::shared_ptr<Device> make_cuda_device(const CudaDriver& driver, int ordinal,
                                         CodeFormat preferred = CodeFormat::cubin);

}  // namespace randjit::detail
