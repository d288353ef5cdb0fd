// Variables, masks, branches and loops.

#include <utility>

#include "arithmetic.hpp"
#include "pass.hpp"
#include "swizzle.hpp"

namespace randjit::detail::llvm {

using Odds = Writer::Odds;

void Pass::emit_variable(Id id) {
  const Instruction& instruction = program_[id];
  const Id variable = instruction.op == Op::declare ? id : instruction.operands[0];
  const bool varying = spreads_[variable].varying;
  const Type type = Type::of(instruction.type, varying ? width_ : 0);
  std::vector<Reg>& slots = values_[variable];
  while (std::ssize(slots) < (varying ? chains_ : 1)) slots.push_back(w.slot(type));

  if (instruction.op == Op::get) {
    for (const Reg& slot : slots) values_[id].push_back(w.load(type, slot));
    return;
  }
  const Id source = instruction.operands.back();
  const bool swizzled = swizzled_[variable];
  const std::vector<Reg> value = varying ? vectors_in_order(source, swizzled) : scalars(source);
  // A clean pass has no mask, even in a branch.
  const bool masked =
      instruction.op == Op::set && spreads_.needs_mask(id) && !mask_.vectors.empty();
  for (std::size_t n = 0; n < slots.size(); ++n) {
    Reg next = value[n];
    if (masked) {
      const Reg active = swizzled ? swizzle(w, mask_.vectors[n]) : mask_.vectors[n];
      next = blend(active, next, w.load(type, slots[n]));
    }
    w.store(next, slots[n]);
  }
}

Vectors Pass::among_active(const Vectors& condition) {
  if (mask_.vectors.empty()) return condition;
  return per_chain(
      [&](int chain) { return w.binary("and", condition[chain], mask_.vectors[chain]); });
}

Reg Pass::to_bits(const Vectors& booleans) {
  Reg bits = word(0);
  for (std::size_t chain = 0; chain < booleans.size(); ++chain) {
    const Reg packed =
        w.convert("bitcast", to_condition(w, booleans[chain]), Type::integer(width_));
    bits = w.binary("or", bits, w.binary("shl", w.resize(packed, 64), word(chain * width_)));
  }
  return bits;
}

Reg Pass::any(const Vectors& booleans) {
  Reg merged = booleans[0];
  for (const Reg& chain : std::span(booleans).subspan(1)) merged = w.binary("or", merged, chain);
  return w.compare("icmp ne", to_bits({merged}), word(0));
}

Reg Pass::active_bits() {
  return mask_.vectors.empty() ? word(~u64{0} >> (64 - lanes())) : to_bits(mask_.vectors);
}

Reg Pass::all_active() {
  return mask_.all ? *mask_.all
                   : w.compare("icmp eq", active_bits(), word(~u64{0} >> (64 - lanes())));
}

std::pair<Reg, Reg> Pass::distance_to_bound(Id condition) {
  const Id position = program_[condition].operands[0];
  const Reg first = scalar(position);
  const Reg limit = scalar(program_[condition].operands[1]);
  const Reg starts_below =
      w.compare(is_signed(program_[position].type) ? "icmp slt" : "icmp ult", first, limit);
  return {starts_below, w.binary("sub", limit, first)};
}

std::optional<Reg> Pass::holds_for_all(Id condition) {
  if (!spreads_.is_bound_check(condition) || !mask_.all) return {};
  const auto [starts_below, distance] = distance_to_bound(condition);
  const u64 span = spreads_[program_[condition].operands[0]].step * (lanes() - 1);
  const Reg has_room = w.compare("icmp ugt", distance, constant(distance.type, span));
  return w.binary("and", *mask_.all, w.binary("and", starts_below, has_room));
}

/// Runs `body` for the active lanes where `condition` holds, if there are any. Where `all` is true,
/// the condition is not even computed.
void Pass::under(const std::optional<Reg>& all, FunctionRef<Vectors()> condition, bool rare,
                 FunctionRef<void()> body) {
  const Type type = Type::of(DType::boolean, width_);
  const Vectors slots = per_chain([&](int /*chain*/) { return w.slot(type); });
  const Writer::Label taken = w.new_label();
  const Writer::Label after = w.new_label();
  if (all) {
    const Writer::Label partial = w.new_label();
    for (const Reg& slot : slots) w.store(constant(type, ~u64{0}), slot);
    w.branch(*all, taken, partial, Odds::likely);
    w.begin(partial);
  }
  const Vectors narrowed = among_active(condition());
  for (int chain = 0; chain < chains_; ++chain) w.store(narrowed[chain], slots[chain]);
  w.branch(any(narrowed), taken, after, rare ? Odds::unlikely : Odds::even);

  w.begin(taken);
  Mask outer =
      std::exchange(mask_, {per_chain([&](int chain) { return w.load(type, slots[chain]); }), all});
  body();
  mask_ = std::move(outer);
  w.jump(after);
  w.begin(after);
}

void Pass::under_first(const Reg& count, FunctionRef<void()> body) {
  const auto below_count = [&] {
    const Reg limit = w.splat(w.resize(count, 32), width_);
    const Vectors numbers = ramp(constant(Type::integer(32), 0), 1);
    return per_chain(
        [&](int chain) { return from_condition(w, w.compare("icmp slt", numbers[chain], limit)); });
  };
  under(w.compare("icmp uge", count, word(lanes())), below_count, false, body);
}

void Pass::emit_branch(const Instruction& branch) {
  const Id condition = branch.operands[0];
  const Region& then = branch.regions[0];
  const Region& otherwise = branch.regions[1];
  if (!spreads_[condition].varying) {
    w.either(
        scalar(condition), branch.rare ? Odds::unlikely : Odds::even, [&] { emit(then); },
        [&] { emit(otherwise); });
    return;
  }
  if (!then.empty()) {
    under(
        holds_for_all(condition), [&] { return vectors(condition); }, branch.rare,
        [&] { emit(then); });
  }
  const auto negated = [&] {
    const Vectors held = vectors(condition);
    return per_chain([&](int chain) {
      return w.binary("xor", held[chain], constant(held[chain].type, ~u64{0}));
    });
  };
  if (!otherwise.empty()) under({}, negated, false, [&] { emit(otherwise); });
}

void Pass::emit_loop(const Instruction& loop) {
  const Id condition = loop.operands[0];
  if (!spreads_[condition].varying) {
    w.loop_while(
        [&] {
          emit(loop.regions[0]);
          return scalar(condition);
        },
        [&] { emit(loop.regions[1]); });
    return;
  }
  // The lanes that are still looping.
  const Type type = Type::of(DType::boolean, width_);
  const Vectors slots = per_chain([&](int /*chain*/) { return w.slot(type); });
  const auto remember_mask = [&] {
    for (int chain = 0; chain < chains_; ++chain) {
      w.store(mask_.vectors.empty() ? constant(type, ~u64{0}) : mask_.vectors[chain], slots[chain]);
    }
  };
  remember_mask();
  const Mask outer = mask_;
  w.loop_while(
      [&] {
        mask_ = {per_chain([&](int chain) { return w.load(type, slots[chain]); }), {}};
        emit(loop.regions[0]);
        mask_.vectors = among_active(vectors(condition));
        remember_mask();
        return any(mask_.vectors);
      },
      [&] { emit(loop.regions[1]); });
  mask_ = outer;
}

}  // namespace randjit::detail::llvm
