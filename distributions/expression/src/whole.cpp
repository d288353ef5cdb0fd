#include "whole.hpp"

#include <algorithm>

#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::expression {
namespace {

std::optional<Whole> whole_of(const Term& term) {
  if (term.sort == Sort::real) return term.whole;
  return Whole{cast(term.value.type() == DType::u64 ? DType::u64 : DType::i64, term.value)};
}

/// Whether the whole, read as `type`, is the number itself. Wrapping would be off by 2^64.
Value is_exact(const Term& term, const Whole& whole, DType type) {
  if (term.value.type() == type) return true;
  return whole.known && abs(cast<f64>(cast(type, whole.value)) - cast<f64>(term.value)) < 0x1p62;
}

bool survives_wrapping(const Node& node) {
  constexpr std::array<std::string_view, 7> names{"+", "-", "*", "floor", "ceil", "trunc", "round"};
  return node.op == Node::Op::where || std::ranges::count(names, node.function->name) != 0;
}

}  // namespace

Term given_term(Value value, Sort sort) {
  Term term{value, sort};
  const DType type = value.type();
  if (sort != Sort::real) return term;
  if (!is_float(type)) {
    term.whole = {cast(type == DType::u64 ? type : DType::i64, value), true, size_of(type) == 8};
  } else if (type == DType::f64 && is_invariant(value)) {
    term.whole = {cast<i64>(value), value == floor(value) && abs(value) < 0x1p63};
  }
  return term;
}

Term with_whole(Term term, const Node& node, std::span<const Term> inputs) {
  const bool chooses = node.op == Node::Op::where;
  const std::span operands = inputs.subspan(chooses ? 1 : 0);
  const Typing typing = chooses ? Typing::number : node.function->typing;
  const bool compares = typing == Typing::comparison && operands.size() == 2;
  if (typing != Typing::number && typing != Typing::rounding && !compares) return term;
  if (std::ranges::count(operands, Sort::real, &Term::sort) == 0) return term;

  Whole result;
  DType type = DType::i64;
  for (const Term& operand : operands) {
    const std::optional<Whole> whole = whole_of(operand);
    if (!whole) return term;
    if (whole->value.type() == DType::u64) type = DType::u64;
    result.from_integers = result.from_integers || whole->from_integers;
  }
  Line values;
  Line known;
  for (const Term& operand : operands) {
    const Whole whole = *whole_of(operand);
    values.push_back(cast(type, whole.value));
    known.push_back(survives_wrapping(node) ? whole.known : is_exact(operand, whole, type));
  }
  if (chooses) {
    const Value condition = cast<bool>(inputs[0].value);
    result.value = select(condition, values[0], values[1]);
    result.known = select(condition, known[0], known[1]);
    term.whole = result;
    return term;
  }
  if (node.function->name == "sign") return term;
  result.value = node.function->compute(values);
  for (const Value& each : known) result.known = result.known && each;
  if (node.function->divides) result.known = result.known && values[1] != 0;

  const bool is_f64 =
      std::ranges::none_of(
          operands, [](const Term& each) { return each.sort == Sort::real && each.precision; }) &&
      !term.precision;
  if (compares) {
    if (result.from_integers && is_f64) term.value = select(result.known, result.value, term.value);
    return term;
  }
  if (result.from_integers && is_f64) {
    // A difference of u64 may be negative.
    const Value as_signed = cast<f64>(cast<i64>(result.value));
    const Value exact =
        select(abs(as_signed - term.value) < 0x1p62, as_signed, cast<f64>(result.value));
    const Value differs = exact != term.value && abs(exact - term.value) < 0x1p62;
    term.value = select(result.known && differs, exact, term.value);
  }
  term.whole = result;
  return term;
}

std::pair<Value, Value> as_integer(const Term& term, DType type) {
  if (!term.whole) return {cast(type, term.value), false};
  const Value exact = is_exact(term, *term.whole, type);
  return {select(exact, cast(type, term.whole->value), cast(type, term.value)), exact};
}

Value as_whole_number(const Term& term, DType dtype, std::string_view what) {
  if (!is_float(term.value.type())) return term.value;
  const DType type = dtype == DType::u64 ? DType::u64 : DType::i64;
  const auto [integer, exact] = as_integer(term, type);
  const Value real = term.value;
  // Without a whole, going through 64 bits would only cost time.
  const DType target = term.whole ? type : dtype;
  detail::require(
      exact || (real == floor(real) && fits_in(target, real)),
      [&] {
        return fmt::format("{} is {}; it must be a whole number that fits {}", what,
                           detail::shown(real), name_of(dtype));
      },
      std::array{real});
  return term.whole ? integer : cast(dtype, real);
}

}  // namespace randjit::expression
