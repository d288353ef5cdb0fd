#include "randjit/distributions/fill.hpp"

#include "job.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {

using detail::NativeJob;
using detail::PreparedFill;

void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  NativeJob job(key, distribution.family(), distribution.params(), out, options);
  const Handle table = job.attach_table(client);
  detail::run_fill(client, job.get());
}

void detail::fill_keeping(KeptTable& kept, const Client& client, const Key& key,
                          const Distribution& distribution, const TensorRef& out,
                          const FillOptions& options) {
  NativeJob job(key, distribution.family(), distribution.params(), out, options);
  const Handle table = job.attach_table(client, &kept, true);
  run_fill(client, job.get());
  if (table.size() != 0) client.sync();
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
  const NativeJob job(key, distribution.family(), distribution.params(), out, options);
  return detail::trace_fill(device, job.get());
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

struct Plan::State {
  Distribution distribution;
  TensorSpec out;
  FillOptions options;
  bool reads_tensors;
  std::unique_ptr<detail::KeptTable> table;
  PreparedFill prepared;
};

Plan prepare(const Client& client, const Distribution& distribution, const TensorSpec& out,
             const FillOptions& options) {
  const TensorRef nowhere = detail::placeholder(out, client.properties().place);
  NativeJob job(Key{}, distribution.family(), distribution.params(), nowhere, options);
  auto table = std::make_unique<detail::KeptTable>();
  job.attach_table(client, table.get());
  const bool reads_tensors =
      options.index || !options.shifts.empty() || detail::has_tensor(distribution.params());
  return {client, std::make_shared<const Plan::State>(Plan::State{
                      distribution, out, options, reads_tensors, std::move(table),
                      PreparedFill(client, job.get(), std::pmr::new_delete_resource())})};
}

Plan Plan::on(void* stream) const {
  Plan plan = *this;
  plan.client_ = client_.on(stream);
  return plan;
}

Plan Plan::frozen() const {
  Plan plan = *this;
  plan.frozen_ = true;
  return plan;
}

void Plan::run(const Key& key, const TensorRef& out) const {
  const State& state = *state_;
  if (state.reads_tensors || out.spec() != state.out || out.place() != client_.properties().place) {
    run(key, state.distribution.params(), out);
    return;
  }
  state.prepared.run(client_, out.data(), detail::key_arguments(key));
}

void Plan::run(Generator& generator, const TensorRef& out) const {
  detail::require_no_capture(client_);
  generator.with_next_key([&](const Key& key) { run(key, out); });
}

void Plan::run(const Key& key, std::span<const ParamValue> params, const TensorRef& out,
               const std::optional<Window>& window) const {
  std::optional<FillOptions> moved;
  if (window) moved.emplace(state_->options).window = window;
  NativeJob job(key, state_->distribution.family(), params, out, moved ? *moved : state_->options);
  const bool own_params = params.data() == state_->distribution.params().data();
  const Handle table =
      job.attach_table(client_, own_params ? state_->table.get() : nullptr, frozen_);
  detail::Scratch scratch;
  PreparedFill(client_, job.get(), &scratch, &state_->prepared).run(client_, out.data());
}

}  // namespace randjit
