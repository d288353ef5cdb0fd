#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/TargetParser/Host.h>

#include <llvm/MC/MCInstrInfo.h>
#include <cmath>
#include <cstdio>

#include "internal.hpp"

namespace randjit::shim {
namespace {

Processor generic_processor(const std::string& triple) {
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw std::runtime_error(error);
  return {target, triple, "generic", ""};
}

std::unique_ptr<llvm::MCSubtargetInfo> subtarget(const Processor& processor) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(processor.target->createMCSubtargetInfo(
      processor.triple, processor.name, processor.features));
}

bool has_feature(const llvm::MCSubtargetInfo& info, llvm::StringRef name) {
  return llvm::any_of(info.getAllProcessorFeatures(), [&](const llvm::SubtargetFeatureKV& feature) {
    return name == feature.Key && info.hasFeature(feature.Value);
  });
}

/// Cycles between the starts of independent ones. Infinite if LLVM has no model of the processor.
double cycles_for(const Processor& processor, const llvm::MCSubtargetInfo& info,
                  llvm::StringRef opcode) {
  const std::unique_ptr<llvm::MCInstrInfo> instructions(processor.target->createMCInstrInfo());
  const llvm::MCSchedModel& model = info.getSchedModel();
  for (unsigned n = 0; model.hasInstrSchedModel() && n < instructions->getNumOpcodes(); ++n) {
    if (instructions->getName(n) != opcode) continue;
    const auto* timing = model.getSchedClassDesc(instructions->get(n).getSchedClass());
    return llvm::MCSchedModel::getReciprocalThroughput(info, *timing);
  }
  return HUGE_VAL;
}

/// Asked once, since cpuid is slow in a virtual machine.
const llvm::StringMap<bool>& host_features() {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features;
}

Processor detect_host() {
  Processor host = generic_processor(llvm::sys::getProcessTriple());
  host.name = llvm::sys::getHostCPUName();
  std::vector<std::string> features;
  for (const auto& [name, present] : host_features()) {
    features.push_back((present ? "+" : "-") + name.str());
  }
  // Removals come last, so that no implied feature outlives one that the host lacks.
  llvm::sort(features);
  host.features = llvm::join(features, ",");
  return host;
}

void require_runnable(const Processor& processor) {
  const auto info = subtarget(processor);
  const llvm::Triple& triple = info->getTargetTriple();
  if (triple.getArch() != llvm::Triple(llvm::sys::getProcessTriple()).getArch()) {
    throw std::runtime_error("it is an " + triple.getArchName().str() + " processor");
  }
  std::vector<std::string> missing;
  if (triple.isX86()) {
    for (const auto& [name, present] : host_features()) {
      if (!present && has_feature(*info, name)) missing.push_back(name.str());
    }
  } else if (processor.name != "generic" && processor.name != find_processor("").name) {
    // LLVM detects too few AArch64 features to vouch for any other processor.
    throw std::runtime_error("on AArch64 only 'generic' and the host's own name are known to run");
  }
  llvm::sort(missing);
  if (!missing.empty()) throw std::runtime_error("the host lacks " + llvm::join(missing, ", "));
}

}  // namespace

void initialise() {
  [[maybe_unused]] static const bool done = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    llvm::install_fatal_error_handler(
        [](void*, const char* reason, bool) { throw std::runtime_error(reason); });
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
    return true;
  }();
}

Processor find_processor(llvm::StringRef name) {
  if (name.empty()) {
    static const Processor host = detect_host();
    return host;
  }
  const std::array<std::string, 3> triples{llvm::sys::getProcessTriple(),
                                           "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"};
  for (const std::string& triple : triples) {
    Processor processor = generic_processor(triple);
    if (!subtarget(processor)->isCPUStringValid(name)) continue;
    processor.name = name;
    const auto info = subtarget(processor);
    if (info->getTargetTriple().isX86() && !has_feature(*info, "64bit")) {
      throw std::runtime_error("it is a 32-bit processor");
    }
    return processor;
  }
  throw std::runtime_error("LLVM knows no such processor");
}

}  // namespace randjit::shim

using namespace randjit::shim;

bool randjit_llvm_describe(const char* processor, RandjitLlvmProcessor* description,
                           RandjitLlvmSink sink) {
  return guarded(sink, [&] {
    const Processor found = find_processor(processor);
    const auto info = subtarget(found);
    std::snprintf(description->name, sizeof description->name, "%s", found.name.c_str());
    description->is_aarch64 = info->getTargetTriple().isAArch64();
    description->has_avx2 = has_feature(*info, "avx2");
    description->has_avx512 = has_feature(*info, "avx512f") && has_feature(*info, "evex512");
    description->has_aes = has_feature(*info, "aes");
    description->has_vaes = has_feature(*info, "vaes");
    description->multiplies_words_quickly =
        description->has_avx2 && cycles_for(found, *info, "VPMULLDYrr") <= 0.5;
    write(sink, "randjit " RANDJIT_VERSION " LLVM " LLVM_VERSION_STRING " " + found.triple + " " +
                    found.name + " " + found.features);
  });
}

bool randjit_llvm_runs_here(const char* processor, RandjitLlvmSink sink) {
  return guarded(sink, [&] {
    if (*processor != '\0') require_runnable(find_processor(processor));
  });
}
