#pragma once

#include "randjit/core/client.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/family.hpp"
#include "randjit/distributions/key.hpp"
#include "randjit/distributions/window.hpp"

namespace randjit {

namespace detail {
struct Program;

/// Rejects a generator on the host for a stream that is being captured.
void require_no_capture(const Client& client);
}  // namespace detail

/// A key, or a tensor of keys on the device, read when the kernel runs. The tensor's last axis
/// holds `Key::words()` as four u32, or (k, s) as two u64. Any other axes match the output's first
/// axes: each key then fills its part as if that were the whole tensor.
using KeySource = std::variant<Key, TensorRef>;

struct FillOptions {
  Engine engine = Engine::philox4x32_10;
  std::optional<Window> window{};
  /// Integers that broadcast to the output and name each element's position. Any 64-bit id will
  /// do, and a negative one counts as its two's complement. It excludes a window.
  std::optional<TensorRef> index{};
  /// At most two, which add up. They need a window that is valid without them. If they take it out
  /// of the global shape, every element is invalid.
  std::vector<Shift> shifts{};
};

/// Queues a fill of `out`. An element's value depends only on the key, the engine, the distribution
/// and its position, which is its row-major index in the global tensor. A tensor parameter may be
/// `out` itself, and must otherwise not share its memory.
///
/// An invalid element fails the call and leaves `out` partly written, unless `out` is also an
/// input. A GPU does not wait to see: the next launch, copy or `sync` on that device fails instead.
void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options = {});

/// Fills one output for each result of an expression such as `x = normal(); x, x * x`. They have
/// one shape, and any dtypes and strides.
void fill(const Client& client, const KeySource& key, const Distribution& distribution,
          std::span<const TensorRef> outs, const FillOptions& options = {});

/// Fills with the generator's next key. A call that fails does not advance it.
void fill(const Client& client, Generator& generator, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options = {});

namespace detail {
/// `fill`, by a second kernel that makes each element alone. For a handful it is the quicker one
/// where the engine works in tiles.
void fill_few(const Client& client, const Key& key, const Distribution& distribution,
              const TensorRef& out, Engine engine);
}  // namespace detail

/// The IR that such a fill compiles for a device with these properties. No memory is touched.
detail::Program trace_fill(const DeviceProperties& device, const KeySource& key,
                           const Distribution& distribution, const TensorRef& out,
                           const FillOptions& options = {});

/// The same for a dense output and a key passed by value.
detail::Program trace_fill(const DeviceProperties& device, const Distribution& distribution,
                           DType dtype, Engine engine = Engine::philox4x32_10);

/// A fill that is checked and compiled. Running it neither traces nor allocates, as long as the
/// strides keep their class and the parameters their kinds. Safe across threads.
class Plan {
 public:
  void run(const Key& key, const TensorRef& out) const;
  void run(Generator& generator, const TensorRef& out) const;
  /// With keys in the device's memory. The first such run compiles.
  void run(const TensorRef& keys, const TensorRef& out) const;
  /// With other parameter values, and perhaps another window.
  void run(const KeySource& key, std::span<const ParamValue> params, const TensorRef& out,
           const std::optional<Window>& window = {}) const;

  /// The same plan, run on the caller's CUDA stream.
  Plan on(void* stream) const;
  /// The same plan, with a promise that its vectors and matrices no longer change. That spares each
  /// run a look at all their numbers.
  Plan frozen() const;

  /// All that its kernel was compiled for, as text. Fills that differ in none of it share the
  /// kernel.
  std::string kernel_id() const;

 private:
  struct State;
  friend Plan prepare(const Client&, const Distribution&, const TensorSpec&, const FillOptions&);
  Plan(Client client, std::shared_ptr<const State> state)
      : client_(std::move(client)), state_(std::move(state)) {}

  Client client_;
  std::shared_ptr<const State> state_;
  bool frozen_ = false;
};

/// The plan borrows the tensors in `distribution` and `options`, and each run reads their current
/// values. A vector or matrix in a GPU's memory must not change, and a run fails if it has.
Plan prepare(const Client& client, const Distribution& distribution, const TensorSpec& out,
             const FillOptions& options = {});

}  // namespace randjit
