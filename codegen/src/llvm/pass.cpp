#include "pass.hpp"

#include "arithmetic.hpp"
#include "swizzle.hpp"

namespace randjit::detail::llvm {

Pass::Pass(Function& function, int chains)
    : function_(function),
      w(function.w),
      program_(function.module.program),
      spreads_(function.module.lanes),
      swizzled_(function.module.swizzled),
      width_(function.module.target.lanes),
      chains_(chains) {}

void Pass::run_units(const Reg& x, const std::optional<Reg>& end) {
  x_ = x;
  if (end) {
    under_first(w.binary("sub", *end, x), [&] { emit(program_.body); });
  } else {
    emit(program_.body);
  }
}

Vectors Pass::per_chain(FunctionRef<Reg(int)> make) const {
  Vectors result;
  for (int chain = 0; chain < chains_; ++chain) result.push_back(make(chain));
  return result;
}

void Pass::emit(const Region& region) {
  for (const Id id : region) {
    if (!function_.module.hoisted[id]) emit(id);
  }
}

void Pass::emit(Id id) {
  const Instruction& instruction = program_[id];
  switch (instruction.op) {
    case Op::declare:
    case Op::get:
    case Op::set: return emit_variable(id);
    case Op::store: return emit_store(id);
    case Op::branch: return emit_branch(instruction);
    case Op::loop: return emit_loop(instruction);
    case Op::later: return emit_later(id);
    default: break;
  }
  if (spreads_[id].varying) {
    emit_vectors(id);
  } else {
    values_[id] = emit_scalars(id);
  }
}

std::vector<Reg> Pass::emit_scalars(Id id) {
  const Instruction& instruction = program_[id];
  const u64 immediate = instruction.immediate;
  const Type type = Type::of(instruction.type, 0);
  switch (instruction.op) {
    case Op::constant: return {constant(type, immediate)};
    case Op::argument: return {function_.argument(immediate, type)};
    case Op::absolute_pos:
      if (immediate == 0) return {x_};
      return {function_.call_field(immediate == 1 ? offsetof(CpuCall, y) : offsetof(CpuCall, z))};
    case Op::cube_count:
      return {function_.call_field(offsetof(CpuCall, cube_count) + (immediate * sizeof(u64)))};
    case Op::load: return load_scalars(instruction);
    case Op::aes_round: return aes_scalars(instruction);
    case Op::element: return {scalars(instruction.operands[0])[immediate]};
    default: break;
  }
  std::vector<Reg> operands;
  operands.reserve(instruction.operands.size());
  for (const Id operand : instruction.operands) operands.push_back(scalar(operand));
  return {emit_arithmetic(w, program_, instruction, operands)};
}

const std::vector<Reg>& Pass::scalars(Id id) {
  if (const auto found = values_.find(id); found != values_.end()) return found->second;
  if (!function_.invariants.contains(id)) {
    w.in_entry([&] { function_.invariants.emplace(id, emit_scalars(id)); });
  }
  return function_.invariants[id];
}

void Pass::emit_vectors(Id id) {
  const Instruction& instruction = program_[id];
  if (instruction.op == Op::load) {
    emit_load(id);
  } else if (instruction.op == Op::aes_round) {
    emit_aes(id);
  } else if (instruction.op == Op::element) {
    values_[id] = lines_[instruction.operands[0]][instruction.immediate];
  } else if (instruction.op == Op::item) {
    values_[id] = item_[instruction.immediate];
  } else if (function_.module.target.family == CpuTarget::Family::x86_64 &&
             tolerates_swizzle(instruction)) {
    emit_swizzled(id);
  } else if (!is_bound_check(id)) {
    values_[id] = arithmetic(instruction);
  }
}

Vectors Pass::arithmetic(const Instruction& instruction) {
  std::vector<Vectors> operands;
  operands.reserve(instruction.operands.size());
  for (const Id operand : instruction.operands) operands.push_back(vectors(operand));
  return per_chain([&](int chain) {
    std::vector<Reg> in_chain;
    in_chain.reserve(operands.size());
    for (const Vectors& operand : operands) in_chain.push_back(operand[chain]);
    return emit_arithmetic(w, program_, instruction, in_chain);
  });
}

void Pass::emit_swizzled(Id id) {
  const Instruction& instruction = program_[id];
  const bool flips = instruction.op == Op::mul_hi;
  const Vectors a = vectors_in_order(instruction.operands[0], swizzled_[id] != flips);
  const Vectors b = vectors_in_order(instruction.operands[1], swizzled_[id] != flips);
  values_[id] = per_chain([&](int chain) {
    if (flips) return swizzled_mul_hi(w, a[chain], b[chain]);
    return emit_arithmetic(w, program_, instruction, std::array{a[chain], b[chain]});
  });
}

/// `position < limit`, which a branch can nearly always settle on scalars. Its vectors are made
/// only where they are used.
bool Pass::is_bound_check(Id id) const {
  const Instruction& instruction = program_[id];
  if (instruction.op != Op::lt) return false;
  const Spread& position = spreads_[instruction.operands[0]];
  return !position.varying && position.step > 0 && position.step < (1 << 20) &&
         spreads_[instruction.operands[1]].uniform();
}

Vectors Pass::ramp(const Reg& first, u64 step) {
  const Reg base = w.splat(first, width_);
  return per_chain([&](int chain) {
    return w.binary("add", base, constants(base.type, [&](int lane) {
                      return step * ((chain * width_) + lane);
                    }));
  });
}

Vectors Pass::vectors_in_order(Id id, bool swizzled) {
  if (swizzled && swizzled_[id]) return values_[id];
  Vectors plain = vectors(id);
  if (!swizzled || spreads_[id].uniform()) return plain;
  return per_chain([&](int chain) { return swizzle(w, plain[chain]); });
}

Vectors Pass::vectors(Id id) {
  const Instruction& instruction = program_[id];
  if (is_bound_check(id)) return arithmetic(instruction);
  if (swizzled_[id]) return per_chain([&](int chain) { return swizzle(w, values_[id][chain]); });
  if (spreads_[id].varying) return values_[id];
  if (spreads_[id].step != 0) return ramp(scalar(id), spreads_[id].step);

  const bool boolean = instruction.type == DType::boolean;
  const auto splat = [&] {
    return w.splat(boolean ? w.resize(scalar(id), 32, true) : scalar(id), width_);
  };
  Reg same;
  if (instruction.op == Op::constant) {
    same = constant(Type::of(instruction.type, width_),
                    boolean ? -instruction.immediate : instruction.immediate);
  } else if (function_.module.hoisted[id]) {
    if (!function_.splats.contains(id)) w.in_entry([&] { function_.splats.emplace(id, splat()); });
    same = function_.splats[id];
  } else if (instruction.type == DType::u32) {
    // A broadcast from memory needs no vector unit, and one from a register needs two.
    const Reg slot = w.slot(Type::integer(32));
    w.line(fmt::format("store volatile {}, {}", scalar(id).typed(), slot.typed()));
    same = w.splat(w.load(Type::integer(32), slot), width_);
  } else {
    same = splat();
  }
  return per_chain([&](int /*chain*/) { return same; });
}

}  // namespace randjit::detail::llvm
