#include "randjit/distributions/detail/prepared_job.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit {

struct StreamPlan::State {
  StreamTensor tensor;
  TensorSpec out;
  std::optional<Window> window;
  /// The output may then be one of them, or overlap one.
  bool reads_tensors;
  detail::PreparedJob prepared;

  void run(const Client& client, const StreamTensor& source, const TensorRef& target) const {
    const Window whole = Window::whole(source.shape());
    detail::run(client, source.lower(target, window ? &*window : &whole), {&prepared});
  }
};

StreamPlan prepare(const Client& client, const StreamCall& call, const TensorSpec& out,
                   const std::optional<Window>& window) {
  const StreamTensor tensor(call, out.dtype, window ? window->global_shape : out.shape);
  const TensorRef nowhere = detail::placeholder(out, client.properties().place);
  const detail::Job job = tensor.lower(nowhere, window ? &*window : nullptr);
  return {client, std::make_shared<const StreamPlan::State>(StreamPlan::State{
                      tensor, out, window, !job.recipe.walks.empty(),
                      detail::PreparedJob(client, job, std::pmr::new_delete_resource())})};
}

void StreamPlan::run(const TensorRef& out) const {
  if (state_->reads_tensors || out.spec() != state_->out ||
      out.place() != client_.properties().place) {
    return state_->run(client_, state_->tensor, out);
  }
  state_->prepared.run(client_, out.data());
}

StreamState StreamPlan::run(const StreamCall& call, const TensorRef& out) const {
  const StreamTensor tensor(call, out.dtype(), state_->tensor.shape());
  state_->run(client_, tensor, out);
  return tensor.next_state();
}

const StreamState& StreamPlan::next_state() const { return state_->tensor.next_state(); }

std::string StreamPlan::kernel_id() const { return state_->prepared.id().to_string(); }

}  // namespace randjit
