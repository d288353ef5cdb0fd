#include "arguments.hpp"
#include "common/dlpack.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/request.hpp"
#include "status.hpp"

using namespace randjit;
using bindings::from_dlpack;
using c::given;
using c::guarded;
using c::key_from_c;
using c::Settings;
using c::settings_for;
using detail::reject;

struct randjit_plan {
  Plan value;
};

namespace {

template <class Opaque, class Make>
randjit_status create(Opaque** result, const Make& make) {
  return guarded([&] {
    *given(result, "result") = nullptr;
    *result = new Opaque{make()};
  });
}

randjit_key to_c(Key key) { return {key.k, key.s}; }

ParamValue from_c(const randjit_param& param) {
  switch (param.kind) {
    case RANDJIT_PARAM_REAL: return Scalar(param.value.real);
    case RANDJIT_PARAM_SIGNED: return Scalar(param.value.signed_integer);
    case RANDJIT_PARAM_UNSIGNED: return Scalar(param.value.unsigned_integer);
    case RANDJIT_PARAM_TENSOR:
      return from_dlpack(*given(param.value.tensor, "a parameter's tensor"));
    default: reject("a parameter's kind is {}; it must be a randjit_param_kind", param.kind);
  }
}

void fill_from(const randjit_device* device, const randjit_distribution* distribution,
               const KeySource& key, const DLTensor* out, const randjit_options* options,
               void* stream) {
  const TensorRef tensor = from_dlpack(*given(out, "out"));
  const Settings settings = settings_for(device, options, out->ndim);
  fill(settings.client.on(stream), key, given(distribution, "distribution")->value, tensor,
       settings.options);
}

}  // namespace

uint32_t randjit_abi_version() { return RANDJIT_ABI_VERSION; }
uint64_t randjit_compile_count() { return compile_count(); }

randjit_key randjit_key_fold_in(randjit_key key, uint64_t number) {
  return to_c(key_from_c(key).fold_in(number));
}

randjit_status randjit_key_fold_in_name(randjit_key key, const char* name, size_t length,
                                        randjit_key* result) {
  return guarded([&] {
    *given(result, "result") =
        to_c(key_from_c(key).fold_in(std::string_view(given(name, "name"), length)));
  });
}

randjit_status randjit_key_split(randjit_key key, size_t count, randjit_key* results) {
  return guarded([&] {
    if (count == 0) return;
    std::ranges::transform(key_from_c(key).split(count), given(results, "results"), to_c);
  });
}

randjit_status randjit_device_open(const char* name, randjit_device** result) {
  return create(result, [&] { return open_device(given(name, "name")); });
}

void randjit_device_destroy(randjit_device* device) { delete device; }

randjit_status randjit_device_sync(const randjit_device* device, void* stream) {
  return guarded([&] { given(device, "device")->client.on(stream).sync(); });
}

randjit_status randjit_distribution_create(const char* spec, const randjit_param* params,
                                           size_t param_count, randjit_distribution** result) {
  return create(result, [&] {
    std::vector<NamedParam> named;
    for (size_t n = 0; n < param_count; ++n) {
      const randjit_param& param = given(params, "params")[n];
      named.push_back({given(param.name, "a parameter's name"), from_c(param)});
    }
    return parse_distribution(given(spec, "spec"), named);
  });
}

void randjit_distribution_destroy(randjit_distribution* distribution) { delete distribution; }

randjit_status randjit_fill(const randjit_device* device, const randjit_distribution* distribution,
                            randjit_key key, const DLTensor* out, const randjit_options* options,
                            void* stream) {
  return guarded([&] { fill_from(device, distribution, key_from_c(key), out, options, stream); });
}

randjit_status randjit_fill_with_keys(const randjit_device* device,
                                      const randjit_distribution* distribution,
                                      const DLTensor* keys, const DLTensor* out,
                                      const randjit_options* options, void* stream) {
  return guarded([&] {
    fill_from(device, distribution, from_dlpack(*given(keys, "keys")), out, options, stream);
  });
}

randjit_status randjit_fill_results(const randjit_device* device,
                                    const randjit_distribution* distribution, randjit_key key,
                                    const DLTensor* outs, size_t out_count,
                                    const randjit_options* options, void* stream) {
  return guarded([&] {
    std::vector<TensorRef> tensors;
    for (const DLTensor& out : std::span(given(outs, "outs"), out_count))
      tensors.push_back(from_dlpack(out));
    const Settings settings = settings_for(device, options, out_count == 0 ? 0 : outs->ndim);
    fill(settings.client.on(stream), key_from_c(key), given(distribution, "distribution")->value,
         tensors, settings.options);
  });
}

randjit_status randjit_fill_request(const randjit_device* device, const char* json,
                                    const DLTensor* out, void* stream) {
  return guarded([&] {
    const RequestedTensor requested(Request::from_json(given(json, "json")));
    const TensorRef tensor = from_dlpack(*given(out, "out"));
    if (tensor.dtype() != requested.dtype() || tensor.shape() != requested.shape()) {
      reject("out is {} of shape {}; the request is for {} of shape {}", name_of(tensor.dtype()),
             tensor.shape().to_string(), name_of(requested.dtype()), requested.shape().to_string());
    }
    requested.fill(given(device, "device")->client.on(stream), tensor,
                   Dims::filled(tensor.rank(), 0));
  });
}

randjit_status randjit_plan_create(const randjit_device* device,
                                   const randjit_distribution* distribution, const DLTensor* like,
                                   const randjit_options* options, randjit_plan** result) {
  return create(result, [&] {
    const TensorSpec spec = bindings::spec_of(*given(like, "like"));
    const Settings settings = settings_for(device, options, like->ndim);
    return prepare(settings.client, given(distribution, "distribution")->value, spec,
                   settings.options);
  });
}

randjit_status randjit_plan_run(const randjit_plan* plan, randjit_key key, const DLTensor* out,
                                void* stream) {
  return guarded([&] {
    given(plan, "plan")->value.on(stream).run(key_from_c(key), from_dlpack(*given(out, "out")));
  });
}

void randjit_plan_destroy(randjit_plan* plan) { delete plan; }
