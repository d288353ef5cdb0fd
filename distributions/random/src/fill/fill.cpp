#include "randjit/distributions/fill.hpp"

#include "event_sampling.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"
#include "recent_fills.hpp"

namespace randjit {

void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  if (detail::fill_like_recent(client, key, distribution, out, options)) return;
  detail::Scratch scratch;
  run(client, lower(distribution.family(), distribution.params(), key, out, options, scratch));
}

void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          std::span<const TensorRef> outs, const FillOptions& options) {
  if (outs.empty()) detail::reject("there are no outputs; each result needs one");
  std::vector<DType> dtypes(outs.size());
  std::ranges::transform(outs, dtypes.begin(), &TensorRef::dtype);
  detail::Scratch scratch;
  detail::Job job =
      lower(distribution.family(), distribution.params(), key, outs[0], options, scratch, {dtypes});
  declare_more_outputs(job, distribution.family(), distribution.params(), outs.subspan(1));
  run(client, job);
}

void detail::require_no_capture(const Client& client) {
  // The default stream cannot be captured.
  if (client.queue().stream == nullptr || !client.device().is_capturing(client.queue())) return;
  reject(
      "the stream is capturing a graph, whose every replay would repeat this generator's one key; "
      "use a key in device memory, as a DeviceGenerator does");
}

void fill(const Client& client, Generator& generator, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  detail::require_no_capture(client);
  generator.with_next_key([&](const Key& key) { fill(client, key, distribution, out, options); });
}

detail::Program trace_fill(const DeviceProperties& device, const KeySource& key,
                           const Distribution& distribution, const TensorRef& out,
                           const FillOptions& options) {
  detail::Scratch scratch;
  return trace(device,
               lower(distribution.family(), distribution.params(), key, out, options, scratch));
}

detail::Program trace_fill(const DeviceProperties& device, const Distribution& distribution,
                           DType dtype, Engine engine) {
  Dims shape = detail::shape_to_trace(distribution);
  Place place = device.place;
  for (std::size_t n = 0; n < distribution.params().size(); ++n) {
    const auto* tensor = std::get_if<TensorRef>(&distribution.params()[n]);
    if (tensor == nullptr || distribution.family().spec().params[n].rank() > 0) continue;
    if (!distribution.family().spec().event) shape = tensor->shape();
    place = tensor->place();
  }
  return trace_fill(device, Key{}, distribution,
                    detail::placeholder(TensorSpec::dense(dtype, shape), place),
                    {.engine = engine});
}

}  // namespace randjit
