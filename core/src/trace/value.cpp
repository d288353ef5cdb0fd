#include "randjit/core/value.hpp"

#include <limits>

#include "apply.hpp"
#include "quarter.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {

using detail::arithmetic;
using detail::Builder;
using detail::Op;
using detail::reject;

namespace {

/// A literal as a constant of its own widest type.
Value typed(const Value& value) { return value.as(value.type()); }

Value shift(Op op, Value a, Value count) {
  if (!is_integer(a.type()) || !is_integer(count.type())) {
    reject("{} got {} and {}; it takes integers", info(op).name, name_of(a.type()),
           name_of(count.type()));
  }
  if (a.is_literal() && !count.is_literal()) a = a.as(count.type());
  return arithmetic(op, {typed(a), cast(a.type(), count)});
}

/// A half of a u64, which is known without arithmetic when the u64 was joined from halves.
Value half_of(Value word, int half) {
  word = word.as(DType::u64);
  if (!word.is_constant()) {
    Builder& builder = Builder::current();
    const detail::Instruction& source = *builder.definition(word);
    if (source.op == Op::join) return builder.value_of(source.operands[half]);
  }
  return cast<u32>(word >> (32 * half));
}

}  // namespace

Value Value::from_bits(DType type, u64 bits) {
  Value value;
  value.type_ = type;
  value.kind_ = Kind::constant;
  value.bits_ = detail::truncate_to(type, bits);
  return value;
}

void Value::mark_assigned() {
  if (const Builder* builder = Builder::active()) builder->mark_assigned(*this);
}

void Value::require_current() const {
  if (assigned_in_ != 0 && Builder::active() != nullptr) Builder::current().require_current(*this);
}

u64 Value::bits() const {
  require_current();
  if (!is_constant())
    reject("a {} value is known only at run time; a constant is needed", name_of(type_));
  return bits_;
}

Value Value::as(DType type) const {
  require_current();
  if (is_literal() && (is_float(type) || !is_float(type_))) return constant(type, scalar());
  if (type_ != type) {
    reject("a value of type {} stands where {} is needed; cast it", name_of(type_), name_of(type));
  }
  return *this;
}

Value constant(DType type, Scalar number) {
  if (!number.fits(type))
    reject("the constant {} does not fit {}", number.to_string(), name_of(type));
  return Value::from_bits(type, number.bits_as(type));
}

Value operator+(Value a, Value b) { return arithmetic(Op::add, {a, b}); }
Value operator-(Value a, Value b) { return arithmetic(Op::sub, {a, b}); }
Value operator*(Value a, Value b) { return arithmetic(Op::mul, {a, b}); }
Value operator/(Value a, Value b) { return arithmetic(Op::div, {a, b}); }
Value operator%(Value a, Value b) { return arithmetic(Op::rem, {a, b}); }
Value operator-(Value a) { return is_float(a.type()) ? arithmetic(Op::neg, {a}) : 0 - a; }

Value operator&(Value a, Value b) { return arithmetic(Op::bit_and, {a, b}); }
Value operator|(Value a, Value b) { return arithmetic(Op::bit_or, {a, b}); }
Value operator^(Value a, Value b) { return arithmetic(Op::bit_xor, {a, b}); }
Value operator~(Value a) { return a ^ Value::from_bits(a.type(), ~u64{0}); }
Value operator&&(Value a, Value b) { return a.as(DType::boolean) & b.as(DType::boolean); }
Value operator||(Value a, Value b) { return a.as(DType::boolean) | b.as(DType::boolean); }
Value operator!(Value a) { return ~a.as(DType::boolean); }

Value operator<<(Value a, Value count) { return shift(Op::shl, a, count); }
Value operator>>(Value a, Value count) { return shift(Op::shr, a, count); }
Value rotl(Value a, Value count) { return shift(Op::rotl, a, count); }

Value operator==(Value a, Value b) {
  return a.type() == DType::boolean ? !(a ^ b) : arithmetic(Op::eq, {a, b});
}
Value operator!=(Value a, Value b) {
  return a.type() == DType::boolean ? a ^ b : arithmetic(Op::ne, {a, b});
}
Value operator<(Value a, Value b) { return arithmetic(Op::lt, {a, b}); }
Value operator<=(Value a, Value b) { return arithmetic(Op::le, {a, b}); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }

Value select(Value condition, Value if_true, Value if_false) {
  std::array operands{condition.as(DType::boolean), if_true, if_false};
  const DType type = detail::unify("select", std::span(operands).subspan(1));
  if (condition.is_constant()) return operands[condition.bits() != 0 ? 1 : 2];
  if (operands[1].same_as(operands[2])) return operands[1];
  return detail::apply(Op::select, type, operands);
}

