// randjit's C interface. Link with randjit::c, or -lrandjit_c. The manual has the rules.

#ifndef RANDJIT_C_RANDJIT_H
#define RANDJIT_C_RANDJIT_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Changes only when a program built against an older header would break.
#define RANDJIT_ABI_VERSION 1

/// The RANDJIT_ABI_VERSION of the library that is loaded.
uint32_t randjit_abi_version(void);

typedef enum randjit_status {
  RANDJIT_OK = 0,
  /// Nothing was written, unless a kernel met an invalid element.
  RANDJIT_INVALID_ARGUMENT = 1,
  RANDJIT_UNAVAILABLE = 2,  ///< A backend, or a library that it needs, is missing.
  RANDJIT_OUT_OF_MEMORY = 3,
  RANDJIT_DEVICE_ERROR = 4,  ///< A compiler or a driver failed.
  RANDJIT_IO_ERROR = 5,
  RANDJIT_INTERNAL_ERROR = 6,
} randjit_status;

/// Why this thread's latest failed call failed. The next failure on the thread overwrites it.
const char* randjit_last_error(void);

/// Kernels built or loaded by this process so far.
uint64_t randjit_compile_count(void);

/// Names one stream of values. The key for a seed is {seed, 0}.
typedef struct randjit_key {
  uint64_t k;
  uint64_t s;
} randjit_key;

/// An independent key for each number.
randjit_key randjit_key_fold_in(randjit_key key, uint64_t number);
/// An independent key for each string of bytes.
randjit_status randjit_key_fold_in_name(randjit_key key, const char* name, size_t length,
                                        randjit_key* result);
/// Writes `count` independent keys.
randjit_status randjit_key_split(randjit_key key, size_t count, randjit_key* results);

// Handles may be used by several threads at once, and destroyed in any order. A failed call leaves
// the handle that it would have made null. Destroying null does nothing.

typedef struct randjit_device randjit_device;
typedef struct randjit_distribution randjit_distribution;
typedef struct randjit_plan randjit_plan;

/// Opens "cpu", "cpu:NAME", "cuda", "cuda:N" or "reference".
randjit_status randjit_device_open(const char* name, randjit_device** result);
void randjit_device_destroy(randjit_device* device);
/// Waits for the work that is queued on a CUDA stream. Other devices finish as they are called.
randjit_status randjit_device_sync(const randjit_device* device, void* stream);

typedef enum randjit_param_kind {
  RANDJIT_PARAM_REAL = 0,
  RANDJIT_PARAM_SIGNED = 1,
  RANDJIT_PARAM_UNSIGNED = 2,
  RANDJIT_PARAM_TENSOR = 3,
} randjit_param_kind;

/// A distribution's parameter, or an expression's free name.
typedef struct randjit_param {
  const char* name;
  /// A randjit_param_kind, which says which member of `value` is set.
  int32_t kind;
  union {
    double real;
    int64_t signed_integer;
    uint64_t unsigned_integer;
    /// Broadcasts to the output. Its elements are read by each fill, and must outlive them all.
    const DLTensor* tensor;
  } value;
} randjit_param;

/// `spec` is a distribution's name or an expression.
randjit_status randjit_distribution_create(const char* spec, const randjit_param* params,
                                           size_t param_count, randjit_distribution** result);
void randjit_distribution_destroy(randjit_distribution* distribution);

/// Start from `{.size = sizeof(randjit_options)}`: zero is the default of every other member.
typedef struct randjit_options {
  /// Lets later releases add members.
  size_t size;
  /// By default "philox4x32_10".
  const char* engine;
  /// The most CPU threads to use. By default all that the environment allows.
  int64_t threads;
  /// The output is the box at `start` of a tensor of this shape. Each has the output's rank.
  const int64_t* global_shape;
  const int64_t* start;
  /// Any 64-bit ids, which broadcast to the output and name each element's position.
  const DLTensor* index;
} randjit_options;

// `out` may have any strides that do not overlap. `options` may be null. `stream` is the CUstream
// or cudaStream_t to queue on, and is ignored by other devices.

randjit_status randjit_fill(const randjit_device* device, const randjit_distribution* distribution,
                            randjit_key key, const DLTensor* out, const randjit_options* options,
                            void* stream);

/// Reads keys from the device's memory when the kernel runs. Their last axis is (k, s) as two
/// uint64 or four uint32. Any other axes match the output's first, and each key fills its own part.
randjit_status randjit_fill_with_keys(const randjit_device* device,
                                      const randjit_distribution* distribution,
                                      const DLTensor* keys, const DLTensor* out,
                                      const randjit_options* options, void* stream);

/// Fills one of `outs` for each result of an expression.
randjit_status randjit_fill_results(const randjit_device* device,
                                    const randjit_distribution* distribution, randjit_key key,
                                    const DLTensor* outs, size_t out_count,
                                    const randjit_options* options, void* stream);

/// Fills `out` with the tensor that a JSON request describes. Dtypes and shapes must agree.
randjit_status randjit_fill_request(const randjit_device* device, const char* json,
                                    const DLTensor* out, void* stream);

/// Checks and compiles a fill of tensors with the dtype, shape and strides of `like`, whose `data`
/// is not used.
randjit_status randjit_plan_create(const randjit_device* device,
                                   const randjit_distribution* distribution, const DLTensor* like,
                                   const randjit_options* options, randjit_plan** result);
/// For such a tensor, neither compiles nor allocates.
randjit_status randjit_plan_run(const randjit_plan* plan, randjit_key key, const DLTensor* out,
                                void* stream);
void randjit_plan_destroy(randjit_plan* plan);

// Statistics of the samples that a fill of `like` would make, whose `data` is not used. These calls
// wait for the device, and write to the host's memory: each result's values in turn, in row-major
// order. `capacity` says how many there is room for.

/// `reduction` is "sum", "mean", "var", "min", "max", "argmin" or "argmax". `axis` is null for all
/// of them. Each value is a `randjit_param` with no name, whose kind says what it holds.
randjit_status randjit_reduce(const randjit_device* device, const char* reduction,
                              const randjit_distribution* distribution, randjit_key key,
                              const DLTensor* like, const int64_t* axis,
                              const randjit_options* options, randjit_param* values,
                              size_t capacity);

/// How many samples lie between each two of the rising `edges`. The last bin includes its end.
randjit_status randjit_count(const randjit_device* device, const randjit_distribution* distribution,
                             randjit_key key, const DLTensor* like, const double* edges,
                             size_t edge_count, const randjit_options* options, uint64_t* counts,
                             size_t capacity);

typedef struct randjit_mean {
  double mean;
  /// Its standard error.
  double sem;
} randjit_mean;

/// The mean over so many positions, drawn in f64. If `quasi` is not 0, draws invert Sobol points.
randjit_status randjit_estimate(const randjit_device* device,
                                const randjit_distribution* distribution, randjit_key key,
                                uint64_t positions, int32_t quasi, const randjit_options* options,
                                randjit_mean* means, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
