#include <xxhash.h>

#include <algorithm>
#include <map>

#include "context.hpp"
#include "memory.hpp"
#include "randjit/backends/detail/caching_device.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "status.hpp"

namespace randjit::detail {
namespace {

/// What a device shares with its kernels, which may outlive it.
struct Gpu {
  Gpu(const CudaDriver& driver, int ordinal)
      : context(driver, ordinal), name(fmt::format("cuda:{}", ordinal)) {}

  /// The context must be current.
  bool is_capturing(void* stream) const {
    context.require_own(stream);
    int capturing = 0;
    context.driver().stream_is_capturing(stream, &capturing);
    return capturing != 0;
  }

  PrimaryContext context;
  std::string name;
  StatusWord status;
  GpuMemory memory{context};
};

class CudaKernel final : public Executable {
 public:
  CudaKernel(std::shared_ptr<Gpu> gpu, void* kernel, const Program& program)
      : gpu_(std::move(gpu)), kernel_(kernel), dim_(program.cube_dim) {
    if (!program.messages.empty()) {
      status_arguments_ = gpu_->status.arguments_for(gpu_->context, program.messages);
    }
    for (std::size_t n = 0; n < program.parameters.size(); ++n) {
      if (program.parameters[n].kind != Parameter::Kind::scalar) buffers_.push_back(n);
    }
  }

  void launch(const Launch& launch) const override {
    std::array<const void*, max_parameters + 2> words;
    std::size_t used = 0;
    for (const u64& word : launch.arguments) words[used++] = &word;
    for (const u64& word : status_arguments_) words[used++] = &word;
    const CurrentContext current(gpu_->context);
    void* stream = launch.queue.stream;
    gpu_->context.require_own(stream);
    if (gpu_->status.is_set()) report_failure(stream);
    const CubeCount& count = launch.count;
    gpu_->context.driver().launch_kernel(kernel_, count.x, count.y, count.z, dim_.x, dim_.y, dim_.z,
                                         0, stream, words.data(), nullptr);
    gpu_->memory.note_launch(launch.arguments, buffers_, stream);
  }

  bool can_fail() const override { return status_arguments_[0] != 0; }

 private:
  /// The launch that failed may still be running, and would then be reported twice.
  void report_failure(void* stream) const {
    if (!gpu_->is_capturing(stream)) {
      const RelaxedCapture relaxed(gpu_->context.driver());
      gpu_->context.driver().stream_synchronize(stream);
    }
    gpu_->status.report(gpu_->name);
  }

