#pragma once

#include <llvm/ADT/StringRef.h>

#include <stdexcept>
#include <string>

#include "randjit_llvm.h"

namespace llvm {
class Target;
}

namespace randjit::shim {

struct Processor {
  const llvm::Target* target = nullptr;
  std::string triple;
  std::string name;
  std::string features;
};

/// Throws if `name` is unknown.
Processor find_processor(llvm::StringRef name);

/// Registers the targets, and turns LLVM's fatal errors into exceptions.
void initialise();

inline void write(RandjitLlvmSink sink, llvm::StringRef bytes) {
  sink.write(sink.context, bytes.data(), bytes.size());
}

/// Runs `action`, and reports what it throws to `sink`.
template <class Action>
bool guarded(RandjitLlvmSink sink, const Action& action) {
  try {
    initialise();
    action();
    return true;
  } catch (const std::exception& error) {
    write(sink, error.what());
    return false;
  }
}

}  // namespace randjit::shim
