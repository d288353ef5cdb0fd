#pragma once

#include "randjit/core/dtype.hpp"

namespace randjit::detail {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. Hosts
/// such as JAX change those modes, and kernels, folding and compilers would all follow them.
class DefaultFloatEnv {
 public:
  DefaultFloatEnv() : saved_(read()) {
    if (changed()) write(standard);
  }
  ~DefaultFloatEnv() {
    if (changed()) write(saved_);
  }
  DefaultFloatEnv(const DefaultFloatEnv&) = delete;
  DefaultFloatEnv& operator=(const DefaultFloatEnv&) = delete;

 private:
  // <cfenv> cannot name flush-to-zero, and saving its whole environment costs more than a small
  // fill.
#if defined(__x86_64__)
  static constexpr u64 standard = 0x1F80;
  static constexpr u64 status_flags = 0x3F;
  static u64 read() {
    u32 csr = 0;
    asm volatile("stmxcsr %0" : "=m"(csr) : : "memory");
    return csr;
  }
  static void write(u64 value) {
    const auto csr = static_cast<u32>(value);
    asm volatile("ldmxcsr %0" : : "m"(csr) : "memory");
  }
#elif defined(__aarch64__)
  static constexpr u64 standard = 0;
  static constexpr u64 status_flags = 0;
  static u64 read() {
    u64 fpcr = 0;
    asm volatile("mrs %0, fpcr" : "=r"(fpcr) : : "memory");
    return fpcr;
  }
  static void write(u64 value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
#error "randjit supports x86-64 and AArch64"
#endif

  bool changed() const { return (saved_ & ~status_flags) != standard; }

  u64 saved_;
};

}  // namespace randjit::detail
