// 64-bit lanes: their order in AVX2's registers, and the operations that LLVM does badly.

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

Reg wide_mul_hi(Writer& w, const Reg& a, const Reg& b) {
  const auto low = [&](const Reg& x) { return w.binary("and", x, constant(x.type, 0xFFFFFFFF)); };
  const auto high = [&](const Reg& x) { return w.binary("lshr", x, constant(x.type, 32)); };
  const std::array left{low(a), high(a)};
  const std::array right{low(b), high(b)};
  const auto product = [&](int m, int n) { return w.binary("mul", left[m], right[n]); };
  const Reg carry = high(product(0, 0));
  const Reg first = w.binary("add", product(1, 0), carry);
  const Reg first_low = low(first);
  const Reg second = high(w.binary("add", product(0, 1), first_low));
  const Reg carries = w.binary("add", high(first), second);
  return w.binary("add", product(1, 1), carries);
}

Reg wide_to_f32(Writer& w, const Reg& a, bool is_signed) {
  // Where f64 could lose the low 11 bits, bit 11 stands for them, which is all that f32 needs.
  const Reg low_bits = constant(a.type, 0x7FF);
  const Reg sticky = w.binary("add", w.binary("and", a, low_bits), low_bits);
  const Reg coarse = w.binary("and", w.binary("or", a, sticky), constant(a.type, ~u64{0x7FF}));
  const Reg size = is_signed ? w.intrinsic("abs", {a, flag(false)}) : a;
  const Reg fits = w.compare("icmp ult", size, constant(a.type, u64{1} << 53));
  return w.convert(is_signed ? "sitofp" : "uitofp", w.select(fits, a, coarse),
                   Type::real(32, a.type.lanes));
}

}  // namespace randjit::detail::llvm
