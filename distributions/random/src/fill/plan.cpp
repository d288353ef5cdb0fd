// A plan reruns its prepared job when only the key and the address change, and otherwise lowers the
// fill again and reuses the kernel.

#include <algorithm>

#include "randjit/distributions/detail/kept_table.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"

namespace randjit {

struct Plan::State {
  State(const Client& client, Distribution given, const TensorSpec& spec, FillOptions settings)
      : distribution(std::move(given)),
        out(spec),
        options(std::move(settings)),
        reads_tensors(options.index || !options.shifts.empty() ||
                      !std::ranges::all_of(distribution.params(), detail::number_in)),
        prepared(prepare(client)) {}

  detail::PreparedJob prepare(const Client& client) const {
    detail::Scratch scratch;
    const TensorRef nowhere = detail::placeholder(out, client.properties().place);
    return {client,
            lower(distribution.family(), distribution.params(), Key{}, nowhere, options, scratch),
            std::pmr::new_delete_resource(),
            {.table = &table}};
  }

  Distribution distribution;
  TensorSpec out;
  FillOptions options;
  bool reads_tensors;
  mutable detail::KeptTable table;
  detail::PreparedJob prepared;
};

Plan prepare(const Client& client, const Distribution& distribution, const TensorSpec& out,
             const FillOptions& options) {
  return {client, std::make_shared<const Plan::State>(client, distribution, out, options)};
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

std::string Plan::kernel_id() const { return state_->prepared.id().to_string(); }

void Plan::run(const Key& key, const TensorRef& out) const {
  const State& state = *state_;
  if (state.reads_tensors || out.spec() != state.out || out.place() != client_.properties().place) {
    run(key, state.distribution.params(), out);
    return;
  }
  const auto [k0, k1, k2, k3] = key.words();
  state.prepared.run(client_, out.data(), std::array<u64, 4>{k0, k1, k2, k3});
}

void Plan::run(const TensorRef& keys, const TensorRef& out) const {
  run(keys, state_->distribution.params(), out);
}

void Plan::run(Generator& generator, const TensorRef& out) const {
  detail::require_no_capture(client_);
  generator.with_next_key([&](const Key& key) { run(key, out); });
}

void Plan::run(const KeySource& key, std::span<const ParamValue> params, const TensorRef& out,
               const std::optional<Window>& window) const {
  std::optional<FillOptions> moved;
  if (window) moved.emplace(state_->options).window = window;
  const bool own_params = params.data() == state_->distribution.params().data();
  detail::Scratch scratch;
  detail::run(client_,
              lower(state_->distribution.family(), params, key, out,
                    moved ? *moved : state_->options, scratch),
              {&state_->prepared, own_params ? &state_->table : nullptr, frozen_});
}

}  // namespace randjit
