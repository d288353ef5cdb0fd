#include "flags.hpp"
#include "output.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/codegen/detail/header.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/element.hpp"

namespace randjit::cli {
namespace {

using detail::Program;

/// Every host device runs the same IR.
Program for_cpu(const RequestedTensor& tensor) {
  return tensor.trace(open_device("reference").properties());
}

/// The limits that NVIDIA's GPUs share. How many units one holds changes launches, not code.
Program for_gpu(const RequestedTensor& tensor) {
  return tensor.trace({.name = "cuda",
                       .description = {},
                       .place = Place::cuda(0),
                       .plane_size = 32,
                       .max_cube_count = {max_bits(DType::i32), 65535, 65535},
                       .resident_units = 132 * 2048});
}

std::string code_for(const RequestedTensor& tensor, std::string_view target, const Flag& arch) {
  if (target == "header") {
    const detail::ElementProgram element = tensor.trace_element();
    return emit_header(element.program, element.params);
  }
  if (target == "cuda") return emit_cuda(for_gpu(tensor));
  if (target == "ptx")
    return detail::compile_to_ptx(emit_cuda(for_gpu(tensor)), arch.value_or("sm_90"));
  const std::string processor = arch.value_or("");
  if (target == "llvm") return emit_llvm(for_cpu(tensor), detail::cpu_target(processor));
  if (target == "asm") return cpu_assembly(for_cpu(tensor), processor);
  if (processor.starts_with("sm_")) return to_string(for_gpu(tensor));
  if (arch) detail::cpu_target(processor);  // Rejects an unknown name.
  return to_string(for_cpu(tensor));
}

}  // namespace

void emit(const EmitFlags& flags) {
  constexpr auto targets =
      std::to_array<std::string_view>({"ir", "llvm", "asm", "cuda", "ptx", "header"});
  const std::string_view target = targets[detail::find_name("target", flags.target, targets)];
  Request request = load_request(flags.request);
  // A kernel serves every shape, so none need be given.
  const Dims any_shape = request.foreign ? Dims{2} : Dims{1024};
  if (!request.shape) request.shape = request.global_shape.value_or(any_shape);
  print(code_for(RequestedTensor(request), target, flags.arch));
}

}  // namespace randjit::cli
