// Walks a region and writes each value as a scalar, or as one vector for each chain.

#include "pass.hpp"

#include "arithmetic.hpp"

#include "swizzle.hpp"

namespace randjit::detail::llvm {

Pass::Pass(Function& function, int chains, std::set<Id> assumed)
    : function_(function),
      w(function.w),
      program_(function.module.program),
      spreads_(function.module.lanes),
      swizzled_(function.module.swizzled),
      wide_(function.module.target),
      width_(function.module.target.lanes),
      chains_(chains),
      assumed_(std::move(assumed)) {}

void Pass::run_units(const Region& region, const Reg& x, const std::optional<Reg>& end) {
  x_ = x;
  if (end) {
    under_first(w.binary("sub", *end, x), [&] { emit(region); });
  } else {
    emit(region);
  }
}

Vectors Pass::per_chain(FunctionRef<Reg(int)> make) const {
  Vectors result;
  for (int chain = 0; chain < chains_; ++chain) result.push_back(make(chain));
  return result;
}

Reg Pass::spill(const Vectors& value) {
  const Type type = value[0].type;
  Reg array = w.slot(type.with_lanes(0), lanes());
  for (int chain = 0; chain < chains_; ++chain) {
    w.store(value[chain], w.offset(array, word(u64{1} * chain * type.bytes())));
  }
  return array;
}

void Pass::emit(const Region& region) {
  for (const Id id : region) {
    if (!function_.module.hoisted[id]) emit(id);
    if (function_.module.picks[id] == Pick::choice) addresses_[id] = spill(vectors(id));
  }
}

void Pass::emit(Id id) {
  const Instruction& instruction = program_[id];
  switch (instruction.op) {
    case Op::declare:
    case Op::get:
    case Op::set: return emit_variable(id);
    case Op::store: return emit_store(id);
    case Op::branch:
      if (assumed_.contains(id)) return emit(instruction.regions[instruction.rare ? 1 : 0]);
      return emit_branch(instruction);
    case Op::loop: return emit_loop(instruction);
    case Op::later: return emit_later(id);
    case Op::fail: return emit_fail(instruction);
    case Op::atomic: return emit_atomic(instruction);
    case Op::each_unit: return emit_each_unit(instruction);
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
    case Op::shuffle:
    case Op::exchange:
    case Op::ballot: return {plane_scalar(instruction)};
    case Op::interrupted: return {function_.poll()};
    case Op::load: return load_scalars(instruction);
    case Op::bit_and:
      if (is_own_lane(id)) return {constant(type, 0)};
      break;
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
  } else if (spans_plane(instruction.op)) {
    values_[id] = plane_vectors(instruction);
  } else if (tolerates_swizzle(instruction)) {
    emit_words(id);
  } else if (function_.module.picks[id] == Pick::address) {
    pick_address(id);
  } else if (!spreads_.is_bound_check(id)) {
    // A bound check's vectors are made only where they are used.
    values_[id] = arithmetic(id);
  }
}

Vectors Pass::arithmetic(Id id) {
  const Instruction& instruction = program_[id];
  if (Vectors result = across_widths(id); !result.empty()) return result;
  const bool wide =
      size_of(instruction.type) == 8 || size_of(program_[instruction.operands[0]].type) == 8;
  const auto in_order = [&](const Reg& a) {
    return wide && a.type.bits < 64 ? wide_.flip(w, a) : a;
  };
  std::vector<Vectors> operands;
  operands.reserve(instruction.operands.size());
  for (const Id operand : instruction.operands) operands.push_back(vectors(operand));
  return per_chain([&](int chain) {
    std::vector<Reg> in_chain;
    in_chain.reserve(operands.size());
    for (const Vectors& operand : operands) in_chain.push_back(in_order(operand[chain]));
    return in_order(emit_arithmetic(w, program_, instruction, in_chain));
  });
}

/// The operations between 32 and 64 bits that gain from `WideOrder`. Empty for any other.
Vectors Pass::across_widths(Id id) {
  const Instruction& instruction = program_[id];
  const std::vector<Id>& operands = instruction.operands;
  const DType to = instruction.type;
  const DType from = program_[operands[0]].type;
  const auto each = [&](FunctionRef<Reg(const Reg&, const Reg&, int)> make) {
    const Vectors a = vectors(operands[instruction.op == Op::select ? 1 : 0]);
    const Vectors b = operands.size() == 1 ? a : vectors(operands.back());
    return per_chain([&](int chain) { return make(a[chain], b[chain], chain); });
  };
  if (instruction.op == Op::join) {
    return each([&](const Reg& a, const Reg& b, int) { return wide_.join(w, a, b); });
  }
  if (instruction.op == Op::mul_hi && to == DType::u64 && width_ >= 8) {
    return each([&](const Reg& a, const Reg& b, int) { return wide_mul_hi(w, a, b); });
  }
  if (instruction.op == Op::cast && to == DType::f32 && is_integer(from) && size_of(from) == 8 &&
      function_.module.target.family == CpuTarget::Family::aarch64) {
    return each([&](const Reg& a, const Reg&, int) { return wide_to_f32(w, a, is_signed(from)); });
  }
  if (!wide_.permutes()) return {};
  if (instruction.op == Op::cast && from == DType::u32 && is_integer(to) && size_of(to) == 8) {
    return each(
        [&](const Reg& a, const Reg&, int) { return wide_.join(w, a, constant(a.type, 0)); });
  }
  if (instruction.op == Op::cast && size_of(from) == 8 && is_integer(from) && is_integer(to) &&
      size_of(to) < 8) {
    return each(
        [&](const Reg& a, const Reg&, int) { return w.resize(wide_.low_half(w, a), bits_of(to)); });
  }
  if (to == DType::boolean && size_of(from) == 8) {
    wide_masks_[id] = each([&](const Reg& a, const Reg& b, int) {
      return w.resize(emit_comparison(w, instruction.op, from, a, b), 64, true);
    });
    return per_chain([&](int chain) { return wide_.low_half(w, wide_masks_[id][chain]); });
  }
  if (instruction.op != Op::select || size_of(to) != 8) return {};
  const Id condition = operands[0];
  const bool is_wide = wide_masks_.contains(condition) && !spreads_.is_bound_check(condition);
  const Vectors mask = is_wide ? wide_masks_[condition] : vectors(condition);
  return each([&](const Reg& a, const Reg& b, int chain) { return blend(mask[chain], a, b); });
}

Reg Pass::blend(const Reg& boolean, const Reg& if_true, const Reg& if_false) {
  const bool widens = wide_.permutes() && if_true.type.bits == 64 && boolean.type.bits == 32;
  return w.select(to_condition(w, widens ? wide_.join(w, boolean, boolean) : boolean), if_true,
                  if_false);
}

void Pass::emit_words(Id id) {
  const Instruction& instruction = program_[id];
  const bool swizzles = function_.module.target.family == CpuTarget::Family::x86_64;
  const SharedProducts& shared = function_.module.shared_products;
  if (const auto upper = shared.find(id); upper != shared.end()) {
    values_[id] = per_chain(
        [&](int chain) { return halves(w, products_[upper->second][chain], false, swizzles); });
    return;
  }
  const bool is_upper = instruction.op == Op::mul_hi;
  const bool order = swizzled_[id] != (is_upper && swizzles);
  const Vectors a = vectors_in_order(instruction.operands[0], order);
  const Vectors b = vectors_in_order(instruction.operands[1], order);
  if (!is_upper) {
    values_[id] = per_chain([&](int chain) {
      return emit_arithmetic(w, program_, instruction, std::array{a[chain], b[chain]});
    });
    return;
  }
  // Where the registers can hold every chain's products, nothing need wait for a multiplication.
  const int ahead = function_.module.target.vector_registers >= 32 ? chains_ : 1;
  std::vector<Products>& products = products_[id];
  values_[id] = per_chain([&](int chain) {
    for (int next = std::ssize(products); next < std::min(chain + ahead, chains_); ++next) {
      products.push_back(multiply_words(w, a[next], b[next], swizzles));
    }
    return halves(w, products[chain], true, swizzles);
  });
}

Vectors Pass::ramp(const Reg& first, u64 step) {
  const Reg base = w.splat(first, width_);
  return per_chain([&](int chain) {
    return w.binary("add", base, constants(base.type, [&](int n) {
                      return step * ((chain * width_) + wide_.lane_at(base.type, n));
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
  if (spreads_.is_bound_check(id)) return arithmetic(id);
  if (function_.module.picks[id] == Pick::address) return picked(id);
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
