#include "apply.hpp"

#include <bit>

#include "../ir/signature.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

bool is_commutative(Op op) {
  return op == Op::add || op == Op::mul || op == Op::mul_hi || op == Op::bit_and ||
         op == Op::bit_or || op == Op::bit_xor || op == Op::eq || op == Op::ne;
}

/// Identities of an integer or boolean operation whose right side is a constant.
std::optional<Value> simplify(Op op, const Value& a, const Value& b) {
  const u64 bits = b.bits();
  const bool all_ones = bits == truncate_to(b.type(), ~u64{0});
  const bool power_of_two = is_unsigned(b.type()) && std::has_single_bit(bits);
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::bit_xor:
    case Op::shl:
    case Op::shr:
    case Op::rotl:
      if (bits == 0) return a;
      break;
    case Op::bit_or:
      if (bits == 0 || all_ones) return all_ones ? b : a;
      break;
    case Op::bit_and:
      if (bits == 0 || all_ones) return all_ones ? a : b;
      break;
    case Op::mul:
      if (bits <= 1) return bits == 1 ? a : b;
      break;
    case Op::div:
      if (power_of_two) return a >> std::countr_zero(bits);
      break;
    case Op::rem:
      if (power_of_two) return a & (bits - 1);
      break;
    default: break;
  }
  return {};
}

std::string_view allowed_types(Signature signature) {
  switch (signature) {
    case Signature::integer: return "integers";
    case Signature::logic: return "integers or booleans";
    case Signature::real: return "floats";
    default: return "integers or floats";
  }
}

}  // namespace

DType unify(std::string_view operation, std::span<Value> operands) {
  const auto typed = std::ranges::find_if_not(operands, &Value::is_literal);
  DType type = typed != operands.end() ? typed->type() : DType::i64;
  for (const Value& operand : operands) {
    if (typed == operands.end() && !is_float(type) &&
        (is_float(operand.type()) || !operand.scalar().fits(type))) {
      type = operand.type();
    }
    if (!operand.is_literal() && operand.type() != type) {
      reject("{} got {} and {}; its operands must have one type, so cast one", operation,
             name_of(type), name_of(operand.type()));
    }
  }
  for (Value& operand : operands) operand = operand.as(type);
  return type;
}

Value apply(Op op, DType result, std::span<const Value> operands) {
  if (std::ranges::all_of(operands, &Value::is_constant)) {
    std::array<u64, 3> bits{};
    std::ranges::transform(operands, bits.begin(), &Value::bits);
    const DefaultFloatEnv float_env;
    return Value::from_bits(result,
                            evaluate(op, result, operands[0].type(), bits[0], bits[1], bits[2]));
  }
  if (is_commutative(op) && operands[0].is_constant()) {
    return apply(op, result, std::array{operands[1], operands[0]});
  }
  if (operands.size() == 2 && operands[1].is_constant() && !is_float(operands[1].type())) {
    if (const auto simpler = simplify(op, operands[0], operands[1])) return *simpler;
  }
  return Builder::current().pure(op, result, operands);
}

Value arithmetic(Op op, std::initializer_list<Value> operands) {
  std::array<Value, 3> storage;
  const std::span<Value> values(storage.begin(), std::ranges::copy(operands, storage.begin()).out);
  const OpInfo& operation = info(op);
  if (operation.signature == Signature::real && std::ranges::all_of(values, &Value::is_literal)) {
    values[0] = values[0].as(DType::f64);
  }
  const DType type = unify(operation.name, values);
  const DType working = is_half(type) ? DType::f32 : type;
  if (!takes(operation.signature, working)) {
    reject("{} got {}; it takes {}", operation.name, name_of(type),
           allowed_types(operation.signature));
  }
  for (Value& value : values) value = cast(working, value);
  if (operation.signature == Signature::comparison) return apply(op, DType::boolean, values);
  return cast(type, apply(op, working, values));
}

}  // namespace randjit::detail
