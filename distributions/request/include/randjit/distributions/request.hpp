#pragma once

#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/reduce.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit {

namespace detail {
struct ElementProgram;
class KeptTable;
}  // namespace detail

/// A parameter that a request gives as nested lists, in row-major order.
struct ParamArray {
  Dims shape;
  std::vector<Scalar> values;
};

/// A parameter in its own dtype, which takes up all of its memory on the host. JSON gives it as
/// nested lists.
struct OwnedTensor {
  Handle memory;
  TensorSpec spec;

  TensorRef ref() const { return {memory, spec.dtype, spec.shape, spec.strides}; }
};

// NOLINTNEXTLINE(bugprone-exception-escape): a variant's move is taken for one that throws.
struct RequestParam {
  std::string name;
  std::variant<Scalar, ParamArray, OwnedTensor> value;

  /// `text` is a value as `params` would hold it.
  static RequestParam from_json(const std::string& name, std::string_view text);
};

/// All that decides a random tensor's values, as plain data that can be saved and sent.
struct Request {
  /// A name or an expression.
  std::string distribution;
  std::vector<RequestParam> params{};
  /// By default the distribution's own.
  std::optional<DType> dtype{};
  /// By default the one that follows from the arrays among `params`.
  std::optional<Dims> shape{};
  u64 seed = 0;
  Engine engine = Engine::philox4x32_10;
  /// Another framework's stream. It has its own seed, and those parameters that are not numbers.
  std::optional<StreamCall> foreign{};
  std::optional<Dims> global_shape{};
  /// By default the origin of `global_shape`.
  std::optional<Dims> start{};
  /// What `distribution` may call besides the built-in families.
  std::vector<Definition> families{};
  /// A derived key of the native stream. It takes the place of `seed`.
  std::optional<Key> key{};

  /// Rejects unknown and repeated fields, and values of the wrong kind.
  static Request from_json(std::string_view text);
  /// One line, which `from_json` reads back exactly.
  std::string to_json() const;
};

/// The IR of one element of a request, with any data compiled in.
detail::ElementProgram trace_element(const Request& request);

/// The mean of the request's distribution over so many positions. Its shape and dtype do not count.
Estimates estimate(const Client& client, const Request& request, u64 positions,
                   EstimateOptions options = {});

/// One box of a request, ready to be made again and again in the same memory.
class RequestPlan {
 public:
  /// Queues the fill. The plan and its `RequestedTensor` must outlive it.
  void run() const;

 private:
  friend class RequestedTensor;
  struct State;
  explicit RequestPlan(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The tensor that a request describes. It holds no values, and makes any box of them on demand.
class RequestedTensor {
 public:
  /// Rejects a request with no shape and no array to give one, or with a bad name, scalar, dtype or
  /// window.
  explicit RequestedTensor(const Request& request);

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  /// A foreign generator's state after the whole global tensor. The native stream has none.
  StreamState next_state() const;

  /// Queues a fill of `out` with the box of its shape that begins at `start` in this tensor.
  void fill(const Client& client, const TensorRef& out, const Dims& start) const;

  /// Does all of that but the launch: checks, uploads, tables and the compile.
  RequestPlan prepare(const Client& client, const TensorRef& out, const Dims& start) const {
    return prepare(client, out, start, false);
  }

  /// The IR that fills a dense output on a device with these properties.
  detail::Program trace(const DeviceProperties& device) const;

 private:
  RequestPlan prepare(const Client& client, const TensorRef& out, const Dims& start,
                      bool at_once) const;

  /// The memory of the tensor parameters, on the host.
  std::vector<Handle> arrays_;
  /// Exactly one of these is there.
  std::optional<Distribution> distribution_;
  std::optional<StreamCall> call_;
  DType dtype_;
  Dims shape_;
  Window window_;
  Key key_;
  Engine engine_;
  /// So that box after box does not build a vector's table again.
  std::shared_ptr<detail::KeptTable> table_;
};

}  // namespace randjit