Value pick(std::span<const Value> line, Value index) {
  if (line.empty()) reject("pick got an empty line; it needs at least one value");
  Line values(line.begin(), line.end());
  for (int bit = 0; values.size() > 1; ++bit) {
    const Value odd = ((index >> bit) & 1) != 0;
    Line halved;
    for (std::size_t n = 0; n < values.size(); n += 2) {
      halved.push_back(n + 1 < values.size() ? select(odd, values[n + 1], values[n]) : values[n]);
    }
    values = halved;
  }
  return values[0];
}

Value min(Value a, Value b) { return select(a < b, a, b); }
Value max(Value a, Value b) { return select(b < a, a, b); }
Value clamp(Value x, Value low, Value high) { return min(high, max(low, x)); }

Value abs(Value a) {
  if (is_float(a.type())) return arithmetic(Op::abs, {a});
  return is_unsigned(a.type()) ? a : select(a < 0, -a, a);
}

Value mul_hi(Value a, Value b) { return arithmetic(Op::mul_hi, {a, b}); }
Value leading_zeros(Value a) { return arithmetic(Op::leading_zeros, {a}); }
Value popcount(Value a) { return arithmetic(Op::popcount, {a}); }

Value join(Value low, Value high) {
  return detail::apply(Op::join, DType::u64, std::array{low.as(DType::u32), high.as(DType::u32)});
}
Value low_half(Value word) { return half_of(word, 0); }
Value high_half(Value word) { return half_of(word, 1); }

Value fma(Value a, Value b, Value c) { return arithmetic(Op::fma, {a, b, c}); }
Value sqrt(Value a) { return arithmetic(Op::sqrt, {a}); }
Value floor(Value a) { return arithmetic(Op::floor, {a}); }
Value ceil(Value a) { return -floor(-a); }
Value trunc(Value a) { return copysign(floor(abs(a)), a); }
Value round_even(Value a) { return arithmetic(Op::round_even, {a}); }
Value assume_number(Value a) { return arithmetic(Op::assume_number, {a}); }
Value is_nan(Value a) { return a != a; }  // NOLINT(misc-redundant-expression)
Value is_finite(Value a) {
  return is_float(a.type()) ? abs(a) < std::numeric_limits<f64>::infinity() : Value(true);
}

Value copysign(Value magnitude, Value sign) {
  std::array operands{magnitude, sign};
  const DType type = detail::unify("copysign", operands);
  if (!is_float(type)) reject("copysign got {}; it takes floats", name_of(type));
  const DType word = unsigned_of(type);
  const u64 sign_bit = min_bits(signed_of(type));
  return bitcast(type, (bitcast(word, operands[0]) & (sign_bit - 1)) |
                           (bitcast(word, operands[1]) & sign_bit));
}

Value cast(DType type, Value a) {
  a = typed(a);
  if (a.type() == type) return a;
  if (type == DType::boolean) return a != 0;
  if (a.type() == DType::boolean) return select(a, constant(type, 1), 0);
  if ((is_half(type) || is_half(a.type())) && type != DType::f32 && a.type() != DType::f32) {
    a = cast<f32>(a);
  }
  if (is_quarter(type)) return detail::narrow_to_quarter(type, a);
  if (is_quarter(a.type())) return detail::widen_quarter(a);
  return detail::apply(Op::cast, type, std::array{a});
}

Value bitcast(DType type, Value a) {
  a = typed(a);
  if (size_of(type) != size_of(a.type()) || type == DType::boolean || a.type() == DType::boolean) {
    reject("bitcast got {} for {}; it takes two numeric types of one size", name_of(a.type()),
           name_of(type));
  }
  if (a.type() == type) return a;
  return detail::apply(Op::bitcast, type, std::array{detail::canonical(a)});
}

Value detail::canonical(Value value) {
  if (value.is_constant()) return value;
  Builder& builder = Builder::current();
  if (builder.nan_of(value) != Builder::Nan::backend_specific) return value;
  // Done on integers, where no compiler may take one NaN for another.
  const DType word = unsigned_of(value.type());
  const Value bits = builder.pure(Op::bitcast, word, std::array{value});
  const u64 magnitude = max_bits(signed_of(word));
  const u64 infinity = Scalar(std::numeric_limits<f64>::infinity()).bits_as(value.type());
  const Value nan = is_half(value.type()) ? (bits & magnitude) > infinity : is_nan(value);
  const Value fixed = select(nan, canonical_nan(value.type()), bits);
  return builder.pure(Op::bitcast, value.type(), std::array{fixed});
}

}  // namespace randjit
