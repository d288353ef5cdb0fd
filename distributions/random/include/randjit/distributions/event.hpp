#pragma once

#include "randjit/core/client.hpp"
#include "randjit/distributions/family.hpp"
#include "randjit/distributions/window.hpp"

// Families whose parameters or draws are arrays. One draw is an event, and its numbers are its
// components. The host turns each vector or matrix into a table, which the sampler indexes freely.

namespace randjit {

enum class Span : u8 {
  /// A draw is one element.
  element,
  /// A draw is the output's last axis, and any component can be had without the others.
  components,
  /// A draw is the output's last axis, and one unit makes all the components that are wanted.
  whole,
};

/// One draw, as its sampler sees it. Indices may be u32 or u64.
class Event {
 public:
  virtual ~Event() = default;

  /// The length of the vector parameter or of the draw, as u64.
  virtual Value length() const = 0;
  /// The wanted components are those from `begin` up to but excluding `end`. Both are u64, and no
  /// component's value may depend on them. Only a draw made whole wants more than one.
  virtual Value begin() const = 0;
  virtual Value end() const = 0;

  /// An entry of this draw's table, in which it must lie.
  virtual Value table(Value index) const = 0;
  /// A parameter that is a number. A bad one makes the draw invalid, and reads as its example.
  virtual Value param(std::size_t number, Value component) const = 0;

  /// How many numbers of `Draws::real()` a unit can keep while it makes a whole draw, if the
  /// `EventSpec` asks. It may be none. Their indices must be below this.
  virtual u32 room_for_notes() const = 0;
  virtual void note(Value index, Value value) = 0;
  virtual Value noted(Value index) = 0;

  /// If the units of a plane make the draw together, this one's u32 lane.
  virtual std::optional<Value> lane() const { return {}; }

  /// Stores a component if it is wanted.
  virtual void put(Value component, Value value) = 0;
  /// Likewise for the components from `first` on, which a device can then store at once.
  virtual void put_line(Value first, std::span<const Value> values) {
    for (u32 n = 0; n < values.size(); ++n) put(first + n, values[n]);
  }
};

/// One vector or matrix on the host, with every number in its parameter's domain.
struct TableSource {
  std::span<const f64> numbers;
  std::size_t length;
  /// What the numbers were given as, and what the table holds.
  DType given;
  DType stored;
};

/// Host code here decides bits, so it may use only operations that IEEE 754 rounds exactly.
struct TableSpec {
  /// u64 or f64; by default `Draws::real()`.
  std::optional<DType> type{};
  /// The entries in the table of a vector of this length.
  std::function<std::size_t(std::size_t length)> size{};
  /// Optional: changes all the rows of a parameter at once, before `fill` sees them.
  std::function<void(const Client&, const Param&, std::span<f64> rows, std::size_t length)>
      convert{};
  /// Writes a table that starts as zeros, floats as f64 bit patterns. Throws an Error that says
  /// what is wrong with a row that has no table, as in "is all zeros; ...".
  std::function<void(const TableSource&, std::span<u64> table)> fill{};
  /// Optional: queues kernels that write the very tables of `convert` and `fill`, so that a
  /// parameter on a GPU need not come to the host. They must check its numbers themselves.
  std::function<void(const Client&, const Param&, const TensorRef& rows, const TensorRef& tables)>
      queue{};
  /// A parameter for which `convert` runs a kernel. A GPU uses `queue` for it even when it is on
  /// the host, and `check_converted` then first rejects each row that `fill` would.
  std::string converted{};
  std::function<void(std::span<const f64> row)> check_converted{};
};

/// Of a family's vector and matrix parameters exactly one must be given. If it has none, its first
/// parameter is the optional length of a draw.
struct EventSpec {
  Span span = Span::element;
  i64 example_length = 0;
  /// Results run from 0 to the length less one, and the dtype must hold them all.
  bool gives_indices = false;
  TableSpec table{};
  /// The draws are those of the whole event.
  std::function<void(const Draws&, Event&)> sample;
  /// Optional, with `Span::components`. Draws of at most `longest_short` components may instead be
  /// made whole by `sample_short`, which must give the same values.
  i64 longest_short = 0;
  std::function<void(const Draws&, Event&)> sample_short{};
  /// Draws of at least this many components are made sooner with notes. 0 if none are.
  i64 takes_notes_from = 0;
  /// Likewise by a whole plane, on a GPU.
  i64 fills_a_plane_from = 0;
  /// No parameter gives a draw's length, which is that of the global shape's last axis.
  bool has_any_length = false;
  /// Optional, with `has_any_length`: the table for that length, which must last for ever.
  std::span<const u32> (*fixed_table)(i64 length) = nullptr;
};

namespace detail {

/// A tensor parameter broadcast to an output of `shape`. A vector or matrix keeps its own axes,
/// which follow those that count draws.
TensorRef broadcast_param(const Family& family, const Param& param, const TensorRef& tensor,
                          const Dims& shape, const Window* window);

}  // namespace detail

}  // namespace randjit
