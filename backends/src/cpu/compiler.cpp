#include "compiler.hpp"

#include <randjit_llvm.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/detail/spare_memory.hpp"

namespace randjit::detail {
namespace {

/// LLVM is built without exceptions, so it is called only with memory to spare.
constexpr std::size_t least_spare = std::size_t{4} << 20;
constexpr std::size_t spare_per_byte_of_module = 256;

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

/// A 16-bit float travels in the low bits of a float's register.
template <DType To, DType From>
float convert_in_register(float value) {
  const u64 bits = truncate_to(From, std::bit_cast<u32>(value));
  return std::bit_cast<float>(static_cast<u32>(convert(To, From, bits)));
}

template <class Function>
RandjitLlvmImport provide(const char* name, Function* function) {
  return {name, reinterpret_cast<void*>(function)};
}

/// All that a kernel may call. Most stand in for instructions that older processors lack.
auto imports() {
  return std::array{
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal.
      provide(move_lines_symbol.data(), move_lines),
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): so does this.
      provide(mix_blocks_symbol.data(), mix_blocks),
      provide("memcpy", std::memcpy),
      provide("memmove", std::memmove),
      provide("memset", std::memset),
      provide("fma", ::fma),
      provide("fmaf", ::fmaf),
      provide("floor", ::floor),
      provide("floorf", ::floorf),
      provide("trunc", ::trunc),
      provide("truncf", ::truncf),
      provide("nearbyint", ::nearbyint),
      provide("nearbyintf", ::nearbyintf),
      provide("rint", ::rint),
      provide("rintf", ::rintf),
      provide("roundeven", ::roundeven),
      provide("roundevenf", ::roundevenf),
      provide("__extendhfsf2", convert_in_register<DType::f32, DType::f16>),
      provide("__truncsfhf2", convert_in_register<DType::f16, DType::f32>),
      provide("__truncsfbf2", convert_in_register<DType::bf16, DType::f32>),
  };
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
  const auto provided = imports();
  void* address = nullptr;
  std::string reason;
  code_.reset(randjit_llvm_load(object.data(), object.size(), provided.data(), provided.size(),
                                symbol.c_str(), &address, into(reason)));
  if (!code_) fail_in_llvm("load kernel " + symbol, reason);
  entry_ = reinterpret_cast<CpuEntry>(address);
}

void LoadedCode::Unload::operator()(RandjitLlvmCode* code) const {
  const ForkBarrier barrier;
  // Unloading allocates, and a few lost pages are better than an abort.
  if (SpareMemory::exists(least_spare)) randjit_llvm_unload(code);
}

CpuTarget cpu_target(std::string_view processor) { return CpuCompiler(processor).target(); }

std::string cpu_assembly(const Program& program, std::string_view processor) {
  const CpuCompiler compiler(processor);
  return compiler.assembly(emit_llvm(program, compiler.target()));
}

}  // namespace randjit::detail
