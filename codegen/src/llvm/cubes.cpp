// What a program has after `cut_at_barriers`: loops over a cube's units, and plane operations. A
// pass that has one of those is exactly one plane.

#include "arithmetic.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {
namespace {

constexpr Type i64 = Type::integer(64);

}  // namespace

void Pass::emit_each_unit(const Instruction& each) {
  const Module& module = function_.module;
  const Region& region = each.regions[0];
  const Instruction& count = program_[each.operands[0]];
  const bool is_known = count.op == Op::constant;
  int chains = static_cast<int>(plane_size) / width_;
  if (!contains(program_, region, spans_plane)) {
    chains = std::min<int>(chains, std::bit_floor<u32>(chains_for(module, region)));
    if (is_known) chains = std::min<int>(chains, std::bit_ceil(ceil_div(count.immediate, width_)));
  }
  const u64 lanes = u64{1} * chains * width_;
  const bool is_full = is_known && count.immediate % lanes == 0;
  Pass pass(function_, chains);
  pass.values_ = values_;

  const Reg end = scalar(each.operands[0]);
  const Reg next = w.slot(i64);
  w.store(word(0), next);
  w.loop_while([&] { return w.compare("icmp ult", w.load(i64, next), end); },
               [&] {
                 const Reg x = w.load(i64, next);
                 pass.run_units(region, x, is_full ? std::nullopt : std::optional(end));
                 w.store(w.binary("add", x, word(lanes)), next);
               });
  function_.drain_pending(region);
}

/// Then it is a constant vector, and so is a test for a plane's first unit.
bool Pass::is_own_lane(Id masked) const {
  const Instruction& mask = program_[program_[masked].operands[1]];
  return lanes() == plane_size && spreads_[masked].in_block && mask.op == Op::constant &&
         mask.immediate == plane_size - 1;
}

Reg Pass::plane_scalar(const Instruction& instruction) {
  const Id source = instruction.operands[0];
  if (instruction.op == Op::ballot) return w.resize(to_bits(among_active(vectors(source))), 32);
  if (spreads_[source].uniform()) return scalar(source);
  const Id lane = instruction.operands[1];
  if (program_[lane].op != Op::constant) {
    return by_lane(source)(w.binary("and", w.resize(scalar(lane), 64), word(plane_size - 1)));
  }
  const u64 number = program_[lane].immediate % plane_size;
  const Reg vector = in_plain_order(source)[number / width_];
  return w.assign(vector.type.with_lanes(0),
                  fmt::format("extractelement {}, i32 {}", vector.typed(), number % width_));
}

Vectors Pass::plane_vectors(const Instruction& instruction) {
  const Vectors values = in_plain_order(instruction.operands[0]);
  const Type type = values[0].type;
  if (instruction.op == Op::exchange) {
    const int distance = static_cast<int>(instruction.immediate);
    return per_chain([&](int chain) {
      const Reg& other = values[chain ^ (distance / width_)];
      return wide_.flip_wide(
          w, w.shuffle(other, other, width_, [&](int n) { return n ^ (distance % width_); }));
    });
  }
  const Reg array = w.splat(spill(values), width_);
  const Vectors lanes = vectors(instruction.operands[1]);
  return per_chain([&](int chain) {
    const Type words = lanes[chain].type;
    const Reg lane = w.binary("and", lanes[chain], constant(words, plane_size - 1));
    const Reg bytes = w.binary("mul", lane, constant(words, type.bits / 8));
    return wide_.flip_wide(w, w.gather(type, w.offset(array, bytes)));
  });
}

}  // namespace randjit::detail::llvm
