// Nearly all of a launch is clean: every unit passes its bound check, every line is whole and no
// rare branch is taken. A pass that may assume so needs no masks, tests or calls.

#include <algorithm>
#include <utility>

#include "pass.hpp"

namespace randjit::detail::llvm {

std::set<Id> find_assumptions(const Module& module) {
  const Program& program = module.program;
  // Scalars that can be worked out ahead of the program.
  std::vector<bool> plain = module.hoisted;
  const auto all_plain = [&](std::span<const Id> ids) {
    return std::ranges::all_of(ids, [&](Id id) { return plain[id]; });
  };
  program.walk(program.body, [&](Id id) {
    const Op op = program[id].op;
    if (!module.lanes[id].varying && (is_arithmetic(op) || op == Op::absolute_pos)) {
      plain[id] = all_plain(program[id].operands);
    }
  });

  std::set<Id> assumed;
  program.walk(program.body, [&](Id id) {
    const Instruction& branch = program[id];
    if (branch.op != Op::branch || !branch.rare) return;
    const Id condition = branch.operands[0];
    if (plain[condition] && module.lanes[condition].uniform()) assumed.insert(id);
  });
  // A drain makes no assumptions, and what a clean pass leaves out needs none.
  program.walk(program.body, [&](Id id) {
    if (program[id].op != Op::later && !assumed.contains(id)) return;
    program.walk(program[id].regions[0], [&](Id nested) { assumed.erase(nested); });
  });
  for (const Region* region = &program.body; region != nullptr;) {
    const Region& current = *std::exchange(region, nullptr);
    for (const Id id : current) {
      const Instruction& instruction = program[id];
      if (instruction.op == Op::load || instruction.op == Op::store) {
        const Instruction& stride = program[Access(instruction).stride];
        if (module.lanes.is_run_of_lines(instruction) && stride.op == Op::constant &&
            stride.immediate == 1 &&
            all_plain(std::span(instruction.operands).first(Access::operand_count))) {
          assumed.insert(id);
        }
      }
      if (instruction.op != Op::branch || instruction.rare) continue;
      const Id condition = instruction.operands[0];
      if (id == current.back() && instruction.regions[1].empty() &&
          module.lanes.is_bound_check(condition) && all_plain(program[condition].operands)) {
        assumed.insert(id);
        region = instruction.regions.data();
      }
    }
  }
  return assumed;
}

const Reg& Pass::scalar_ahead(Id id) {
  if (!function_.module.hoisted[id] && !values_.contains(id)) {
    for (const Id operand : program_[id].operands) scalar_ahead(operand);
    emit(id);
  }
  return scalar(id);
}

Reg Pass::units_below(Id condition) {
  const Id position = program_[condition].operands[0];
  for (const Id operand : program_[condition].operands) scalar_ahead(operand);
  const auto [starts_below, distance] = distance_to_bound(condition);
  const Reg spare = w.binary("sub", w.resize(distance, 64), word(1));
  const Reg more = w.binary("udiv", spare, word(spreads_[position].step));
  return w.select(starts_below, w.binary("add", more, word(1)), word(0));
}

Reg Pass::clean_units(const std::set<Id>& assumed, const Reg& x, const Reg& end) {
  x_ = x;
  Reg units = w.binary("sub", end, x);
  for (const Id id : assumed) {
    const Instruction& instruction = program_[id];
    const Id condition = instruction.operands[0];
    if (instruction.op != Op::branch) {
      scalar_ahead(Access(instruction).index);
      scalar_ahead(Access(instruction).length);
      units = w.intrinsic("umin",
                          {units, w.binary("udiv", room(instruction), word(instruction.width))});
    } else if (instruction.rare) {
      units = w.select(scalar_ahead(condition), word(0), units);
    } else {
      units = w.intrinsic("umin", {units, units_below(condition)});
    }
  }
  if (!spreads_.relies_on_blocks()) return units;
  // Then values are affine only within an aligned pass.
  const Reg aligned = w.compare("icmp eq", w.binary("and", x, word(lanes() - 1)), word(0));
  return w.select(aligned, w.intrinsic("umin", {units, word(lanes())}), word(0));
}

}  // namespace randjit::detail::llvm
