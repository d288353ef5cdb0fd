// The CPU device: compiles programs, and keeps their code on disk.

#include <fmt/format.h>

#include <cstring>

#include "../backends.hpp"
#include "../build_id.hpp"
#include "../host_device.hpp"
#include "compiler.hpp"
#include "deferred.hpp"
#include "kernel.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/detail/disk_cache.hpp"

namespace randjit::detail {
namespace {

/// Makes and opens what the disk keeps of a kernel: its `Summary`, its messages, each ending in a
/// zero byte, and its object file. The target need not be the compiler's own.
struct Toolchain {
  CpuCompiler compiler;
  CpuTarget target;

  std::string identity(std::string_view digest) const {
    return fmt::format("{} {} {} {} {} {}", compiler.identity(), static_cast<int>(target.family),
                       target.lanes, target.vector_registers, target.multiplies_words_quickly,
                       digest);
  }

  std::string build(const Program& program) const {
    const CpuModule module = emit_llvm(program, target);
    Summary summary{
        {}, program.cube_dim, estimate_unit_cost(program), module.cube, program.messages.size()};
    program.name.copy(summary.name.data(), summary.name.size() - 1);
    std::string built(reinterpret_cast<const char*>(&summary), sizeof summary);
    for (const std::string& message : program.messages) built.append(message.c_str()).push_back(0);
    return built + compiler.object(module.text);
  }

  std::shared_ptr<const Executable> open(const std::string& built) const {
    Summary summary{};
    std::memcpy(&summary, built.data(), sizeof summary);
    std::vector<std::string> messages;
    std::size_t at = sizeof summary;
    while (messages.size() < summary.message_count)
      at += messages.emplace_back(&built[at]).size() + 1;
    return load_kernel(summary, target, std::move(messages), built.substr(at));
  }

  std::shared_ptr<const Executable> compile(std::string_view identity,
                                            FunctionRef<const Program&()> program) const {
    return open(cached_on_disk({build_id(), identity}, [&] { return build(program()); }));
  }
};

class CpuDevice final : public HostDevice {
 public:
  CpuDevice(std::string name, const CpuCompiler& compiler, const CpuTarget& target)
      : HostDevice(std::move(name),
                   fmt::format("{}, {}-bit vectors", compiler.name(), target.lanes * 32)),
        toolchain_(std::make_shared<const Toolchain>(Toolchain{compiler, target})) {}

 private:
  std::string recall_digest(std::string_view key, FunctionRef<std::string()> work_out) override {
    return cached_on_disk({build_id(), key}, work_out);
  }

  std::shared_ptr<const Executable> compile(const Source& source) override {
    const std::string identity = toolchain_->identity(source.digest);
    if (!source.at_once || !defers_compiles()) return toolchain_->compile(identity, source.program);
    if (const auto built = find_on_disk({build_id(), identity})) return toolchain_->open(*built);
    return deferred(source.program(), [toolchain = toolchain_, identity](const Program& program) {
      return toolchain->compile(identity,
                                [ready = &program]() -> const Program& { return *ready; });
    });
  }

  std::shared_ptr<const Toolchain> toolchain_;
};

}  // namespace

std::shared_ptr<Device> make_cpu_device(std::string_view processor) {
  const CpuCompiler compiler(processor);
  compiler.require_runnable();
  return std::make_shared<CpuDevice>(processor.empty() ? "cpu" : fmt::format("cpu:{}", processor),
                                     compiler, compiler.target());
}

std::shared_ptr<Device> make_cpu_device_for(const CpuTarget& target) {
  return std::make_shared<CpuDevice>("cpu", CpuCompiler(""), target);
}

}  // namespace randjit::detail
