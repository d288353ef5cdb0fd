#pragma once

#include <stddef.h>

// All that the private copy of LLVM shows to the rest of the process. Every function is safe across
// threads. One that fails returns false or null, and writes the reason to its sink.

#ifdef __cplusplus
extern "C" {
#endif

/// Receives a function's result, or its error.
struct RandjitLlvmSink {
  void* context;
  void (*write)(void* context, const char* bytes, size_t size);
};

/// Filled by `randjit_llvm_describe`.
struct RandjitLlvmProcessor {
  char name[64];
  bool is_aarch64;
  bool has_avx2;
  bool has_avx512;
  bool has_aes;
  bool has_vaes;
  /// By LLVM's model of it, it starts two multiplications of eight words in a cycle.
  bool multiplies_words_quickly;
};

struct RandjitLlvmImport {
  const char* name;
  void* address;
};

struct RandjitLlvmCode;

// A `processor` is LLVM's name for an x86-64 or AArch64 processor, or empty for the host.

/// Writes a line that differs whenever the compiler's output might.
bool randjit_llvm_describe(const char* processor, struct RandjitLlvmProcessor* description,
                           struct RandjitLlvmSink sink);

/// Fails unless the host can run code for `processor`.
bool randjit_llvm_runs_here(const char* processor, struct RandjitLlvmSink sink);

/// Writes an object file, or assembly text, for a module in LLVM's text form.
bool randjit_llvm_compile(const char* module, const char* processor, bool as_assembly,
                          struct RandjitLlvmSink sink);

/// Links an object against `imports` alone, and sets `address` to that of `symbol`.
struct RandjitLlvmCode* randjit_llvm_load(const char* object, size_t size,
                                          const struct RandjitLlvmImport* imports,
                                          size_t import_count, const char* symbol, void** address,
                                          struct RandjitLlvmSink sink);

void randjit_llvm_unload(struct RandjitLlvmCode* code);

#ifdef __cplusplus
}
#endif
