#include "compiler.hpp"

#include <randjit_llvm.h>

#include "executable_memory.hpp"
#include "imports.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/detail/spare_memory.hpp"

namespace randjit::detail {
namespace {

/// LLVM is built without exceptions, so it is called only with memory to spare.
constexpr std::size_t least_spare = std::size_t{4} << 20;
constexpr std::size_t spare_per_byte_of_module = 64;  // It uses about 15.

/// Memory can still run out during a call, and LLVM has many ways to say so.
[[noreturn]] void fail_in_llvm(std::string_view action, const std::string& reason) {
  const bool is_memory = reason == std::bad_alloc().what() || !SpareMemory::exists(least_spare);
  fail(is_memory ? ErrorKind::out_of_memory : ErrorKind::device, "LLVM could not {}: {}", action,
       is_memory ? "the host is out of memory" : reason);
}

RandjitLlvmSink into(std::string& text) {
  return {&text, [](void* context, const char* bytes, std::size_t size) {
            static_cast<std::string*>(context)->assign(bytes, size);
          }};
}

CpuTarget target_of(const RandjitLlvmProcessor& processor) {
  using enum CpuTarget::Family;
  using enum CpuTarget::Aes;
  if (processor.is_aarch64) return {aarch64, 4, 32, processor.has_aes ? arm : none};
  CpuTarget target{x86_64, processor.has_avx2 ? 8 : 4, 16, processor.has_aes ? x86 : none};
  if (processor.has_avx512) {
    target.lanes = 16;
    target.vector_registers = 32;
  }
  // AVX-512 gathers the halves of products in one step, which is quicker still.
  target.multiplies_words_quickly = processor.multiplies_words_quickly && !processor.has_avx512;
  if (processor.has_vaes) target.aes_lanes = target.lanes;
  return target;
}

}  // namespace

CpuCompiler::CpuCompiler(std::string_view processor) : processor_(processor) {
  const SpareMemory spare(least_spare, "start LLVM");
  RandjitLlvmProcessor description{};
  if (!randjit_llvm_describe(processor_.c_str(), &description, into(identity_))) {
    reject(
        "cannot compile for processor {}: {}; use LLVM's name for a 64-bit one, such as "
        "x86-64-v2, x86-64-v3, x86-64-v4, znver3, skylake or neoverse-v2",
        quoted(processor), identity_);
  }
  name_ = description.name;
  target_ = target_of(description);
}

void CpuCompiler::require_runnable() const {
  const SpareMemory spare(least_spare, "start LLVM");
  std::string reason;
  if (!randjit_llvm_runs_here(processor_.c_str(), into(reason))) {
    fail(ErrorKind::unavailable, "this machine cannot run code for {}: {}", name_, reason);
  }
  require_executable_memory();
}

std::string CpuCompiler::compile(const std::string& module, bool as_assembly) const {
  const SpareMemory spare((2 * least_spare) + (spare_per_byte_of_module * module.size()),
                          "compile a kernel");
  const DefaultFloatEnv float_env;
  std::string output;
  if (!randjit_llvm_compile(module.c_str(), processor_.c_str(), as_assembly, into(output))) {
    fail_in_llvm("compile a kernel for " + name_, output);
  }
  return output;
}

LoadedCode::LoadedCode(const std::string& object, const std::string& symbol) {
  const SpareMemory spare(least_spare + (4 * object.size()), "load a kernel");
  const auto provided = kernel_imports();
  void* address = nullptr;
  std::string reason;
  code_.reset(randjit_llvm_load(object.data(), object.size(), provided.data(), provided.size(),
                                symbol.c_str(), &address, into(reason)));
  if (!code_) {
    // A host may lock itself down after it has opened the device.
    require_executable_memory();
    fail_in_llvm("load kernel " + symbol, reason);
  }
  entry_ = reinterpret_cast<CpuEntry>(address);
}

void LoadedCode::Unload::operator()(RandjitLlvmCode* code) const {
  const ForkBarrier barrier;
  // Unloading allocates, and a few lost pages are better than an abort.
  if (SpareMemory::exists(least_spare)) randjit_llvm_unload(code);
}

CpuTarget cpu_target(std::string_view processor) { return CpuCompiler(processor).target(); }

std::string cpu_object(const Program& program, std::string_view processor) {
  const CpuCompiler compiler(processor);
  return compiler.object(emit_llvm(program, compiler.target()).text);
}

std::string cpu_assembly(const Program& program, std::string_view processor) {
  const CpuCompiler compiler(processor);
  return compiler.assembly(emit_llvm(program, compiler.target()).text);
}

}  // namespace randjit::detail
