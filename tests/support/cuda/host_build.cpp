#include "support/cuda/host_build.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "randjit/backends/detail/caching_device.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/detail/fail.hpp"
#include "support/paths.hpp"
#include "support/spawn.hpp"

namespace randjit::test {
namespace {

using detail::Queue;

void run_compiler(const std::string& source, const std::string& library) {
  if (!program_succeeds(
          {RANDJIT_CXX_COMPILER, "-std=c++20", "-w", "-shared", "-fPIC", "-ffp-contract=off",
           "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", "-include",
           source_path("tests/support/cuda/host_prelude.inc"), source, "-o", library})) {
    detail::fail(ErrorKind::device, "{} could not build {}", RANDJIT_CXX_COMPILER, source);
  }
}

class HostKernel final : public detail::Executable {
 public:
  explicit HostKernel(const detail::Program& program) : messages_(program.messages) {
    const std::string stem =
        binary_path(fmt::format("kernel-{}-{}", getpid(), detail::unique_id()));
    const CubeDim dim = program.cube_dim;
    std::ofstream(stem + ".cpp")
        << detail::emit_cuda(program)
        << fmt::format(
               "extern \"C\" void launch(const u64* words, u32 x, u32 y, u32 z) {{\n"
               "  run_grid({}, words, {{x, y, z}}, {{{}, {}, {}}}, {});\n}}\n",
               program.name, dim.x, dim.y, dim.z, cooperates(program));
    run_compiler(stem + ".cpp", stem + ".so");
    void* library = dlopen((stem + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) detail::fail(ErrorKind::device, "{}", dlerror());
    launch_ = reinterpret_cast<decltype(launch_)>(dlsym(library, "launch"));
    std::filesystem::remove(stem + ".cpp");
    std::filesystem::remove(stem + ".so");
  }

  void launch(const detail::Launch& launch) const override {
    detail::CudaStatus status;
    std::vector<u64> words(launch.arguments.begin(), launch.arguments.end());
    words.insert(words.end(), {std::bit_cast<u64>(&status), 0});
    launch_(words.data(), launch.count.x, launch.count.y, launch.count.z);
    if (status.failure) throw detail::InvalidElement(messages_, status.failure);
  }
  bool can_fail() const override { return !messages_.empty(); }

 private:
  std::vector<std::string> messages_;
  void (*launch_)(const u64*, u32, u32, u32) = nullptr;
};

/// Has the reference device's memory and a small GPU's geometry.
class HostBuildDevice final : public detail::CachingDevice {
 public:
  const DeviceProperties& properties() const override { return properties_; }
  Handle allocate(std::size_t bytes) override { return host_.empty(bytes); }
  void write(void* to, std::span<const std::byte> from, const Queue& queue) override {
    host_.device().write(to, from, queue);
  }
  void read(const void* from, std::span<std::byte> to, const Queue& queue) override {
    host_.device().read(from, to, queue);
  }
  void sync(const Queue& /*queue*/) override {}

 private:
  std::shared_ptr<const detail::Executable> compile(const Source& source) override {
    return std::make_shared<HostKernel>(source.program());
  }

  Client host_ = open_device("reference");
  DeviceProperties properties_{.name = "cuda-source",
                               .description = "CUDA source built for the host",
                               .place = Place::host(),
                               .is_gpu = true,
                               .max_cube_count = {0x7FFFFFFF, 65535, 65535},
                               .resident_units = 512};
};

}  // namespace

Client open_host_build() {
  static const auto device = std::make_shared<HostBuildDevice>();
  return Client(device);
}

}  // namespace randjit::test
