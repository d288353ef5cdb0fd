// The exported header: one element as a function, with guards against builds that would change its
// bits.

#include "randjit/codegen/detail/header.hpp"

#include <algorithm>

#include "syntax.hpp"

namespace randjit::detail {
namespace c {
namespace {

using Params = std::span<const std::pair<std::string, std::optional<Scalar>>>;

/// The output, the key's halves and the position.
constexpr std::size_t first_param = 4;

// GCC clears __GCC_IEC_559 under any option that breaks the standard's arithmetic. Clang has no
// such macro, but rejects the pragma then, and warns of a NaN or an infinity that it was told to
// ignore.
//
// Functions are static, or the linker would keep one copy of each for all the headers in a program.
constexpr std::string_view opening = R"(#pragma once

#include <math.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "fast-math changes the values of this sampler; compile this file with -fno-fast-math"
#elif defined(__clang__) && !defined(__NVCC__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpragmas"
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma float_control(except, on, push)  // fast-math changes the values; use -fno-fast-math
#pragma float_control(pop)
#pragma clang diagnostic error "-Wnan-infinity-disabled"
static_assert(sizeof(__builtin_isnan(0.0)), "");  // fast-math changes the values; use -fhonor-nans
static_assert(sizeof(__builtin_isinf(0.0)), "");  // fast-math changes the values; use -fhonor-infinities
#pragma clang diagnostic pop
#endif
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2
#error "x87 arithmetic changes the values of this sampler; use -mfpmath=sse"
#endif

#ifdef __CUDACC__
#define RANDJIT_INLINE static __host__ __device__ inline
#else
#define RANDJIT_INLINE static inline
#endif
// With two callers, a long function would no longer be inlined and see constant keys and parameters.
#ifdef __GNUC__
#define RANDJIT_ALWAYS_INLINE __attribute__((always_inline)) RANDJIT_INLINE
#else
#define RANDJIT_ALWAYS_INLINE RANDJIT_INLINE
#endif
)";

// Linking any part of a program with fast-math makes all of it flush subnormals, which no compile
// of the header can see. The call through a volatile pointer keeps the arithmetic between the
// switches.
constexpr std::string_view float_modes =
    R"(#if defined(__GNUC__) && defined(__x86_64__) && !defined(__CUDA_ARCH__)
const u32 standard_modes = 0x1f80, status_flags = 0x3f;
RANDJIT_INLINE u32 modes() { u32 x; asm volatile("stmxcsr %0" : "=m"(x)); return x; }
RANDJIT_INLINE void set_modes(u32 x) { asm volatile("ldmxcsr %0" : : "m"(x) : "memory"); }
#elif defined(__GNUC__) && defined(__aarch64__) && !defined(__CUDA_ARCH__)
const u32 standard_modes = 0, status_flags = 0;
RANDJIT_INLINE u32 modes() { u64 x; asm volatile("mrs %0, fpcr" : "=r"(x)); return u32(x); }
RANDJIT_INLINE void set_modes(u32 x) { asm volatile("msr fpcr, %0" : : "r"(u64(x)) : "memory"); }
#else
const u32 standard_modes = 0, status_flags = 0;
RANDJIT_INLINE u32 modes() { return 0; }
RANDJIT_INLINE void set_modes(u32) {}
#endif

template <class... Args>
RANDJIT_INLINE void compute_apart(Args... args) { compute(args...); }

// Rounds to nearest and keeps subnormals, whatever the caller's modes are.
template <class... Args>
RANDJIT_INLINE void compute_in_standard_modes(Args... args) {
  const u32 callers = modes();
  if ((callers & ~status_flags) == standard_modes) return compute(args...);
  void (*volatile apart)(Args...) = compute_apart<Args...>;
  set_modes(standard_modes);
  apart(args...);
  set_modes(callers);
}
)";

// nvcc has no macro for its options, but folds this call, and its assembler then rejects the text.
constexpr std::string_view refusal_to_flush = R"(#if defined(__NVCC__) && defined(__CUDA_ARCH__)
extern "C" __device__ int __nvvm_reflect(const char*);
RANDJIT_INLINE void refuse_to_flush() {
  if (__nvvm_reflect("__CUDA_FTZ"))
    asm volatile("fast_math_changes_the_values_of_this_sampler__compile_with_ftz_false;");
}
#else
RANDJIT_INLINE void refuse_to_flush() {}
#endif
)";

// Compilers contract a product and a sum wherever they see both, and GCC has no local switch for
// it. An empty asm statement hides each result from them, and costs nothing.
constexpr std::string_view host_intrinsics = R"(#ifndef __CUDA_ARCH__
template <class T>
RANDJIT_INLINE T rounded(T x) {
#if defined(__GNUC__) && defined(__x86_64__)
  asm("" : "+x"(x));
#elif defined(__GNUC__) && defined(__aarch64__)
  asm("" : "+w"(x));
#else
  volatile T stored = x;
  x = stored;
#endif
  return x;
}
template <class To, class From>
RANDJIT_INLINE To reinterpret(From x) {
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}
template <class To>
RANDJIT_INLINE To saturate(double x, To least, To most) {
  return x <= double(least) ? least : x >= double(most) ? most : To(x);
}
template <class T> RANDJIT_INLINE T min(T a, T b) { return a < b ? a : b; }
template <class T> RANDJIT_INLINE T max(T a, T b) { return a < b ? b : a; }

