#include "randjit/distributions/reduce.hpp"

#include "arguments.hpp"
#include "status.hpp"

using namespace randjit;
using c::given;

namespace {

template <class T>
void hand_over(const std::vector<T>& values, T* to, size_t capacity, std::string_view argument) {
  if (values.size() > capacity) {
    detail::reject("capacity is {}; {} must have room for {}", capacity, argument, values.size());
  }
  if (!values.empty()) std::ranges::copy(values, given(to, argument));
}

Samples samples_like(const DLTensor& like, const randjit_distribution* distribution,
                     randjit_key key, const FillOptions& options) {
  const TensorSpec spec = bindings::spec_of(like);
  return {c::key_from_c(key),
          given(distribution, "distribution")->value,
          spec.shape,
          {spec.dtype},
          options};
}

randjit_param to_c(Scalar number) {
  randjit_param param{};
  if (number.type() == DType::f64) {
    param.value.real = number.real();
  } else if (number.type() == DType::i64) {
    param.kind = RANDJIT_PARAM_SIGNED;
    param.value.signed_integer = static_cast<i64>(number.bits());
  } else {
    param.kind = RANDJIT_PARAM_UNSIGNED;
    param.value.unsigned_integer = number.bits();
  }
  return param;
}

}  // namespace

randjit_status randjit_reduce(const randjit_device* device, const char* reduction,
                              const randjit_distribution* distribution, randjit_key key,
                              const DLTensor* like, const int64_t* axis,
                              const randjit_options* options, randjit_param* values,
                              size_t capacity) {
  return c::guarded([&] {
    const c::Settings settings = c::settings_for(device, options, given(like, "like")->ndim);
    std::vector<randjit_param> all;
    for (const Reduced& result :
         reduce(settings.client, parse_reduction(given(reduction, "reduction")),
                samples_like(*like, distribution, key, settings.options),
                axis != nullptr ? std::optional<i64>(*axis) : std::nullopt)) {
      std::ranges::transform(result.values, std::back_inserter(all), to_c);
    }
    hand_over(all, values, capacity, "values");
  });
}

randjit_status randjit_count(const randjit_device* device, const randjit_distribution* distribution,
                             randjit_key key, const DLTensor* like, const double* edges,
                             size_t edge_count, const randjit_options* options, uint64_t* counts,
                             size_t capacity) {
  return c::guarded([&] {
    const c::Settings settings = c::settings_for(device, options, given(like, "like")->ndim);
    std::vector<u64> all;
    for (const std::vector<u64>& result :
         count(settings.client, samples_like(*like, distribution, key, settings.options),
               {given(edges, "edges"), edge_count})) {
      all.insert(all.end(), result.begin(), result.end());
    }
    hand_over(all, counts, capacity, "counts");
  });
}

randjit_status randjit_estimate(const randjit_device* device,
                                const randjit_distribution* distribution, randjit_key key,
                                uint64_t positions, int32_t quasi, const randjit_options* options,
                                randjit_mean* means, size_t capacity) {
  return c::guarded([&] {
    const c::Settings settings = c::settings_for(device, options, 1);
    const Estimates estimates =
        estimate(settings.client, c::key_from_c(key), given(distribution, "distribution")->value,
                 positions, {quasi != 0, settings.options});
    std::vector<randjit_mean> all;
    for (const std::vector<Estimate>& result : estimates.results) {
      for (const auto& [mean, sem] : result) all.push_back({mean, sem});
    }
    hand_over(all, means, capacity, "means");
  });
}
