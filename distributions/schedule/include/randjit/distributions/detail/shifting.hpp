#pragma once

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/driver.hpp"

// A window whose start is known only when the kernel runs.

namespace randjit::detail {

struct Shifting {
  /// Rejects shifts that do not suit the window or the output.
  Shifting(std::span<const Shift> given, const std::optional<Window>& moved, const TensorRef& out);

  /// An operand whose number, or whose place in its tensor, moves with the start.
  struct Follower {
    std::size_t operand;
    /// How far, for a step along each axis of the window.
    Dims strides;
  };

  void append_key(std::pmr::vector<u64>& key) const;
  /// In the order that `ShiftedStart` declares them.
  void append_arguments(std::pmr::vector<u64>& words, const FillJob& job) const;

  std::span<const Shift> shifts;
  const Window& window;
  const Dims& shape;
  std::vector<Follower> followers;
};

/// How far the shifts move things, as u64 values inside the kernel. Nothing moves if the window
/// would leave the global shape, so all addresses stay in bounds.
struct ShiftedStart {
  ShiftedStart(Builder& builder, const Shifting& shifting);

  /// What every element requires.
  std::vector<Check> checks;
  Value position;
  /// The number that errors call an element.
  Value number;
  /// One for each follower.
  Line operands;
};

}  // namespace randjit::detail
