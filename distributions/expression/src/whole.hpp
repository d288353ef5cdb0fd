#pragma once

#include "terms.hpp"

// Free names are reals, yet ids and timestamps must keep all their 64 bits. See `Whole`.

namespace randjit::expression {

/// A number or an element that comes from outside the expression, or a literal.
Term given_term(Value value, Sort sort);

/// Adds `whole` to the term that a function or a `where` gave, and mends its value by it.
Term with_whole(Term term, const Node& node, std::span<const Term> inputs);

/// The term's value as `type`, which is i64 or u64, and whether that is exact.
std::pair<Value, Value> as_integer(const Term& term, DType type);

/// The term for a place that takes only whole numbers. If that is not sure, it is required.
Value as_whole_number(const Term& term, DType dtype, std::string_view what);

}  // namespace randjit::expression
