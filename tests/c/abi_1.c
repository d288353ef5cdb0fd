// Version 1 of the C interface, as released. It stops compiling if the header changes any of this,
// and exports.cmake fails if a function here is not exported. Lines are only ever added.

#include <randjit/c/randjit.h>

#define EQUAL(name, value) _Static_assert((name) == (value), #name)
#define MEMBER(type, member, offset, member_type) \
  _Static_assert(                                 \
      offsetof(type, member) == (offset) && _Generic(((type*)0)->member, member_type: 1), #member)

EQUAL(RANDJIT_ABI_VERSION, 1);

EQUAL(RANDJIT_OK, 0);
EQUAL(RANDJIT_INVALID_ARGUMENT, 1);
EQUAL(RANDJIT_UNAVAILABLE, 2);
EQUAL(RANDJIT_OUT_OF_MEMORY, 3);
EQUAL(RANDJIT_DEVICE_ERROR, 4);
EQUAL(RANDJIT_IO_ERROR, 5);
EQUAL(RANDJIT_INTERNAL_ERROR, 6);
EQUAL(RANDJIT_PARAM_REAL, 0);
EQUAL(RANDJIT_PARAM_SIGNED, 1);
EQUAL(RANDJIT_PARAM_UNSIGNED, 2);
EQUAL(RANDJIT_PARAM_TENSOR, 3);
EQUAL(sizeof(randjit_status), 4);

EQUAL(sizeof(randjit_key), 16);
MEMBER(randjit_key, k, 0, uint64_t);
MEMBER(randjit_key, s, 8, uint64_t);

EQUAL(sizeof(randjit_param), 24);
MEMBER(randjit_param, name, 0, const char*);
MEMBER(randjit_param, kind, 8, int32_t);
MEMBER(randjit_param, value.real, 16, double);
MEMBER(randjit_param, value.signed_integer, 16, int64_t);
MEMBER(randjit_param, value.unsigned_integer, 16, uint64_t);
MEMBER(randjit_param, value.tensor, 16, const DLTensor*);

// Callers pass its size. Before it grows, the library must learn to accept this size too.
EQUAL(sizeof(randjit_options), 48);
MEMBER(randjit_options, size, 0, size_t);
MEMBER(randjit_options, engine, 8, const char*);
MEMBER(randjit_options, threads, 16, int64_t);
MEMBER(randjit_options, global_shape, 24, const int64_t*);
MEMBER(randjit_options, start, 32, const int64_t*);
MEMBER(randjit_options, index, 40, const DLTensor*);

uint32_t randjit_abi_version(void);
const char* randjit_last_error(void);
uint64_t randjit_compile_count(void);
randjit_key randjit_key_fold_in(randjit_key, uint64_t);
randjit_status randjit_key_fold_in_name(randjit_key, const char*, size_t, randjit_key*);
randjit_status randjit_key_split(randjit_key, size_t, randjit_key*);
randjit_status randjit_device_open(const char*, randjit_device**);
void randjit_device_destroy(randjit_device*);
randjit_status randjit_device_sync(const randjit_device*, void*);
randjit_status randjit_distribution_create(const char*, const randjit_param*, size_t,
                                           randjit_distribution**);
void randjit_distribution_destroy(randjit_distribution*);
randjit_status randjit_fill(const randjit_device*, const randjit_distribution*, randjit_key,
                            const DLTensor*, const randjit_options*, void*);
randjit_status randjit_fill_with_keys(const randjit_device*, const randjit_distribution*,
                                      const DLTensor*, const DLTensor*, const randjit_options*,
                                      void*);
randjit_status randjit_fill_request(const randjit_device*, const char*, const DLTensor*, void*);
randjit_status randjit_plan_create(const randjit_device*, const randjit_distribution*,
                                   const DLTensor*, const randjit_options*, randjit_plan**);
randjit_status randjit_plan_run(const randjit_plan*, randjit_key, const DLTensor*, void*);
void randjit_plan_destroy(randjit_plan*);

EQUAL(sizeof(randjit_mean), 16);
MEMBER(randjit_mean, mean, 0, double);
MEMBER(randjit_mean, sem, 8, double);

randjit_status randjit_fill_results(const randjit_device*, const randjit_distribution*, randjit_key,
                                    const DLTensor*, size_t, const randjit_options*, void*);
randjit_status randjit_reduce(const randjit_device*, const char*, const randjit_distribution*,
                              randjit_key, const DLTensor*, const int64_t*, const randjit_options*,
                              randjit_param*, size_t);
randjit_status randjit_count(const randjit_device*, const randjit_distribution*, randjit_key,
                             const DLTensor*, const double*, size_t, const randjit_options*,
                             uint64_t*, size_t);
randjit_status randjit_estimate(const randjit_device*, const randjit_distribution*, randjit_key,
                                uint64_t, int32_t, const randjit_options*, randjit_mean*, size_t);
