#include "polynomial.hpp"

#include "format.hpp"
#include "randjit/core/math.hpp"

namespace randjit {

Value horner(Value x, std::initializer_list<Value> coefficients) {
  if (x.is_literal()) x = x.as(DType::f64);
  return math::on_float("horner", x, [&](Value a) {
    Value sum = constant(a.type(), 0);
    for (const Value* term = coefficients.end(); term != coefficients.begin(); --term) {
      const Value next = cast(a.type(), term[-1].as(term[-1].is_literal() ? a.type() : x.type()));
      sum = term == coefficients.end() ? next : fma(sum, a, next);
    }
    return sum;
  });
}

}  // namespace randjit

namespace randjit::fitted {
namespace {

/// Horner's rule on every `stride`-th coefficient from `first`.
template <class T>
Value chain(Value x, std::initializer_list<T> terms, f64 factor, int first, int stride) {
  int n = first + (static_cast<int>(terms.size()) - 1 - first) / stride * stride;
  Value sum = constant(x.type(), factor * terms.begin()[n]);
  for (n -= stride; n >= first; n -= stride) sum = fma(sum, x, factor * terms.begin()[n]);
  return sum;
}

template <class T>
Value evaluate(Value x, std::initializer_list<T> terms, f64 factor) {
  constexpr std::size_t longest_chain = 8;
  if (terms.size() <= longest_chain) return chain(x, terms, factor, 0, 1);
  // Two chains halve the latency. The two leading terms stay outside them, for accuracy.
  const Value square = x * x;
  const Value even = chain(square, terms, factor, 2, 2);
  const Value tail = fma(chain(square, terms, factor, 3, 2), x, even);
  return fma(fma(tail, x, factor * terms.begin()[1]), x, factor * terms.begin()[0]);
}

template <class T>
Value evaluate_onto(Value addend, Value x, std::initializer_list<T> terms) {
  const Value square = x * x;
  const Value odd = chain(square, terms, 1, 1, 2);
  const Value tail = fma(chain(square, terms, 1, 2, 2), x, odd);
  return fma(tail, square, fma(x, terms.begin()[0], addend));
}

}  // namespace

Value Polynomial::times_x_plus(Value x, Value addend) const {
  return x.type() == DType::f32 ? evaluate_onto(addend, x, for_f32)
                                : evaluate_onto(addend, x, for_f64);
}

Value Polynomial::operator()(Value x, f64 factor) const {
  return x.type() == DType::f32 ? evaluate(x, for_f32, factor) : evaluate(x, for_f64, factor);
}

}  // namespace randjit::fitted
