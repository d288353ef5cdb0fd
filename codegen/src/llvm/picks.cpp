// A loop that picks each turn's value out of a line by its counter would blend all of the line in
// every turn. Instead the line is put on the stack once, and only the address is picked.

#include <algorithm>

#include "pass.hpp"

namespace randjit::detail::llvm {

std::vector<Pick> find_picks(const Program& program, const LaneAnalysis& lanes) {
  std::vector<Pick> picks(program.instructions.size());
  std::vector<int> loops_around(picks.size());
  program.walk(program.body, [&](Id id) {
    const Instruction& instruction = program[id];
    for (const Region& region : instruction.regions) {
      for (const Id nested : region) {
        loops_around[nested] = loops_around[id] + (instruction.op == Op::loop ? 1 : 0);
      }
    }
    if (instruction.op != Op::select || !lanes[instruction.operands[0]].uniform()) return;
    const auto choices = std::span(instruction.operands).subspan(1);
    const auto has_address = [&](Id choice) {
      return picks[choice] == Pick::address ||
             (lanes[choice].varying && loops_around[choice] < loops_around[id]);
    };
    if (!std::ranges::all_of(choices, has_address)) return;
    picks[id] = Pick::address;
    for (const Id choice : choices) {
      if (picks[choice] == Pick::none) picks[choice] = Pick::choice;
    }
  });
  return picks;
}

void Pass::pick_address(Id id) {
  const std::vector<Id>& operands = program_[id].operands;
  addresses_[id] = w.select(scalar(operands[0]), addresses_[operands[1]], addresses_[operands[2]]);
}

Vectors Pass::picked(Id id) {
  const Type type = Type::of(program_[id].type, width_);
  return per_chain([&](int chain) {
    return w.load(type, w.offset(addresses_[id], word(u64{1} * chain * type.bytes())));
  });
}

}  // namespace randjit::detail::llvm
