// What CUDA provides, for building a kernel's source with the host's compiler. It includes nothing,
// which keeps that quick.

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

struct Index {
  u32 x, y, z;
};
static thread_local Index threadIdx, blockIdx, gridDim;

namespace randjit::test::ptx {
u16 narrow(float value, int exponent_bits);
float widen(u16 bits, int exponent_bits);
}  // namespace randjit::test::ptx

inline float from_f16(u16 bits) { return randjit::test::ptx::widen(bits, 5); }
inline u32 to_f16_pair(float low, float high) {
  return randjit::test::ptx::narrow(low, 5) | u32(randjit::test::ptx::narrow(high, 5)) << 16;
}

template <class T> T keep(T x) { return x; }
inline u32 set_if(bool condition, u32 word, u32 bits) { return condition ? word | bits : word; }

inline u32* aligned_words(u64 address, u64 count) {
  if (address % (4 * count) != 0) __builtin_trap();
  return reinterpret_cast<u32*>(address);
}
template <class... Words> void store_words(u64 to, Words... words) {
  u32* next = aligned_words(to, sizeof...(words));
  ((*next++ = words), ...);
}
template <class... Words> void load_words(u64 from, Words&... words) {
  const u32* next = aligned_words(from, sizeof...(words));
  ((words = *next++), ...);
}

inline float __uint_as_float(u32 x) { return __builtin_bit_cast(float, x); }
inline u32 __float_as_uint(float x) { return __builtin_bit_cast(u32, x); }
inline double __longlong_as_double(i64 x) { return __builtin_bit_cast(double, x); }
inline i64 __double_as_longlong(double x) { return __builtin_bit_cast(i64, x); }

#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __fdiv_rn(a, b) ((a) / (b))
#define __dadd_rn __fadd_rn
#define __dsub_rn __fsub_rn
#define __dmul_rn __fmul_rn
#define __ddiv_rn __fdiv_rn
#define __fsqrt_rn __builtin_sqrtf
#define __dsqrt_rn __builtin_sqrt
#define __fmaf_rn __builtin_fmaf
#define __fma_rn __builtin_fma
#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define floorf __builtin_floorf
#define floor __builtin_floor
#define rintf __builtin_rintf
#define rint __builtin_rint

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

template <class T, T lowest, T highest> T saturated(double x) {
  return x >= double(highest) ? highest : x <= double(lowest) ? lowest : T(x);
}
#define __float2int_rz saturated<int, -__INT_MAX__ - 1, __INT_MAX__>
#define __float2uint_rz saturated<u32, 0, ~0u>
#define __float2ll_rz saturated<i64, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__>
#define __float2ull_rz saturated<u64, 0, ~0ull>
#define __double2int_rz __float2int_rz
#define __double2uint_rz __float2uint_rz
#define __double2ll_rz __float2ll_rz
#define __double2ull_rz __float2ull_rz

inline u32 __umulhi(u32 a, u32 b) { return u64(a) * b >> 32; }
inline u64 __umul64hi(u64 a, u64 b) { return static_cast<unsigned __int128>(a) * b >> 64; }
inline i64 __mul64hi(i64 a, i64 b) { return static_cast<__int128>(a) * b >> 64; }
inline int __clz(u32 x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(u64 x) { return x == 0 ? 64 : __builtin_clzll(x); }
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define atomicCAS __sync_val_compare_and_swap
#define __threadfence_system __sync_synchronize

namespace randjit::test {
const u32* meet_in_plane(u32 value);
bool run_plane(void (*body)(void*, u32), void* context);
}  // namespace randjit::test

inline const u32* meet(u32 value) {
  const Index own = threadIdx;
  const u32* values = randjit::test::meet_in_plane(value);
  threadIdx = own;
  return values;
}
template <class T> T __shfl_sync(u32, T value, u32 lane) {
  u32 words[sizeof(T) / 4];
  __builtin_memcpy(words, &value, sizeof value);
  for (u32& word : words) word = meet(word)[lane % 32];
  return __builtin_bit_cast(T, words);
}
template <class T> T __shfl_xor_sync(u32 members, T value, u32 distance) {
  return __shfl_sync(members, value, threadIdx.x ^ distance);
}
inline u32 __ballot_sync(u32, bool vote) {
  const u32* votes = meet(vote);
  u32 bits = 0;
  for (u32 lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
  return bits;
}
inline void __syncwarp() {}
inline void atomicAdd(u64* total, u64 more) { *total += more; }

/// If its units `meet`, they lie along x, in whole planes.
template <class... Params>
void run_grid(void (*kernel)(Params...), const u64* words, Index count, Index dim, bool meets) {
  struct Call {
    // Braces evaluate their arguments in order.
    Call(void (*function)(Params...), Params... arguments) { function(arguments...); }
  };
  const auto for_each = [](Index& at, Index size, auto body) {
    for (at.z = 0; at.z < size.z; ++at.z)
      for (at.y = 0; at.y < size.y; ++at.y)
        for (at.x = 0; at.x < size.x; ++at.x) body();
  };
  gridDim = count;
  for_each(blockIdx, count, [&] {
    const auto run_unit = [&] {
      const u64* next = words;
      Call{kernel, __builtin_bit_cast(Params, *next++)...};
    };
    if (!meets) return for_each(threadIdx, dim, run_unit);
    for (u32 first = 0; first < dim.x; first += 32) {
      auto run_lane = [&](u32 lane) {
        threadIdx = {first + lane, 0, 0};
        run_unit();
      };
      const auto call = [](void* run, u32 lane) { (*static_cast<decltype(run_lane)*>(run))(lane); };
      if (!randjit::test::run_plane(call, &run_lane)) __builtin_trap();
    }
  });
}
