#include "phases.hpp"

#include <algorithm>
#include <utility>

#include "uniformity.hpp"

namespace randjit::detail {

Phases::Phases(const Program& program) : program_(program), facts_(program.instructions.size()) {
  find_cuts(program.body);
  find_level(program.body);
  find_what_the_cube_holds();
  cut(program.body);
  find_carried();
}

const Phase* Phases::starting_at(Id id) const {
  const u32 number = facts_[id].phase;
  return number != no_phase && phases_[number].body[0] == id ? &phases_[number] : nullptr;
}

bool Phases::find_cuts(const Region& region) {
  bool any = false;
  for (const Id id : region) {
    facts_[id].cuts = program_[id].op == Op::barrier;
    for (const Region& nested : program_[id].regions) facts_[id].cuts |= find_cuts(nested);
    any = any || facts_[id].cuts;
  }
  return any;
}

void Phases::find_level(const Region& region) {
  for (const Id id : region) {
    facts_[id].at_cube_level = true;
    if (!cuts(id)) continue;
    for (const Region& nested : program_[id].regions) find_level(nested);
  }
}

bool Phases::could_be_of_cube(Id id) const {
  const Instruction& instruction = program_[id];
  const Op op = instruction.op;
  // The cube's variable cannot change while a phase runs, so it may be read ahead of it.
  if (op == Op::get) return belongs_to_cube(instruction.operands[0]);
  if (!facts_[id].at_cube_level) return false;
  if (as_cube_pos(program_, instruction)) return true;
  const bool suits = is_arithmetic(op) || op == Op::declare || op == Op::set ||
                     (instruction.invariant && op != Op::absolute_pos);
  return suits &&
         std::ranges::all_of(instruction.operands, [&](Id each) { return belongs_to_cube(each); });
}

void Phases::find_what_the_cube_holds() {
  for (Facts& facts : facts_) facts.of_cube = true;
  for (bool changed = true; std::exchange(changed, false);) {
    program_.walk(program_.body, [&](Id id) {
      if (!belongs_to_cube(id) || could_be_of_cube(id)) return;
      facts_[id].of_cube = false;
      if (program_[id].op == Op::set) facts_[program_[id].operands[0]].of_cube = false;
      changed = true;
    });
  }
  program_.walk(program_.body, [&](Id id) {
    const Instruction& instruction = program_[id];
    if (belongs_to_cube(id) || instruction.op == Op::absolute_pos) {
      facts_[id].cost = 0;
    } else if (is_arithmetic(instruction.op)) {
      u32 cost = 1;
      for (const Id operand : instruction.operands) cost += facts_[operand].cost;
      facts_[id].cost = std::min(cost, free_cost + 1);
    }
  });
}

bool Phases::is_unit_number(Id id) const {
  const Instruction& value = program_[id];
  if (value.op == Op::cast && value.type == DType::u32) return is_unit_number(value.operands[0]);
  return as_unit_pos(program_, value) == 0 && program_.cube_dim.x == program_.cube_dim.units();
}

bool Phases::is_guard(const Instruction& instruction) const {
  if (instruction.op != Op::branch || !instruction.regions[1].empty()) return false;
  const Instruction& condition = program_[instruction.operands[0]];
  if (condition.op != Op::lt && condition.op != Op::eq) return false;
  const Instruction& limit = program_[condition.operands[1]];
  const bool is_zero = limit.op == Op::constant && limit.immediate == 0;
  return is_unit_number(condition.operands[0]) && belongs_to_cube(condition.operands[1]) &&
         (condition.op == Op::lt || is_zero);
}

void Phases::cut(const Region& region) {
  bool is_open = false;
  for (auto next = region.begin(); next != region.end();) {
    const Id id = *next++;
    if (cuts(id)) {
      for (const Region& nested : program_[id].regions) cut(nested);
      is_open = false;
      continue;
    }
    // A guard with other work after it would cost a further cut.
    const bool guarded = is_guard(program_[id]) && (next == region.end() || cuts(*next));
    if (!is_open || guarded) phases_.push_back({{}, guarded});
    is_open = true;
    phases_.back().body.push_back(id);
    program_.walk({id}, [&](Id each) { facts_[each].phase = phases_.size() - 1; });
  }
}

void Phases::find_carried() {
  program_.walk(program_.body, [&](Id user) {
    for (const Id id : program_[user].operands) {
      if (!is_free(id) && facts_[id].phase != facts_[user].phase) facts_[id].carried = true;
    }
  });
}

}  // namespace randjit::detail
