// Stores whose lanes' lines do not follow each other.

#include "arithmetic.hpp"
#include "lines.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {

/// Whether each active lane's line is dense and in bounds. The stride and length are uniform.
Reg Pass::has_whole_lines(const Instruction& access) {
  const Access at(access);
  const Vectors index = in_plain_order(at.index);
  const Type type = index[0].type.with_lanes(0);
  const Reg length = access.checked ? scalar(at.length) : constant(type, ~u64{0});
  const Reg end =
      w.splat(w.intrinsic("usub.sat", {length, constant(type, access.width - 1)}), width_);
  const Reg ragged = any(among_active(per_chain(
      [&](int chain) { return from_condition(w, w.compare("icmp uge", index[chain], end)); })));
  return w.binary("and", w.compare("icmp eq", scalar(at.stride), word(1)),
                  w.binary("xor", ragged, flag(true)));
}

void Pass::scatter_lines(const Instruction& store, const Lines& line) {
  const Access at(store);
  const Type element = line[0][0].type.with_lanes(0);
  const Type whole = element.with_lanes(store.width);
  const Reg sink = w.slot(element, store.width);
  const bool same_bounds =
      store.checked && spreads_[at.index].uniform() && spreads_[at.length].uniform();
  const auto by_elements = [&] {
    for (int n = 0; n < store.width; ++n) {
      const auto one = [&] {
        const Reg values =
            spill(per_chain([&](int chain) { return wide_.flip_wide(w, line[n][chain]); }));
        scatter(values, element, addresses(store, n, sink));
      };
      if (same_bounds) {
        const Reg index = w.binary("add", scalar(at.index), constant(scalar(at.index).type, n));
        w.when(w.compare("icmp ult", index, scalar(at.length)), Writer::Odds::even, one);
      } else {
        one();
      }
    }
  };
  if (store.width == 1 || !spreads_[at.stride].uniform() || !spreads_[at.length].uniform()) {
    by_elements();
    return;
  }
  const auto by_lines = [&] {
    const Reg values = w.slot(element, store.width * lanes());
    for (int chain = 0; chain < chains_; ++chain) {
      for (const Piece& piece : interleave(w, in_chain(line, chain), wide_)) {
        const int offset = (chain * width_ * whole.bytes()) + piece.byte_offset;
        w.store(piece.value, w.offset(values, word(offset)));
      }
    }
    scatter(values, whole, addresses(store, 0, sink));
  };
  w.either(has_whole_lines(store), Writer::Odds::even, by_lines, by_elements);
}

/// Reading each lane back from the stack is several times quicker than extracting it.
void Pass::scatter(const Reg& value_array, Type value_type, const Vectors& pointers) {
  constexpr int lanes_a_turn = 4;
  const Type i64 = Type::integer(64);
  w.line("; scatter");
  const Reg pointer_array = spill(pointers);
  const Reg next = w.slot(i64);
  w.store(word(0), next);
  const auto store_some = [&] {
    const Reg first = w.load(i64, next);
    const auto lane_of = [&](const Reg& array, Type type, int n) {
      return w.load(type, w.offset(w.entry(array, type, first), word(u64{1} * n * type.bytes())));
    };
    for (int n = 0; n < lanes_a_turn; ++n) {
      const Reg value = lane_of(value_array, value_type, n);
      w.store(value, lane_of(pointer_array, Type::pointer(), n));
    }
    w.store(w.binary("add", first, word(lanes_a_turn)), next);
  };
  w.loop_while([&] { return w.compare("icmp ult", w.load(i64, next), word(lanes())); }, store_some);
}

}  // namespace randjit::detail::llvm
