#pragma once

#include "graph.hpp"

namespace randjit::expression {

/// A real that is made of whole numbers, worked out again in integers, since f64 holds only 53
/// bits.
struct Whole {
  /// i64 or u64, and right but for wrapping.
  Value value;
  /// False where a number in it has a fraction.
  Value known = true;
  /// It comes from 64-bit integers, and not only from floats that may happen to be whole.
  bool from_integers = false;
};

/// A node's value at one element.
struct Term {
  /// In any type that holds it exactly. It is converted when it is used.
  Value value;
  Sort sort;
  /// The float type in which it pulls real arithmetic. Without one, that is done in f64.
  std::optional<DType> precision{};
  std::optional<Whole> whole{};
};

/// Whether `compute` takes the node, which is when it is a function of its inputs alone.
bool is_computed(const Node& node);

/// The node's term, in a kernel or on the host. `dtype` is the output's. It `require`s what the
/// node needs of its inputs.
Term compute(const Node& node, std::span<const Term> inputs, DType dtype);

}  // namespace randjit::expression
