// The CUDA backend's row in the table.

#include <charconv>
#include <sstream>

#include "../backends.hpp"
#include "../in_child.hpp"
#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::detail {
namespace {

std::shared_ptr<Device> make_gpu(std::string_view digits) {
  u16 ordinal = 0;
  std::from_chars(digits.begin(), digits.end(), ordinal);
  if (digits != std::to_string(ordinal)) {
    reject("device is {}; a GPU is cuda or cuda:N, with N from 0 to 65535",
           detail::quoted(fmt::format("cuda:{}", digits)));
  }
  return make_cuda_device(CudaDriver::system(), ordinal);
}

std::vector<DeviceStatus> list_gpus() {
  try {
    std::vector<DeviceStatus> gpus;
    for (int n = 0; n < std::max(CudaDriver::system().device_count(), 1); ++n) {
      gpus.push_back(status_of(fmt::format("cuda:{}", n)));
    }
    return gpus;
  } catch (const Error& error) {
    return {{"cuda", false, error.what()}};
  }
}

/// Once a process has started the driver, no child that it forks can use CUDA.
std::vector<DeviceStatus> list_gpus_in_child() {
  std::istringstream answer(in_child([] {
    std::string text;
    for (const DeviceStatus& gpu : list_gpus()) {
      text += fmt::format("{} {:d}:{}", gpu.name, gpu.available, gpu.description) + '\0';
    }
    return text;
  }));
  std::vector<DeviceStatus> gpus;
  for (DeviceStatus gpu; answer >> gpu.name >> gpu.available;) {
    std::getline(answer.ignore(), gpu.description, '\0');
    gpus.push_back(gpu);
  }
  return gpus;
}

std::vector<DeviceStatus> list(std::string_view name) {
  try {
    return CudaDriver::system_has_started() ? list_gpus() : list_gpus_in_child();
  } catch (const Error& error) {
    return {{std::string(name), false, error.what()}};
  }
}

std::string source(const Program& program, std::string_view /*arch*/) { return emit_cuda(program); }

std::string ptx(const Program& program, std::string_view arch) {
  return compile_to_ptx(emit_cuda(program), arch.empty() ? "sm_90" : arch);
}

}  // namespace

Backend cuda_backend() {
  constexpr int dlpack_cuda = 2;
  constexpr int dlpack_managed = 13;
  // The limits that NVIDIA's GPUs share. How many units one holds changes launches, not code.
  const DeviceProperties typical{.name = "cuda",
                                 .description = {},
                                 .place = Place::cuda(0),
                                 .is_gpu = true,
                                 .max_cube_count = {max_bits(DType::i32), 65535, 65535},
                                 .resident_units = 132 * 2048};
  return {"cuda",
          "N",
          "0",
          make_gpu,
          list,
          Place::Kind::cuda,
          {dlpack_cuda, dlpack_managed},
          typical,
          {{"cuda", source}, {"ptx", ptx}}};
}

}  // namespace randjit::detail
