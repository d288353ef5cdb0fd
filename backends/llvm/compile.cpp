#include <llvm-c/Target.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <mutex>

#include "internal.hpp"

namespace randjit::shim {
namespace {

/// Only the first compile for an architecture pays for its code generator.
void register_code_generator(const llvm::Triple& triple) {
  static std::once_flag x86;
  static std::once_flag aarch64;
  if (triple.isX86()) {
    std::call_once(x86, [] { LLVMInitializeX86Target(), LLVMInitializeX86AsmPrinter(); });
  } else {
    std::call_once(aarch64,
                   [] { LLVMInitializeAArch64Target(), LLVMInitializeAArch64AsmPrinter(); });
  }
}

/// The emitter interleaves its chains on purpose, and LLVM's schedulers and sinking would pull them
/// apart again. These options belong to this private copy of LLVM alone.
void keep_emitted_order() {
  static std::once_flag once;
  std::call_once(once, [] {
    constexpr std::array arguments{"randjit",          "-enable-misched=false",
                                   "-disable-post-ra", "-disable-machine-sink",
                                   "-disable-lsr",     "-disable-constant-hoisting"};
    llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());
  });
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Processor& processor) {
  keep_emitted_order();
  register_code_generator(llvm::Triple(processor.triple));
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(processor.target->createTargetMachine(
      processor.triple, processor.name, processor.features, options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

/// Without a handler, LLVM prints an error and exits.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

std::unique_ptr<llvm::Module> parse(llvm::StringRef text, llvm::LLVMContext& context,
                                    const llvm::TargetMachine& machine) {
  auto module = std::make_unique<llvm::Module>("randjit", context);
  module->setTargetTriple(machine.getTargetTriple().str());
  module->setDataLayout(machine.createDataLayout());
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::SMDiagnostic diagnostic;
  if (llvm::parseAssemblyInto({text, "kernel"}, module.get(), nullptr, diagnostic)) {
    diagnostic.print(nullptr, stream, false);
    throw std::runtime_error(message);
  }
  if (llvm::verifyModule(*module, &stream)) throw std::runtime_error(message);
  return module;
}

void promote_variables(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> slots;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (slot != nullptr && llvm::isAllocaPromotable(slot)) slots.push_back(slot);
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(slots, dominators);
}

/// Members are in the order of their dependence.
struct Compilation {
  std::string errors;
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream{output};
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
  llvm::legacy::PassManager passes;
};

void compile(llvm::StringRef text, const Processor& processor, llvm::CodeGenFileType kind,
             RandjitLlvmSink sink) {
  auto job = std::make_unique<Compilation>();
  job->context.setDiagnosticHandlerCallBack(collect_error, &job->errors);
  job->machine = make_machine(processor);
  job->module = parse(text, job->context, *job->machine);
  for (llvm::Function& function : *job->module) {
    function.setDoesNotThrow();
    if (!function.isDeclaration()) promote_variables(function);
  }
  if (job->machine->addPassesToEmitFile(job->passes, job->stream, nullptr, kind)) {
    throw std::runtime_error("the target cannot write this kind of file");
  }
  // A fatal error unwinds through LLVM, which cleans nothing up. The job is then leaked, since
  // destroying it half done is not safe.
  Compilation* running = job.release();
  running->passes.run(*running->module);
  job.reset(running);
  if (!job->errors.empty()) throw std::runtime_error(job->errors);
  write(sink, job->output);
}

}  // namespace
}  // namespace randjit::shim

bool randjit_llvm_compile(const char* module, const char* processor, bool as_assembly,
                          RandjitLlvmSink sink) {
  using namespace randjit::shim;
  using enum llvm::CodeGenFileType;
  return guarded(sink, [&] {
    compile(module, find_processor(processor), as_assembly ? AssemblyFile : ObjectFile, sink);
  });
}
