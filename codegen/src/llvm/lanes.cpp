// Finds how each value differs from lane to lane, so that what does not can stay scalar.

#include "lanes.hpp"

#include "randjit/core/detail/evaluate.hpp"

namespace randjit::detail::llvm {
namespace {
constexpr Spread varying{.varying = true};
}  // namespace

LaneAnalysis::LaneAnalysis(const Program& program, u64 block)
    : program_(program),
      block_(block),
      zeros_(program.instructions.size()),
      spreads_(program.instructions.size()),
      needs_mask_(spreads_.size()),
      last_read_(spreads_.size()),
      end_(spreads_.size()),
      declared_at_(spreads_.size()) {
  u32 place = 0;
  program.walk(program.body, [&](Id id) {
    end_[id] = ++place;
    if (program[id].op == Op::get) last_read_[program[id].operands[0]] = place;
    for (const Region& region : program[id].regions) program.walk(region, [&](Id) { ++end_[id]; });
  });
  // Variables start out hopeful and only ever turn varying, so this ends.
  do {
    changed_ = false;
    visit(program.body);
  } while (changed_);
  program.walk(program.body, [&](Id id) {
    const Instruction& instruction = program[id];
    if (spreads_[id].varying || !is_arithmetic(instruction.op)) return;
    const Id source = instruction.operands[0];
    const bool widens =
        instruction.op == Op::cast && size_of(instruction.type) > size_of(program[source].type);
    const bool cuts = instruction.op == Op::shr || instruction.op == Op::bit_and;
    relies_on_blocks_ = relies_on_blocks_ || (spreads_[source].in_block && (widens || cuts));
  });
}

bool LaneAnalysis::is_bound_check(Id id) const {
  const Instruction& instruction = program_[id];
  if (instruction.op != Op::lt) return false;
  const Spread& position = spreads_[instruction.operands[0]];
  return !position.varying && position.step > 0 && position.step < (1 << 20) &&
         spreads_[instruction.operands[1]].uniform();
}

bool LaneAnalysis::is_run_of_lines(const Instruction& access) const {
  const Access at(access);
  return spreads_[at.origin].uniform() && spreads_[at.stride].uniform() &&
         spreads_[at.length].uniform() && !spreads_[at.index].varying &&
         spreads_[at.index].step == access.width;
}

void LaneAnalysis::visit(const Region& region) {
  for (const Id id : region) {
    const Instruction& instruction = program_[id];
    if (instruction.op == Op::set) {
      visit_set(id);
    } else if (instruction.op == Op::declare) {
      const Spread& initial = spreads_[instruction.operands[0]];
      if (!spreads_[id].varying) spreads_[id] = {initial.varying, initial.step};
      declared_at_[id] = around_.size();
    } else if (instruction.regions.empty()) {
      const Spread spread = spread_of(instruction);
      // A loop's condition may come after the writes that it governs.
      changed_ = changed_ || spread != spreads_[id];
      spreads_[id] = spread;
      zeros_[id] = zeros_of(instruction);
    }
    around_.push_back(id);
    for (const Region& nested : instruction.regions) visit(nested);
    around_.pop_back();
  }
}

void LaneAnalysis::visit_set(Id id) {
  const Id variable = program_[id].operands[0];
  const Spread& value = spreads_[program_[id].operands[1]];
  bool diverges = false;
  for (std::size_t depth = declared_at_[variable]; depth < around_.size(); ++depth) {
    const Id construct = around_[depth];
    // A lane that has left a loop never sees a counter that is not read afterwards.
    const bool unseen = depth == declared_at_[variable] && program_[construct].op == Op::loop &&
                        last_read_[variable] <= end_[construct];
    diverges = diverges || (!unseen && spreads_[program_[construct].operands[0]].varying);
  }
  needs_mask_[id] = diverges;
  if (!spreads_[variable].varying &&
      (diverges || value.varying || value.step != spreads_[variable].step)) {
    spreads_[variable] = varying;
    changed_ = true;
  }
}

Spread LaneAnalysis::spread_of(const Instruction& instruction) const {
  if (instruction.op == Op::item) return varying;
  if (instruction.op == Op::absolute_pos && instruction.immediate == 0) return {false, 1, true};
  if (instruction.op == Op::get) return spreads_[instruction.operands[0]];
  // Such a pass is one plane.
  if (instruction.op == Op::ballot) return {};
  if (spans_plane(instruction.op)) {
    const auto is_uniform = [&](Id id) { return spreads_[id].uniform(); };
    return std::ranges::any_of(instruction.operands, is_uniform) ? Spread{} : varying;
  }
  bool uniform = true;
  for (const Id operand : instruction.operands) {
    if (spreads_[operand].varying) return varying;
    uniform = uniform && spreads_[operand].uniform();
  }
  if (uniform) return {};
  if (!is_integer(instruction.type) || size_of(instruction.type) < 4) return varying;
  Spread spread = affine_spread(instruction);
  spread.step = truncate_to(instruction.type, spread.step);
  return spread;
}

int LaneAnalysis::zeros_of(const Instruction& instruction) const {
  const auto of = [&](std::size_t n) { return zeros_[instruction.operands[n]]; };
  if (!is_integer(instruction.type)) return 0;
  switch (instruction.op) {
    case Op::constant: return std::countr_zero(instruction.immediate);
    case Op::add: return std::min(of(0), of(1));
    case Op::mul: return std::min(of(0) + of(1), 64);
    case Op::cast: return of(0);
    default: return 0;
  }
}

bool LaneAnalysis::is_whole_blocks(Id id) const {
  return spreads_[id].uniform() && zeros_[id] >= std::countr_zero(block_);
}

Spread LaneAnalysis::affine_spread(const Instruction& instruction) const {
  const Spread& a = spreads_[instruction.operands[0]];
  if (instruction.op == Op::cast) {
    const bool widens = size_of(instruction.type) > size_of(program_[instruction.operands[0]].type);
    return !widens || a.in_block ? a : varying;
  }
  if (instruction.operands.size() != 2) return varying;
  const Spread& b = spreads_[instruction.operands[1]];
  if (instruction.op == Op::add) {
    const bool in_block = (a.in_block && is_whole_blocks(instruction.operands[1])) ||
                          (b.in_block && is_whole_blocks(instruction.operands[0]));
    // Elsewhere than in a cube's passes, relying on that costs more than it gains.
    return {false, a.step + b.step, in_block && block_ == plane_size};
  }
  if (instruction.op == Op::bit_or) {
    if (b.in_block && is_whole_blocks(instruction.operands[0])) return b;
    return a.in_block && is_whole_blocks(instruction.operands[1]) ? a : varying;
  }
  if (instruction.op == Op::sub) return {false, a.step - b.step};

  const Instruction& right = program_[instruction.operands[1]];
  if (right.op != Op::constant) return varying;
  const u64 count = right.immediate % bits_of(instruction.type);
  const u64 bits_in_block = right.immediate % block_;
  switch (instruction.op) {
    case Op::mul: return {false, a.step * right.immediate};
    case Op::shl: return {false, a.step << count};
    case Op::shr: return a.in_block && (u64{1} << count) >= block_ ? Spread{} : varying;
    case Op::bit_and:
      if (a.in_block && bits_in_block == 0) return {};
      return a.in_block && bits_in_block == block_ - 1 ? a : varying;
    default: return varying;
  }
}

}  // namespace randjit::detail::llvm
