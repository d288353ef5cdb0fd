// What CUDA provides, in OpenCL C, so that PoCL can build the C-like emitter's kernels.
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;

#define __launch_bounds__(...)
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define on_axes(get) ((uint3)(get(0), get(1), get(2)))
#define threadIdx on_axes(get_local_id)
#define blockIdx on_axes(get_group_id)
#define gridDim on_axes(get_num_groups)
#define keep(x) (x)

#define __uint_as_float(x) as_float((u32)(x))
#define __float_as_uint as_uint
#define __longlong_as_double(x) as_double((u64)(x))
#define __double_as_longlong as_long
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
#define fabsf fabs
#define floorf floor
#define rintf rint
#define saturated(type, least, most, x) ((x) >= (double)(most) ? (most) : (x) <= (least) ? (least) : (type)(x))
#define __float2int_rz(x) saturated(i32, INT_MIN, INT_MAX, x)
#define __float2uint_rz(x) saturated(u32, 0u, UINT_MAX, x)
#define __float2ll_rz(x) saturated(i64, LONG_MIN, LONG_MAX, x)
#define __float2ull_rz(x) saturated(u64, 0ul, ULONG_MAX, x)
#define __double2int_rz __float2int_rz
#define __double2uint_rz __float2uint_rz
#define __double2ll_rz __float2ll_rz
#define __double2ull_rz __float2ull_rz
#define __umulhi(a, b) mul_hi((u32)(a), (u32)(b))
#define __umul64hi(a, b) mul_hi((u64)(a), (u64)(b))
#define __mul64hi(a, b) mul_hi((i64)(a), (i64)(b))
#define __clz(x) clz((u32)(x))
#define __clzll(x) clz((u64)(x))
#define __popc(x) popcount((u32)(x))
#define __popcll(x) popcount((u64)(x))
#define __ffs __builtin_ffs

float from_f16(u16 bits) { return vload_half(0, (const half*)&bits); }
u32 to_f16_pair(float low, float high) {
  u32 bits;
  vstore_half2_rte((float2)(low, high), 0, (half*)&bits);
  return bits;
}
u32 set_if(bool condition, u32 word, u32 bits) { return condition ? word | bits : word; }

#define by_count(a, b, c, d, name, ...) name
#define word_at(address, n) ((__global u32*)(address))[n]
#define load_1(from, a) a = word_at(from, 0)
#define load_2(from, a, b) load_1(from, a), b = word_at(from, 1)
#define load_4(from, a, b, c, d) load_2(from, a, b), load_2((from) + 8, c, d)
#define load_words(from, ...) by_count(__VA_ARGS__, load_4, , load_2, load_1)(from, __VA_ARGS__)
#define store_1(to, a) word_at(to, 0) = (a)
#define store_2(to, a, b) store_1(to, a), word_at(to, 1) = (b)
#define store_4(to, a, b, c, d) store_2(to, a, b), store_2((to) + 8, c, d)
#define store_words(to, ...) by_count(__VA_ARGS__, store_4, , store_2, store_1)(to, __VA_ARGS__)

#define atomicCAS __sync_val_compare_and_swap
#define __threadfence_system()
#define combine_add(at, x) __sync_fetch_and_add(at, x)
#define combine_and(at, x) __sync_fetch_and_and(at, x)
#define combine_or(at, x) __sync_fetch_and_or(at, x)
#define combine_xor(at, x) __sync_fetch_and_xor(at, x)
#define replace_while(type, at, x, order) \
  for (__typeof__(x) old; old = *(at), (type)(x) order(type) old && !__sync_bool_compare_and_swap(at, old, x);)
#define combine_min(at, x) replace_while(u64, at, x, <)
#define combine_max(at, x) replace_while(u64, at, x, >)
#define combine_signed_min(type, at, x) replace_while(type, at, x, <)
#define combine_signed_max(type, at, x) replace_while(type, at, x, >)

// PoCL has no planes, so their operations go through local memory, and all the cube must reach them.
#define own_unit ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define at_lane(type, lane) ((__local type*)&lanes[(own_unit & ~31) + (lane) % 32])[0]
#define declare_lanes __local u64 lanes[1024]
#define __shfl_sync(members, x, lane)                    \
  ({                                                     \
    at_lane(__typeof__((x) + 0), own_unit) = (x);        \
    __syncthreads();                                     \
    __typeof__((x) + 0) got = at_lane(__typeof__((x) + 0), lane); \
    __syncthreads();                                     \
    got;                                                 \
  })
#define __shfl_xor_sync(members, x, distance) __shfl_sync(members, x, own_unit ^ (distance))
#define __ballot_sync(members, x)                                                             \
  ({                                                                                          \
    at_lane(u32, own_unit) = (x);                                                             \
    __syncthreads();                                                                          \
    const u32 rest = get_local_size(0) * get_local_size(1) * get_local_size(2) - (own_unit & ~31); \
    u32 votes = 0;                                                                            \
    for (u32 lane = 0; lane < 32 && lane < rest; ++lane) votes |= at_lane(u32, lane) << lane; \
    __syncthreads();                                                                          \
    votes;                                                                                    \
  })

// C++'s casts.
#define u8(x) ((u8)(x))
#define u16(x) ((u16)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define i8(x) ((i8)(x))
#define i16(x) ((i16)(x))
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define float(x) ((float)(x))
#define double(x) ((double)(x))
