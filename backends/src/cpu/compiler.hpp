#pragma once

#include <memory>

#include "randjit/codegen/detail/llvm.hpp"

struct RandjitLlvmCode;

namespace randjit::detail {

/// LLVM, set up for one processor.
class CpuCompiler {
 public:
  /// Rejects an unknown name. An empty one means the host.
  explicit CpuCompiler(std::string_view processor);

  const CpuTarget& target() const { return target_; }
  /// LLVM's name for the processor, even if it is the host.
  const std::string& name() const { return name_; }
  /// Differs whenever the output for one module might.
  const std::string& identity() const { return identity_; }

  /// Throws an `unavailable` Error if the host cannot run this compiler's code.
  void require_runnable() const;

  std::string object(const std::string& module) const { return compile(module, false); }
  std::string assembly(const std::string& module) const { return compile(module, true); }

 private:
  std::string compile(const std::string& module, bool as_assembly) const;

  std::string processor_;
  std::string name_;
  std::string identity_;
  CpuTarget target_;
};

/// An object file in executable memory, for as long as this lives.
class LoadedCode {
 public:
  LoadedCode(const std::string& object, const std::string& symbol);

  CpuEntry entry() const { return entry_; }

 private:
  struct Unload {
    void operator()(RandjitLlvmCode* code) const;
  };

  CpuEntry entry_ = nullptr;
  std::unique_ptr<RandjitLlvmCode, Unload> code_;
};

}  // namespace randjit::detail
