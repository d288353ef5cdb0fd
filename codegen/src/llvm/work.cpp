// Guesses a program's cost, by which chains are counted and threads are woken.

#include "work.hpp"

#include <set>
#include <span>

#include "randjit/codegen/detail/llvm.hpp"

namespace randjit::detail {
namespace llvm {
namespace {

/// A loop that only computes, such as a cipher's rounds, is short work and is left out.
int carried_by(const Program& program, const LaneAnalysis& lanes, const Instruction& loop) {
  if (program.cube_dim.x < plane_size || !contains(program, loop.regions[1], is_access)) return 0;
  std::set<Id> own;
  std::set<Id> carried;
  program.walk(loop.regions[1], [&](Id id) {
    const Instruction& instruction = program[id];
    if (instruction.op == Op::declare) own.insert(id);
    if (instruction.op != Op::set) return;
    const Id variable = instruction.operands[0];
    if (lanes[variable].varying && !own.contains(variable)) carried.insert(variable);
  });
  int registers = 0;
  for (const Id variable : carried) registers += size_of(program[variable].type) == 8 ? 2 : 1;
  return registers;
}

void add_work(Work& work, const Program& program, const LaneAnalysis& lanes, const Region& region,
              double trips) {
  constexpr double trips_per_loop = 4;
  for (const Id id : region) {
    const Instruction& instruction = program[id];
    int instructions = 0;
    if (instruction.op == Op::store) {
      instructions = (lanes.is_run_of_lines(instruction) ? 3 : 20) * instruction.width;
      ++work.stores;
      work.bytes_stored += instruction.width * size_of(instruction.type);
    } else if (instruction.op == Op::atomic) {
      instructions = 20;
    } else if (lanes[id].varying && instruction.op == Op::aes_round) {
      instructions = 4;
      ++work.aes_rounds;
    } else if (lanes[id].varying && is_arithmetic(instruction.op)) {
      instructions = size_of(instruction.type) == 8 ? 2 : 1;
      if (instructions == 2) work.wide += instructions;
    }
    work.diverges =
        work.diverges || (instruction.op == Op::loop && lanes[instruction.operands[0]].varying);
    work.carries = work.carries ||
                   (instruction.op == Op::loop && carried_by(program, lanes, instruction) >= 4);
    work.repeats = work.repeats || instruction.op == Op::loop || instruction.op == Op::later;
    work.written += instructions;
    work.run += instruction.invariant ? 0 : trips * std::max(instructions, 1);
    if (instruction.op == Op::later) continue;
    for (const Region& nested : std::span(instruction.regions).subspan(instruction.rare ? 1 : 0)) {
      add_work(work, program, lanes, nested,
               trips * (instruction.op == Op::loop ? trips_per_loop : 1));
    }
  }
}

}  // namespace

Work estimate_work(const Program& program, const LaneAnalysis& lanes, const Region& region) {
  Work work;
  add_work(work, program, lanes, region, 1);
  return work;
}

}  // namespace llvm

UnitCost estimate_unit_cost(const Program& program) {
  const llvm::Work work = estimate_work(program, llvm::LaneAnalysis(program), program.body);
  return {work.run, work.bytes_stored, work.repeats,
          contains(program, program.body, [](Op op) { return op == Op::interrupted; })};
}

}  // namespace randjit::detail
