#include "randjit/distributions/expression.hpp"

#include <limits>

#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/registry.hpp"
#include "syntax.hpp"

namespace randjit {
namespace {

using expression::Syntax;

Scalar literal(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::number) return syntax.number;
  if (syntax.kind == Syntax::Kind::name && syntax.text == "inf") {
    return std::numeric_limits<f64>::infinity();
  }
  if (syntax.kind != Syntax::Kind::prefix || syntax.text != "-") {
    syntax.where.reject("expected a number");
  }
  const Scalar number = literal(syntax.parts[0]);
  if (number.type() == DType::i64) return -static_cast<i64>(number.bits());
  return -number.real();
}

}  // namespace

Scalar parse_number(std::string_view text) {
  return literal(expression::parse({std::string(text)}));
}

Distribution parse_distribution(std::string_view spec, std::span<const NamedParam> params,
                                std::span<const Definition> /*families*/) {
  const Syntax call = expression::parse({std::string(spec)});
  if (call.kind != Syntax::Kind::name && call.kind != Syntax::Kind::call) {
    call.where.reject("expected a distribution's name or a call of one");
  }
  std::vector<ParamValue> in_order;
  std::vector<NamedParam> named(params.begin(), params.end());
  for (const Syntax& argument : call.parts) {
    if (argument.label.empty()) {
      in_order.emplace_back(literal(argument));
    } else {
      named.push_back({argument.label, literal(argument)});
    }
  }
  return family(call.text).bind(std::move(in_order), named);
}

}  // namespace randjit
