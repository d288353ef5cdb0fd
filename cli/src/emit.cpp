#include "flags.hpp"
#include "output.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/detail/table.hpp"
#include "randjit/codegen/detail/header.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/element.hpp"

namespace randjit::cli {
namespace {

using detail::Backend;
using detail::backends;

std::vector<std::string_view> target_names() {
  std::vector<std::string_view> names{"ir"};
  for (const Backend& backend : backends()) {
    for (const detail::EmitTarget& target : backend.emit_targets) names.push_back(target.name);
  }
  names.emplace_back("header");
  return names;
}

std::string code_for(const Request& request, std::string_view target, const std::string& arch) {
  if (target == "header") {
    const detail::ElementProgram element = trace_element(request);
    return emit_header(element.program, element.params);
  }
  const RequestedTensor tensor(request);
  for (const Backend& backend : backends()) {
    for (const auto& [name, text] : backend.emit_targets) {
      if (name == target) return text(tensor.trace(backend.typical), arch);
    }
  }
  const bool is_gpu = arch.starts_with("sm_");
  if (!is_gpu && !arch.empty()) detail::cpu_target(arch);  // Rejects an unknown name.
  const auto suits = [&](const Backend& backend) { return backend.typical.is_gpu == is_gpu; };
  return to_string(tensor.trace(std::ranges::find_if(backends(), suits)->typical));
}

}  // namespace

void emit(const EmitFlags& flags) {
  const std::vector<std::string_view> targets = target_names();
  const std::string_view target = targets[detail::find_name("target", flags.target, targets)];
  Request request = load_request(flags.request);
  // A kernel serves every shape, so none need be given.
  const Dims any_shape = request.foreign ? Dims{2} : Dims{1024};
  if (!request.shape) request.shape = request.global_shape.value_or(any_shape);
  print(code_for(request, target, flags.arch.value_or("")));
}

}  // namespace randjit::cli
