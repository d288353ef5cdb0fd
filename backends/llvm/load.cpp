#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <atomic>

#include "internal.hpp"

namespace orc = llvm::orc;

namespace randjit::shim {
namespace {

/// What the linker reported on this thread. It links in place, on the thread that looks up.
thread_local std::string link_errors;

void check(llvm::Error error) {
  if (error) throw std::runtime_error(link_errors + llvm::toString(std::move(error)));
}

template <class T>
T check(llvm::Expected<T> result) {
  if (!result) check(result.takeError());
  return std::move(*result);
}

struct Linker {
  orc::ExecutionSession session{check(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer{session};
  std::atomic<std::uint64_t> loaded = 0;

  Linker() {
    session.setErrorReporter(
        [](llvm::Error error) { link_errors += llvm::toString(std::move(error)) + "; "; });
  }
};

Linker& linker() {
  static Linker instance;
  return instance;
}

}  // namespace
}  // namespace randjit::shim

using namespace randjit::shim;

/// Each kernel has a library of its own, so names never clash and it can be unloaded alone.
struct RandjitLlvmCode {
  orc::JITDylib& library = linker().session.createBareJITDylib(std::to_string(linker().loaded++));

  ~RandjitLlvmCode() {
    llvm::consumeError(linker().session.removeJITDylib(library));
    linker().session.getSymbolStringPool()->clearDeadEntries();
  }
};

RandjitLlvmCode* randjit_llvm_load(const char* object, size_t size,
                                   const RandjitLlvmImport* imports, size_t import_count,
                                   const char* symbol, void** address, RandjitLlvmSink sink) {
  std::unique_ptr<RandjitLlvmCode> code;
  const bool loaded = guarded(sink, [&] {
    link_errors.clear();
    code = std::make_unique<RandjitLlvmCode>();
    orc::ExecutionSession& session = linker().session;
    orc::SymbolMap symbols;
    for (const RandjitLlvmImport& import : llvm::ArrayRef(imports, import_count)) {
      symbols[session.intern(import.name)] = {orc::ExecutorAddr::fromPtr(import.address),
                                              llvm::JITSymbolFlags::Exported};
    }
    check(code->library.define(orc::absoluteSymbols(std::move(symbols))));
    check(linker().layer.add(code->library, llvm::MemoryBuffer::getMemBufferCopy({object, size})));
    *address = check(session.lookup({&code->library}, symbol)).getAddress().toPtr<void*>();
  });
  return loaded ? code.release() : nullptr;
}

void randjit_llvm_unload(RandjitLlvmCode* code) { delete code; }
