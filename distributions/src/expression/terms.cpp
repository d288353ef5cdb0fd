// The rules for types and precision.

#include "terms.hpp"

#include <algorithm>

#include "randjit/distributions/rounding.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;

/// The widest precision among the terms that are reals. A random mask has a say only if none has.
std::optional<DType> precision_of(std::span<const Term> terms) {
  std::optional<DType> reals;
  std::optional<DType> masks;
  for (const Term& term : terms) {
    std::optional<DType>& widest = term.sort == Sort::real ? reals : masks;
    widest = std::max(widest, term.precision);
  }
  return reals ? reals : masks;
}

Sort widest_sort(std::span<const Term> terms) {
  return std::ranges::max(terms, {}, &Term::sort).sort;
}

Line converted(std::span<const Term> terms, Sort sort) {
  const DType whole = sort == Sort::boolean ? DType::boolean : DType::i64;
  const DType type = sort == Sort::real ? precision_of(terms).value_or(DType::f64) : whole;
  Line values;
  for (const Term& term : terms) values.push_back(cast(type, term.value));
  return values;
}

Term function_term(const Node& node, std::span<const Term> inputs) {
  const Function& function = *node.function;
  const Sort sort = function.typing == Typing::comparison
                        ? std::max(widest_sort(inputs), Sort::integer)
                        : node.sort;
  const Line operands = converted(inputs, sort);
  Term term{function.compute(operands), node.sort, {}, all_valid(inputs)};
  if (node.sort == Sort::real) term.precision = precision_of(inputs);
  if (function.divides && sort == Sort::integer) term.valid = term.valid && operands[1] != 0;
  return term;
}

Term where_term(const Node& node, std::span<const Term> inputs) {
  const Value condition = cast<bool>(inputs[0].value);
  const Line sides = converted(inputs.subspan(1), node.sort);
  return {select(condition, sides[0], sides[1]), node.sort,
          node.sort == Sort::real ? precision_of(inputs.subspan(1)) : std::nullopt,
          inputs[0].valid && select(condition, inputs[1].valid, inputs[2].valid)};
}

Term cast_term(const Node& node, const Term& input) {
  const DType dtype = *node.dtype;
  if (is_float(dtype)) {
    return {cast(dtype, input.value), node.sort, detail::working_type(dtype), input.valid};
  }
  const Value number = is_float(input.value.type()) ? !is_nan(input.value) : Value(true);
  const bool saturates = is_integer(dtype) && is_integer(input.value.type());
  return {saturates ? to_stored(input.value, dtype) : cast(dtype, input.value),
          node.sort,
          {},
          input.valid && number};
}

Term plain_term(const Node& node, std::span<const Term> inputs) {
  switch (node.op) {
    case Op::function: return function_term(node, inputs);
    case Op::where: return where_term(node, inputs);
    case Op::cast: return cast_term(node, inputs[0]);
    case Op::requirement:
      return {true, node.sort, {}, inputs[0].valid && cast<bool>(inputs[0].value)};
    case Op::guarded: return {inputs[0].value, node.sort, inputs[0].precision, all_valid(inputs)};
    default: return {constant(node.number.type(), node.number), node.sort};
  }
}

}  // namespace

bool is_computed(const Node& node) {
  return node.op != Op::slot && node.op != Op::draw && node.op != Op::round &&
         node.op != Op::proposal;
}

Term compute(const Node& node, std::span<const Term> inputs, DType dtype) {
  Term term = plain_term(node, inputs);
  if (node.sort == Sort::boolean && node.random && is_float(dtype)) {
    term.precision = detail::working_type(dtype);
  }
  return term;
}

Value all_valid(std::span<const Term> terms) {
  Value valid = true;
  for (const Term& term : terms) valid = valid && term.valid;
  return valid;
}

}  // namespace randjit::expression
