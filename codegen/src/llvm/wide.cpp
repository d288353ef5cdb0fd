#include "wide.hpp"

namespace randjit::detail::llvm {

int WideOrder::lane_at(Type type, int n) const {
  return permutes_ && type.bits == 64 ? (n & 1) | ((n & 2) << 1) | ((n & 4) >> 1) : n;
}

Reg WideOrder::flip(Writer& w, const Reg& a) const {
  if (!permutes_) return a;
  return w.shuffle(a, a, a.type.lanes, [&](int n) { return lane_at(Type::integer(64), n); });
}

Reg WideOrder::join(Writer& w, const Reg& low, const Reg& high) const {
  const Type type = Type::integer(64, low.type.lanes);
  const auto source = [&](int n) { return lane_at(type, n / 2) + (n % 2 * type.lanes); };
  return w.convert("bitcast", w.shuffle(low, high, 2 * type.lanes, source), type);
}

Reg WideOrder::low_half(Writer& w, const Reg& a) const {
  const Reg words = w.convert("bitcast", a, Type::integer(32, 2 * a.type.lanes));
  return w.shuffle(words, words, a.type.lanes, [&](int n) { return 2 * lane_at(a.type, n); });
}

}  // namespace randjit::detail::llvm