RANDJIT_INLINE float __fadd_rn(float a, float b) { return rounded(a + b); }
RANDJIT_INLINE float __fsub_rn(float a, float b) { return rounded(a - b); }
RANDJIT_INLINE float __fmul_rn(float a, float b) { return rounded(a * b); }
RANDJIT_INLINE float __fdiv_rn(float a, float b) { return rounded(a / b); }
RANDJIT_INLINE float __fsqrt_rn(float a) { return sqrtf(a); }
RANDJIT_INLINE float __fmaf_rn(float a, float b, float c) { return rounded(fmaf(a, b, c)); }
RANDJIT_INLINE double __dadd_rn(double a, double b) { return rounded(a + b); }
RANDJIT_INLINE double __dsub_rn(double a, double b) { return rounded(a - b); }
RANDJIT_INLINE double __dmul_rn(double a, double b) { return rounded(a * b); }
RANDJIT_INLINE double __ddiv_rn(double a, double b) { return rounded(a / b); }
RANDJIT_INLINE double __dsqrt_rn(double a) { return sqrt(a); }
RANDJIT_INLINE double __fma_rn(double a, double b, double c) { return rounded(fma(a, b, c)); }

RANDJIT_INLINE u32 __float_as_uint(float x) { return reinterpret<u32>(x); }
RANDJIT_INLINE float __uint_as_float(u32 x) { return reinterpret<float>(x); }
RANDJIT_INLINE i64 __double_as_longlong(double x) { return reinterpret<i64>(x); }
RANDJIT_INLINE double __longlong_as_double(u64 x) { return reinterpret<double>(x); }
RANDJIT_INLINE i32 __double2int_rz(double x) { return saturate<i32>(x, ~0x7fffffff, 0x7fffffff); }
RANDJIT_INLINE u32 __double2uint_rz(double x) { return saturate<u32>(x, 0, ~0u); }
RANDJIT_INLINE i64 __double2ll_rz(double x) { return saturate<i64>(x, ~i64(~0ull >> 1), ~0ull >> 1); }
RANDJIT_INLINE u64 __double2ull_rz(double x) { return saturate<u64>(x, 0, ~0ull); }
RANDJIT_INLINE i32 __float2int_rz(float x) { return __double2int_rz(x); }
RANDJIT_INLINE u32 __float2uint_rz(float x) { return __double2uint_rz(x); }
RANDJIT_INLINE i64 __float2ll_rz(float x) { return __double2ll_rz(x); }
RANDJIT_INLINE u64 __float2ull_rz(float x) { return __double2ull_rz(x); }

RANDJIT_INLINE u32 __umulhi(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
RANDJIT_INLINE u64 __umul64hi(u64 a, u64 b) {
  const u64 middle = (a >> 32) * u32(b) + __umulhi(u32(a), u32(b));
  return (a >> 32) * (b >> 32) + (middle >> 32) + ((u32(a) * (b >> 32) + u32(middle)) >> 32);
}
RANDJIT_INLINE u64 __mul64hi(u64 a, u64 b) {
  return __umul64hi(a, b) - (a >> 63 ? b : 0) - (b >> 63 ? a : 0);
}
RANDJIT_INLINE int __clzll(u64 x) { return x == 0 ? 64 : __builtin_clzll(x); }
RANDJIT_INLINE int __clz(u32 x) { return __clzll(x) - 32; }
RANDJIT_INLINE int __popcll(u64 x) { return __builtin_popcountll(x); }
RANDJIT_INLINE int __popc(u32 x) { return __popcll(x); }

RANDJIT_INLINE float from_f16(u16 bits) {
  const u32 sign = u32(bits & 0x8000u) << 16, size = bits & 0x7fffu;
  if (size < 0x400u) return __uint_as_float(sign | __float_as_uint(float(size) / 16777216.0f));
  return __uint_as_float(sign | ((size << 13) + (size < 0x7c00u ? 112u << 23 : 224u << 23)));
}
RANDJIT_INLINE u32 to_f16(float x) {
  const u32 sign = __float_as_uint(x) >> 16 & 0x8000u, size = __float_as_uint(x) & 0x7fffffffu;
  if (x != x) return 0x7fffu;
  if (size < 113u << 23) return sign | u32(rintf(fabsf(x) * 16777216.0f));
  return sign | min((size - (112u << 23) + 0xfffu + (size >> 13 & 1u)) >> 13, 0x7c00u);
}
RANDJIT_INLINE u32 to_f16_pair(float low, float high) { return to_f16(low) | to_f16(high) << 16; }
#endif

)";

