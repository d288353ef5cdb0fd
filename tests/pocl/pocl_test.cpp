// The C-like emitter's cooperative kernels, built and run by PoCL: a compiler that is not ours,
// with its own way of cutting a kernel at barriers.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <fstream>
#include <regex>
#include <sstream>

#include "randjit/backends/detail/caching_device.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/draw.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/paths.hpp"
#include "support/random_program.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using detail::Program;
using detail::Queue;

void check(cl_int status, std::string_view log = {}) {
  if (status != CL_SUCCESS) detail::fail(ErrorKind::device, "OpenCL error {} {}", status, log);
}

/// What a prelude cannot do: address spaces, and the words that are C++.
std::string as_opencl(std::string source) {
  const std::pair<const char*, const char*> changes[] = {
      {"typedef .*\n", ""},
      {"__device__ __forceinline__ ", ""},
      {R"(extern "C" __global__)", "__kernel"},
      {R"((u\d+\* (?:p\d+|status)))", "__global $1"},
      {R"(\n(randjit_\w+\(.*\{))", "\n$1 declare_lanes;"},
      {R"(\(u64\*\)status)", "status"},
      {"static const", "__constant static"},
      {R"((\d|[a-f])ull\b)", "$1ul"}};
  for (const auto& [pattern, replacement] : changes) {
    source = std::regex_replace(source, std::regex(pattern), replacement);
  }
  std::ostringstream prelude;
  prelude << std::ifstream(test::source_path("tests/pocl/prelude.cl")).rdbuf();
  return prelude.str() + source;
}

class PoclKernel final : public detail::Executable {
 public:
  PoclKernel(cl_command_queue queue, cl_kernel kernel, Program program)
      : queue_(queue), kernel_(kernel), program_(std::move(program)) {}

  /// PoCL's units run in this process, so any address will do as shared virtual memory.
  void launch(const detail::Launch& launch) const override {
    cl_uint n = 0;
    for (const u64& word : launch.arguments) {
      const bool is_number = program_.parameters[n].kind == detail::Parameter::Kind::scalar;
      check(is_number ? clSetKernelArg(kernel_, n, sizeof word, &word)
                      : clSetKernelArgSVMPointer(kernel_, n, std::bit_cast<void*>(word)));
      ++n;
    }
    detail::CudaStatus status;
    const u64 first_message = 0;
    if (can_fail()) {
      check(clSetKernelArgSVMPointer(kernel_, n, &status));
      check(clSetKernelArg(kernel_, n + 1, sizeof first_message, &first_message));
    }
    const auto [x, y, z] = program_.cube_dim;
    const std::array<std::size_t, 3> cube{x, y, z};
    const std::array<std::size_t, 3> grid{x * launch.count.x, y * launch.count.y,
                                          z * launch.count.z};
    check(clEnqueueNDRangeKernel(queue_, kernel_, 3, nullptr, grid.data(), cube.data(), 0, nullptr,
                                 nullptr));
    check(clFinish(queue_));
    if (status.failure) throw detail::InvalidElement(program_.messages, status.failure);
  }

  bool can_fail() const override { return !program_.messages.empty(); }

 private:
  cl_command_queue queue_;
  cl_kernel kernel_;
  Program program_;
};

/// Nothing of OpenCL's is ever released.
class PoclDevice final : public detail::CachingDevice {
 public:
  explicit PoclDevice(cl_device_id device) : device_(device) {
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status);
    queue_ = clCreateCommandQueueWithProperties(context_, device, nullptr, &status);
    check(status);
  }

  const DeviceProperties& properties() const override { return host_.properties(); }
  Handle allocate(std::size_t bytes) override { return host_.empty(bytes); }
  void write(void* to, std::span<const std::byte> from, const Queue& queue) override {
    host_.device().write(to, from, queue);
  }
  void read(const void* from, std::span<std::byte> to, const Queue& queue) override {
    host_.device().read(from, to, queue);
  }
  void sync(const Queue& /*queue*/) override {}

 private:
  std::shared_ptr<const detail::Executable> compile(const Source& from) override {
    const std::string source = as_opencl(emit_cuda(from.program()));
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context_, 1, &text, nullptr, &status);
    check(status);
    status = clBuildProgram(program, 1, &device_, "-w", nullptr, nullptr);
    std::string log(1 << 16, 0);
    clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr);
    check(status, log.c_str());
    cl_kernel kernel = clCreateKernel(program, from.program().name.c_str(), &status);
    check(status);
    return std::make_shared<PoclKernel>(queue_, kernel, from.program());
  }

  Client host_ = open_device("reference");
  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
};

class Pocl : public testing::Test {
 protected:
  void SetUp() override {
    setenv("POCL_CACHE_DIR", test::binary_path("test-cache/pocl").c_str(), 1);
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    clGetPlatformIDs(platforms.size(), platforms.data(), &count);
    for (cl_platform_id platform : std::span(platforms).first(count)) {
      std::array<char, 256> name{};
      check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
      if (std::string_view(name.data()) != "Portable Computing Language") continue;
      cl_device_id device = nullptr;
      check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
      client_.emplace(std::make_shared<PoclDevice>(device));
    }
    if (!client_) GTEST_SKIP() << "PoCL is not installed";
  }

  std::optional<Client> client_;
};

TEST_F(Pocl, TalliesAndSumsDraws) {
  const Kernel kernel{"tally", [](Unit unit, KeyArg key, Out<u32> counts, Out<f32> sums) {
                        const Value at = unit.absolute_pos();
                        const Value own = unit.unit_pos();
                        SharedMemory bins(DType::u32, 64);
                        bins.atomic_add(draw(family("poisson"), key, at, DType::u32, {4.0}), 1);
                        sums.store(at, plane_sum(draw(family("normal"), key, at, DType::f32)));
                        sync_cube();
                        when(own < 64, [&] { counts.atomic_add(own, bins.load(own)); });
                      }};
  const auto on = [&](const Client& client) {
    std::pair results{std::vector<u32>(64), std::vector<f32>(2560)};
    kernel.launch(client, {10}, {256}, KeyWords{{1, 2, 3, 4}}, TensorRef::of(results.first),
                  TensorRef::of(results.second));
    return results;
  };
  EXPECT_EQ(on(*client_), on(open_device("reference")));
}

TEST_F(Pocl, GivesTheInterpretersBitsForRandomPrograms) {
  const u64 first = test::setting("RANDJIT_TEST_SEED", 0);
  for (u64 seed = first; seed < first + test::setting("RANDJIT_TEST_PROGRAMS", 6); ++seed) {
    const std::string difference =
        first_difference(*client_, random_program(seed, test::Teamwork::cubes));
    ASSERT_TRUE(difference.empty()) << "seed " << seed << ": " << difference;
  }
}

}  // namespace
}  // namespace randjit