  std::shared_ptr<Gpu> gpu_;
  void* kernel_;
  CubeDim dim_;
  std::array<u64, 2> status_arguments_{};
  std::vector<std::size_t> buffers_;
};

u32 attribute(const PrimaryContext& context, cu::Attribute which) {
  int value = 0;
  context.driver().device_get_attribute(&value, which, context.device());
  return static_cast<u32>(value);
}

int arch_of(const PrimaryContext& context) {
  return static_cast<int>((10 * attribute(context, cu::Attribute::compute_capability_major)) +
                          attribute(context, cu::Attribute::compute_capability_minor));
}

std::string version_name(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

const Nvrtc& nvrtc_for(const PrimaryContext& context) {
  constexpr int oldest_arch_of_nvrtc_13 = 75;
  const int driver = context.driver().version();
  const int most_major = arch_of(context) < oldest_arch_of_nvrtc_13 ? 12 : driver / 1000;
  const Nvrtc& nvrtc = Nvrtc::find(std::min(most_major, Nvrtc::newest_major));
  if (nvrtc.version() / 1000 > driver / 1000) {
    fail(ErrorKind::unavailable,
         "NVRTC {} is too new for the NVIDIA driver, which supports CUDA {}; update the driver or "
         "install NVRTC {}",
         version_name(nvrtc.version()), version_name(driver), driver / 1000);
  }
  return nvrtc;
}

DeviceProperties properties_of(const PrimaryContext& context, int ordinal, const Nvrtc& nvrtc) {
  using enum cu::Attribute;
  const auto get = [&](cu::Attribute which) { return attribute(context, which); };
  std::array<char, 256> name{};
  context.driver().device_get_name(name.data(), name.size() - 1, context.device());
  return {.name = fmt::format("cuda:{}", ordinal),
          .description =
              fmt::format("{}, sm_{}, {} multiprocessors, CUDA driver {}, NVRTC {}", name.data(),
                          arch_of(context), get(multiprocessor_count),
                          version_name(context.driver().version()), version_name(nvrtc.version())),
          .place = Place::cuda(ordinal),
          .is_gpu = true,
          .max_units_per_cube = get(max_threads_per_block),
          .max_cube_dim = {get(max_block_dim_x), get(max_block_dim_y), get(max_block_dim_z)},
          .max_cube_count = {get(max_grid_dim_x), get(max_grid_dim_y), get(max_grid_dim_z)},
          .resident_units = u64{get(multiprocessor_count)} * get(max_threads_per_multiprocessor)};
}

void free_in_order(const PrimaryContext& context, void* memory, void* stream) noexcept {
  try {
    const CurrentContext current(context);
    const RelaxedCapture relaxed(context.driver());
    context.driver().mem_free_async(memory, stream);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // After a fault or a broken capture the memory is gone, and a deleter cannot throw.
  }
}

bool is_tegra(int arch) {
  return std::ranges::count(std::array{53, 62, 72, 87, 101, 110}, arch) != 0;
}

class CudaDevice final : public CachingDevice {
 public:
  CudaDevice(const CudaDriver& driver, int ordinal, CodeFormat preferred)
      : driver_(driver),
        gpu_(std::make_shared<Gpu>(driver, ordinal)),
        nvrtc_(nvrtc_for(gpu_->context)),
        target_(choose_target(arch_of(gpu_->context), nvrtc_.archs())),
        properties_(properties_of(gpu_->context, ordinal, nvrtc_)),
        has_pool_(attribute(gpu_->context, cu::Attribute::memory_pools_supported) != 0) {
    if (preferred == CodeFormat::ptx) target_.format = preferred;
  }

  const DeviceProperties& properties() const override { return properties_; }

  Handle allocate(std::size_t bytes) override {
    void* memory = allocated(bytes, [&](std::size_t size) { return gpu_->memory.allocate(size); });
    const auto free = [gpu = gpu_](void* block) { gpu->memory.release(block); };
    return {std::shared_ptr<void>(memory, free), bytes, properties_.place};
  }

  Handle scratch(std::size_t bytes, const Queue& queue) override {
    if (!has_pool_) return allocate(bytes);
    const CurrentContext current(gpu_->context);
    gpu_->context.require_own(queue.stream);
    const RelaxedCapture relaxed(driver_);
    void* memory = allocated(bytes, [&](std::size_t size) {
      void* block = nullptr;
      driver_.mem_alloc_async(&block, size, queue.stream);
      return block;
    });
    const auto free = [gpu = gpu_, stream = queue.stream](void* block) {
      free_in_order(gpu->context, block, stream);
    };
    return {std::shared_ptr<void>(memory, free), bytes, properties_.place};
  }

  // A copy from pinned memory reads its source late, so even a write must wait.
  void write(void* to, std::span<const std::byte> from, const Queue& queue) override {
    run_and_wait("write to device memory", queue,
                 [&] { driver_.copy_to_device(to, from.data(), from.size(), queue.stream); });
  }

  void read(const void* from, std::span<std::byte> to, const Queue& queue) override {
    run_and_wait("read device memory", queue,
                 [&] { driver_.copy_to_host(to.data(), from, to.size(), queue.stream); });
  }

  void sync(const Queue& queue) override {
    run_and_wait("wait", queue, [] {});
  }

  bool is_capturing(const Queue& queue) override {
    const CurrentContext current(gpu_->context);
    return gpu_->is_capturing(queue.stream);
  }

  /// They are handed out in turn, and there are more than can be in use at once.
  void* mailbox() override {
    constexpr std::size_t count = 4096;
    const ForkBarrier barrier;
    const std::lock_guard lock(loading_);
    if (mailboxes_.size() == 0) mailboxes_ = allocate(count * sizeof(u32));
    return static_cast<u32*>(mailboxes_.data()) + (mailboxes_used_++ % count);
  }

 private:
  void* allocated(std::size_t bytes, FunctionRef<void*(std::size_t)> ask) const {
    driver_.require_same_process();
    try {
      return ask(std::max<std::size_t>(bytes, 1));
    } catch (const Error& error) {
      fail(error.kind(), "cannot allocate {} bytes on {}: {}", bytes, properties_.name,
           error.what());
    }
  }

  void run_and_wait(std::string_view action, const Queue& queue, FunctionRef<void()> enqueue) {
    const CurrentContext current(gpu_->context);
    if (gpu_->is_capturing(queue.stream)) {
      reject("cannot {} while the stream is capturing a graph; do it before or after", action);
    }
    const RelaxedCapture relaxed(driver_);
    enqueue();
    driver_.stream_synchronize(queue.stream);
    gpu_->status.report(gpu_->name);
  }

  std::shared_ptr<const Executable> compile(const Source& from) override {
    driver_.require_same_process();
    const Program& program = from.program();
    const std::string source = emit_cuda(program);
    const std::string code = nvrtc_.compile(source, target_);
    const XXH128_hash_t hash = XXH3_128bits(source.data(), source.size());
    const std::lock_guard lock(loading_);
    void*& kernel = loaded_[{hash.high64, hash.low64}];
    if (kernel == nullptr) kernel = load(code, program.name);
    return std::make_shared<CudaKernel>(gpu_, kernel, program);
  }

  void* load(const std::string& code, const std::string& name) const {
    const CurrentContext current(gpu_->context);
    const RelaxedCapture relaxed(driver_);
    void* library = nullptr;
    void* kernel = nullptr;
    void* function = nullptr;
    driver_.library_load_data(&library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    driver_.library_get_kernel(&kernel, library, name.c_str());
    // Loading is lazy. This does it now, so that the first launch cannot stall.
    driver_.kernel_get_function(&function, kernel);
    return kernel;
  }

  const CudaDriver& driver_;
  std::shared_ptr<Gpu> gpu_;
  const Nvrtc& nvrtc_;
  CudaTarget target_;
  DeviceProperties properties_;
  bool has_pool_;
  std::mutex loading_;
  /// Code is never unloaded, since a captured graph may hold it, so it is never loaded twice.
  std::map<std::pair<u64, u64>, void*> loaded_;
  Handle mailboxes_;
  std::size_t mailboxes_used_ = 0;
};

}  // namespace

CudaTarget choose_target(int gpu, std::span<const int> known) {
  auto above = std::ranges::upper_bound(known, gpu);
  while (above != known.begin() && above[-1] != gpu && is_tegra(above[-1])) --above;
  if (above == known.begin()) {
    fail(ErrorKind::unavailable,
         "the GPU is sm_{}, and this NVRTC compiles only for sm_{} and later; NVRTC 12 goes back "
         "to sm_50",
         gpu, known.front());
  }
  const int arch = *std::prev(above);
  const bool cubin_runs = arch == gpu || (arch / 10 == gpu / 10 && !is_tegra(gpu));
  return {arch, cubin_runs ? CodeFormat::cubin : CodeFormat::ptx};
}

std::shared_ptr<Device> make_cuda_device(const CudaDriver& driver, int ordinal,
                                         CodeFormat preferred) {
  return std::make_shared<CudaDevice>(driver, ordinal, preferred);
}

}  // namespace randjit::detail