/// The type that users pass and get. Floats narrower than f32 are bit patterns.
std::string public_type(DType type) {
  return is_integer(type) || is_half(type)
             ? fmt::format("detail::{}", name_of(is_half(type) ? unsigned_of(type) : type))
             : std::string(type_name(type));
}

/// A name is the user's text, so all but its letters and digits are dropped.
std::string harmless(std::string name) {
  std::erase_if(name, [](char letter) {
    return !(letter >= '0' && letter <= '9') && !(letter >= 'A' && letter <= 'Z') &&
           !(letter >= 'a' && letter <= 'z') && letter != '_' && letter != ' ' && letter != '#';
  });
  return name;
}

/// Seventeen digits name any double, and so any float.
std::string number_text(DType type, Scalar number) {
  const Scalar exact = Scalar::from_bits(type, number.bits_as(type));
  if (!is_float(type)) return fmt::format("{}({}ull)", public_type(type), exact.bits());
  if (exact.real() - exact.real() != 0) return exact.real() < 0 ? "-INFINITY" : "INFINITY";
  return fmt::format(type == DType::f32 ? fmt::runtime("{:#.9g}f") : fmt::runtime("{:#.17g}"),
                     exact.real());
}

/// Only a run of defaults at the end is legal C++.
std::string declared_params(const Program& program, Params params) {
  std::string list;
  bool defaults = true;
  for (std::size_t n = params.size(); n-- > 0;) {
    const auto& [name, number] = params[n];
    const DType type = program.parameters[first_param + n].type;
    defaults = defaults && number.has_value();
    list.insert(0, fmt::format(",\n    {} param{} /* {} */{}", public_type(type), n, harmless(name),
                               defaults ? " = " + number_text(type, *number) : ""));
  }
  return list;
}

/// A GPU flushes no other type.
bool uses_f32(const Program& program) {
  bool found = false;
  program.walk(program.body, [&](Id id) { found = found || program[id].type == DType::f32; });
  return found;
}

/// Packs the arguments for `compute` and unpacks its result, where the host's intrinsics hide
/// CUDA's.
std::string typed_function(const Program& program) {
  const DType dtype = program.parameters[0].type;
  std::string params;
  std::string arguments;
  for (std::size_t n = 1; n < program.parameters.size(); ++n) {
    const DType type = program.parameters[n].type;
    params += fmt::format("{}{} p{}", n == 1 ? "" : ", ", type_name(type), n);
    arguments += ", " + to_bits(type, fmt::format("p{}", n));
  }
  const bool may_flush = uses_f32(program);
  return fmt::format(
      R"(
{}{}
RANDJIT_INLINE {} element({}) {{
{}  {} bits = 0;
  compute_in_standard_modes(&bits{});
  return {};
}}
)",
      float_modes, may_flush ? refusal_to_flush : "", type_name(dtype), params,
      may_flush ? "  refuse_to_flush();\n" : "", bits_name(dtype), arguments,
      from_bits(dtype, "bits"));
}

std::string public_function(const Program& program, Params params) {
  const DType dtype = program.parameters[0].type;
  std::string arguments;
  for (std::size_t n = 0; n < params.size(); ++n) arguments += fmt::format(", param{}", n);
  return fmt::format(
      R"(// The key of a seed is {{seed, 0}}.
struct Key {{
  detail::u64 k, s;
}};

// The element at a row-major position, as {}. A parameter out of range gives NaN or the integer
// sentinel.
RANDJIT_INLINE {} sample(
    Key key, detail::u64 position{}) {{
  return detail::element(key.k, key.s, position{});
}}
)",
      name_of(dtype), public_type(dtype), declared_params(program, params), arguments);
}

}  // namespace
}  // namespace c

std::string emit_header(const Program& program, c::Params params) {
  using namespace c;
  return fmt::format(
      R"(// Made by randjit. Compiles as C++11 and as CUDA, and gives the library's bits.
// Define RANDJIT_NAMESPACE first to use several such headers in one source file.
{}
#ifndef RANDJIT_NAMESPACE
#define RANDJIT_NAMESPACE randjit_{}
#endif

namespace RANDJIT_NAMESPACE {{
namespace detail {{

{}{}{}{}{}{}
}}  // namespace detail

{}
}}  // namespace RANDJIT_NAMESPACE

#undef RANDJIT_NAMESPACE
#undef RANDJIT_INLINE
#undef RANDJIT_ALWAYS_INLINE
)",
      opening, program.name, integer_types(), host_intrinsics, half_conversions("RANDJIT_INLINE"),
      aes_support(program, "RANDJIT_INLINE"),
      emit_function(program, "RANDJIT_ALWAYS_INLINE void compute"), typed_function(program),
      public_function(program, params));
}

}  // namespace randjit::detail
