#include "randjit/distributions/fill.hpp"

#include "job.hpp"

namespace randjit {

using detail::NativeJob;
using detail::PreparedFill;

namespace {

/// Runs `queue` with the job's tables, if it has any, and frees them once the fill is done.
void with_table(const Client& client, NativeJob& job, FunctionRef<void()> queue) {
  const Handle table = job.build_table(client);
  queue();
  if (table.size() != 0) client.sync();
}

}  // namespace

void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  NativeJob job(key, distribution.family(), distribution.params(), out, options);
  with_table(client, job, [&] { detail::run_fill(client, job.get()); });
}

void detail::fill_with_next_key(const Client& client, FunctionRef<Key()> next_key,
                                const Distribution& distribution, const TensorRef& out,
                                const FillOptions& options) {
  NativeJob job(Key{}, distribution.family(), distribution.params(), out, options);
  with_table(client, job, [&] {
    Scratch scratch;
    const PreparedFill prepared(client, job.get(), &scratch);
    prepared.run(client.queue(), out.data(), key_arguments(next_key()));
  });
}

void fill(const Client& client, Generator& generator, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  Generator advanced = generator;
  fill(client, advanced.next_key(), distribution, out, options);
  generator = advanced;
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
  Handle table;
  PreparedFill prepared;
};

Plan prepare(const Client& client, const Distribution& distribution, const TensorSpec& out,
             const FillOptions& options) {
  const TensorRef nowhere = detail::placeholder(out, client.properties().place);
  NativeJob job(Key{}, distribution.family(), distribution.params(), nowhere, options);
  const Handle table = job.build_table(client);
  const bool reads_tensors = options.index || detail::has_tensor(distribution.params());
  return {client, std::make_shared<const Plan::State>(Plan::State{
                      distribution, out, options, reads_tensors, table,
                      PreparedFill(client, job.get(), std::pmr::new_delete_resource())})};
}

Plan Plan::on(void* stream) const { return {client_.on(stream), state_}; }

void Plan::run(const Key& key, const TensorRef& out) const {
  const State& state = *state_;
  if (state.reads_tensors || out.spec() != state.out || out.place() != client_.properties().place) {
    run(key, state.distribution.params(), out);
    return;
  }
  state.prepared.run(client_.queue(), out.data(), detail::key_arguments(key));
}

void Plan::run(Generator& generator, const TensorRef& out) const {
  Generator advanced = generator;
  run(advanced.next_key(), out);
  generator = advanced;
}

void Plan::run(const Key& key, std::span<const ParamValue> params, const TensorRef& out,
               const std::optional<Window>& window) const {
  FillOptions options = state_->options;
  if (window) options.window = window;
  NativeJob job(key, state_->distribution.family(), params, out, options);
  const auto queue = [&] {
    detail::Scratch scratch;
    PreparedFill(client_, job.get(), &scratch, &state_->prepared).run(client_.queue(), out.data());
  };
  if (state_->table.size() == 0 || params.data() != state_->distribution.params().data()) {
    with_table(client_, job, queue);
    return;
  }
  job.use_table(state_->table);
  queue();
}

}  // namespace randjit
