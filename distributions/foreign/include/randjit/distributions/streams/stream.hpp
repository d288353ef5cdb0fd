#pragma once

#include "randjit/distributions/fill.hpp"

// Other frameworks' random streams, behind one entry point. The manual describes each.

namespace randjit {

/// An option, a parameter or a field of a state. A tensor is borrowed, and broadcasts to the
/// output.
struct Setting {  // NOLINT(bugprone-exception-escape): moving a variant only seems to throw.
  using Data = std::variant<bool, Scalar, std::string, std::vector<u64>, TensorRef>;
  std::string name;
  Data value;
};

/// A generator's state in its framework's own form: a list of words or named fields. Both are
/// empty where nothing advances.
struct StreamState {
  std::vector<u64> words{};
  std::vector<Setting> fields{};

  /// A list, an object or `null`.
  std::string to_json() const;
};

/// One call of a foreign generator.
///
///     fill(client, {.stream = "jax_threefry", .seed = 42, .distribution = "normal"}, out);
struct StreamCall {
  std::string stream;
  /// 0 by default, in the streams that take one.
  std::optional<Scalar> seed{};
  std::vector<u64> key{};
  std::vector<u64> state{};
  std::vector<Setting> options{};
  std::string distribution{};
  std::vector<Setting> params{};
  /// On `cubek`, any family may take the place of `distribution` and `params`.
  std::optional<Distribution> custom{};

  /// Makes this the call that follows the one that returned `next`.
  void advance(const StreamState& next);
};

/// Queues a fill of `out` and returns the state after the call. With a window, `out` is a box of
/// the framework's tensor, and the state is that after the whole tensor.
StreamState fill(const Client& client, const StreamCall& call, const TensorRef& out,
                 const std::optional<Window>& window = {});

namespace detail {
struct Job;
struct Recipe;
}  // namespace detail

/// The tensor that a call returns. It holds no values, and makes any box of them on demand.
class StreamTensor {
 public:
  /// Rejects whatever the stream does not offer. Without a dtype it takes the distribution's own.
  StreamTensor(const StreamCall& call, std::optional<DType> dtype, const Dims& shape);

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const StreamState& next_state() const { return next_state_; }

  /// Queues a fill of `out` with the box of its shape that begins at `start`.
  void fill(const Client& client, const TensorRef& out, const Dims& start) const;

  /// The IR that fills the whole tensor, dense, on a device with these properties.
  detail::Program trace(const DeviceProperties& device) const;
  /// The job borrows both arguments.
  detail::Job lower(const TensorRef& out, const Window* window) const;

 private:
  std::shared_ptr<const detail::Recipe> recipe_;
  DType dtype_;
  Dims shape_;
  StreamState next_state_;
};

/// A call that is checked and compiled. Safe across threads.
class StreamPlan {
 public:
  /// Repeats the call that was prepared. It does not trace, nor allocate unless it reads tensors.
  void run(const TensorRef& out) const;
  /// Makes another call, such as the next one, and returns the state after it.
  StreamState run(const StreamCall& call, const TensorRef& out) const;

  /// The state after the call that was prepared.
  const StreamState& next_state() const;

  /// The same plan, run on the caller's CUDA stream.
  StreamPlan on(void* stream) const { return {client_.on(stream), state_}; }

  /// As `Plan::kernel_id`.
  std::string kernel_id() const;

 private:
  struct State;
  friend StreamPlan prepare(const Client&, const StreamCall&, const TensorSpec&,
                            const std::optional<Window>&);
  StreamPlan(Client client, std::shared_ptr<const State> state)
      : client_(std::move(client)), state_(std::move(state)) {}

  Client client_;
  std::shared_ptr<const State> state_;
};

/// The plan borrows the tensors among the call's parameters, and each run reads their values.
StreamPlan prepare(const Client& client, const StreamCall& call, const TensorSpec& out,
                   const std::optional<Window>& window = {});

/// A distribution of a stream.
struct StreamOffer {
  std::string_view name;
  std::vector<std::string_view> params;
  /// The default comes first.
  std::vector<DType> dtypes;
};

struct StreamInfo {
  std::string_view name;
  /// What it reproduces, for listings.
  std::string_view matches;
  /// Which of `seed`, `key` and `state` it takes.
  std::vector<std::string_view> starts_from;
  std::vector<std::string_view> options;
  std::vector<StreamOffer> distributions;
};

std::span<const StreamInfo> all_streams();
/// Rejects an unknown name.
const StreamInfo& find_stream(std::string_view name);

}  // namespace randjit
