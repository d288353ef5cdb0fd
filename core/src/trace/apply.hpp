#pragma once

#include "randjit/core/detail/ir.hpp"
#include "randjit/core/value.hpp"

namespace randjit::detail {

/// The type that `operands` share, which their literals then take.
DType unify(std::string_view operation, std::span<Value> operands);

/// Folds, simplifies or records one well-typed primitive.
Value apply(Op op, DType result, std::span<const Value> operands);

/// An operation whose operands share a type. f16 and bf16 go through f32.
Value arithmetic(Op op, std::initializer_list<Value> operands);

}  // namespace randjit::detail
