#pragma once

#include "graph.hpp"

namespace randjit::expression {

/// A node's value at one element.
struct Term {
  /// In any type that holds it exactly. It is converted when it is used.
  Value value;
  Sort sort;
  /// The float type in which it pulls real arithmetic. Without one, that is done in f64.
  std::optional<DType> precision{};
  /// False where a parameter was out of range or a proposal gave up.
  Value valid = true;
};

/// Whether `compute` takes the node, which is when it neither draws nor reads an argument.
bool is_computed(const Node& node);

/// The node's term, in a kernel or on the host. `dtype` is the output's.
Term compute(const Node& node, std::span<const Term> inputs, DType dtype);

Value all_valid(std::span<const Term> terms);

}  // namespace randjit::expression
