#include "randjit/core/detail/passes.hpp"

namespace randjit::detail {

void remove_dead_code(Program& program) {
  // An instruction needs its operands and the construct around it; a variable needs its writes.
  std::vector<std::vector<Id>> needs(program.instructions.size());
  std::vector<Id> pending;
  program.walk(program.body, [&](Id id) {
    const Instruction& instruction = program[id];
    needs[id].insert(needs[id].end(), instruction.operands.begin(), instruction.operands.end());
    for (const Region& region : instruction.regions) {
      for (const Id nested : region) needs[nested].push_back(id);
    }
    if (instruction.op == Op::set) needs[instruction.operands[0]].push_back(id);
    if (info(instruction.op).signature == Signature::effect) pending.push_back(id);
  });

  std::vector<bool> live(program.instructions.size());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (live[id]) continue;
    live[id] = true;
    pending.insert(pending.end(), needs[id].begin(), needs[id].end());
  }

  const auto sweep = [&](Region& region) {
    std::erase_if(region, [&](Id id) { return !live[id]; });
  };
  sweep(program.body);
  for (Instruction& instruction : program.instructions) {
    for (Region& region : instruction.regions) sweep(region);
  }
}

}  // namespace randjit::detail
