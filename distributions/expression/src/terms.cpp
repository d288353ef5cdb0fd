// The rules for types and precision.

#include "terms.hpp"

#include <algorithm>

#include "limits.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/distributions/rounding.hpp"
#include "whole.hpp"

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
  Term term{function.compute(operands), node.sort};
  if (node.sort == Sort::real) term.precision = precision_of(inputs);
  if (function.divides && sort == Sort::integer) {
    detail::require(operands[1] != 0, [] { return "an integer is divided by zero"; });
  }
  return with_whole(term, node, inputs);
}

Term where_term(const Node& node, std::span<const Term> inputs) {
  const Value condition = cast<bool>(inputs[0].value);
  const Line sides = converted(inputs.subspan(1), node.sort);
  return with_whole({select(condition, sides[0], sides[1]), node.sort,
                     node.sort == Sort::real ? precision_of(inputs.subspan(1)) : std::nullopt},
                    node, inputs);
}

Term cast_term(const Node& node, const Term& input) {
  const DType dtype = *node.dtype;
  const Value& value = input.value;
  if (is_float(dtype)) return {cast(dtype, value), node.sort, detail::working_type(dtype)};
  if (is_integer(dtype) && is_integer(value.type())) return {saturated(value, dtype), node.sort};
  if (is_float(value.type())) {
    detail::require(!is_nan(value), [&] {
      return fmt::format("nan is cast to {}, which cannot hold it", name_of(dtype));
    });
  }
  return {size_of(dtype) == 8 ? as_integer(input, dtype).first : cast(dtype, value), node.sort};
}

/// Its inputs are the condition, and then those parameters that the message shows.
Term requirement_term(const Node& node, std::span<const Term> inputs) {
  Line values;
  for (const Term& input : inputs.subspan(1)) {
    if (values.size() < detail::Failure::most_values) values.push_back(input.value);
  }
  const auto message = [&] {
    std::string text = node.words[0];
    for (std::size_t n = 0; n < values.size(); ++n) {
      text += fmt::format(", and {} is {}", node.words[n + 1], detail::shown(values[n]));
    }
    return text;
  };
  detail::require(cast<bool>(inputs[0].value), message, values);
  return {true, node.sort};
}

/// An i64, which is required to be whole.
Value as_count(const Term& term, std::string_view what) {
  const Value whole = as_whole_number(term, DType::i64, what);
  return whole.type() == DType::u64 ? saturated(whole, DType::i64) : cast<i64>(whole);
}

/// One that is not valid is 0.
Term index_term(const Node& node, std::span<const Term> inputs) {
  const Value index = as_count(inputs[0], "an index");
  const Value extent = cast<i64>(inputs[1].value);
  const Value is_within = cast<u64>(index) < cast<u64>(extent);
  detail::require(
      is_within,
      [&] {
        return fmt::format("an index of {} is {}; it must be at least 0 and below {}",
                           node.words[0], detail::shown(index), detail::shown(extent));
      },
      std::array{index, extent});
  return {select(is_within, index, 0), node.sort};
}

/// A loop whose count is not valid has no turns.
Term turns_term(const Node& node, std::span<const Term> inputs) {
  const Value count = as_count(inputs[0], "a loop's count");
  const Value outer = inputs.size() > 1 ? inputs[1].value : constant(DType::i64, 1);
  const Value is_valid = cast<u64>(count) <= max_turns && count * outer <= max_turns;
  detail::require(
      is_valid,
      [&] {
        return fmt::format(
            "a loop's count is {}; it must be at least 0, and {}at most {}", detail::shown(count),
            inputs.size() > 1 ? "times those of the loops around it " : "", max_turns);
      },
      std::array{count});
  return {select(is_valid, count, 0), node.sort};
}

Term plain_term(const Node& node, std::span<const Term> inputs) {
  switch (node.op) {
    case Op::function: return function_term(node, inputs);
    case Op::where: return where_term(node, inputs);
    case Op::cast: return cast_term(node, inputs[0]);
    case Op::requirement: return requirement_term(node, inputs);
    case Op::guarded: return inputs[0];
    case Op::index: return index_term(node, inputs);
    case Op::turns: return turns_term(node, inputs);
    default: return given_term(constant(node.number.type(), node.number), node.sort);
  }
}

}  // namespace

bool is_computed(const Node& node) {
  constexpr std::array computed{Op::constant,    Op::function, Op::where, Op::cast,
                                Op::requirement, Op::guarded,  Op::index, Op::turns};
  return std::ranges::count(computed, node.op) != 0;
}

Term compute(const Node& node, std::span<const Term> inputs, DType dtype) {
  Term term = plain_term(node, inputs);
  if (node.sort == Sort::boolean && node.random && is_float(dtype)) {
    term.precision = detail::working_type(dtype);
  }
  return term;
}

}  // namespace randjit::expression
