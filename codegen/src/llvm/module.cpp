

#include "pass.hpp"
#include "swizzle.hpp"

namespace randjit::detail {
namespace llvm {
namespace {

const Reg arguments_pointer{Type::pointer(), "%arguments"};
const Reg call_pointer{Type::pointer(), "%call"};
constexpr Type i64 = Type::integer(64);

/// Vector instructions for one chain, leaving out what almost never runs and what is queued.
int vector_work(const Module& module, const Region& region) {
  int work = 0;
  for (const Id id : region) {
    const Instruction& instruction = module.program[id];
    if (is_arithmetic(instruction.op) && module.lanes[id].varying) {
      work += size_of(instruction.type) == 8 ? 2 : 1;
    }
    if (instruction.op == Op::aes_round && module.lanes[id].varying) work += 4;
    if (instruction.op == Op::store) work += 3 * instruction.width;
    if (instruction.op == Op::later) continue;
    for (const Region& nested : std::span(instruction.regions).subspan(instruction.rare ? 1 : 0)) {
      work += vector_work(module, nested);
    }
  }
  return work;
}

/// More chains hide more latency, but each one lengthens the compile.
int chains_for(int work) {
  if (work <= 200) return 4;
  return work <= 1200 ? 2 : 1;
}

/// Steps `position` by a pass's lanes while at least `least` remain before `end`.
void sweep(Writer& w, const Reg& position, const Reg& end, int least, int step,
           FunctionRef<void(const Reg&)> body) {
  w.loop_while(
      [&] {
        return w.compare("icmp ule", w.binary("add", w.load(i64, position), word(least)), end);
      },
      [&] {
        const Reg first = w.load(i64, position);
        body(first);
        w.store(w.binary("add", first, word(step)), position);
      });
}

/// Sweeps the queue until it is empty. Entries that need another round move up to its front.
std::string emit_drain(Module& module, Id later) {
  Function function(module);
  Writer& w = function.w;
  const ItemQueue queue{{Type::pointer(), "%entries"}, w.slot(i64)};
  w.store({i64, "%count"}, queue.count);
  const Reg position = w.slot(i64);
  Pass pass(function, 1);
  const auto sweep_queue = [&] {
    const Reg count = w.load(i64, queue.count);
    w.store(word(0), queue.count);
    w.store(word(0), position);
    sweep(w, position, count, 1, pass.lanes(), [&](const Reg& first) {
      const Reg entries = w.offset(queue.entries, w.binary("mul", first, word(i64.bytes())));
      pass.run_items(later, entries, w.binary("sub", count, first), queue);
    });
  };
  w.loop_while([&] { return w.compare("icmp ne", w.load(i64, queue.count), word(0)); },
               sweep_queue);
  return w.finish(fmt::format(
      "define internal void @{}(ptr %arguments, ptr %call, ptr %entries, i64 %count) nounwind",
      ItemQueue::drain_name(later)));
}

std::string emit_kernel(Module& module, const std::vector<Id>& laters) {
  Function function(module);
  Writer& w = function.w;
  for (const Id later : laters) {
    const ItemQueue queue{w.slot(i64, ItemQueue::capacity), w.slot(i64)};
    w.store(word(0), queue.count);
    function.queues.emplace(later, queue);
  }
  const Reg end = function.call_field(offsetof(CpuCall, x_end));
  const Reg position = w.slot(i64);
  w.store(function.call_field(offsetof(CpuCall, x_begin)), position);

  // Several chains are too coarse for a small launch, so a cheap kernel gets a second, narrow copy.
  const int work = vector_work(module, module.program.body);
  int chains = chains_for(work);
  if (work <= 220) {
    Pass wide(function, chains);
    sweep(w, position, end, wide.lanes(), wide.lanes(),
          [&](const Reg& x) { wide.run_units(x, {}); });
    chains = 1;
  }
  Pass pass(function, chains);
  sweep(w, position, end, 1, pass.lanes(), [&](const Reg& x) { pass.run_units(x, end); });

  for (const Id later : laters) {
    const Reg pending = w.compare("icmp ne", w.load(i64, function.queues[later].count), word(0));
    w.when(pending, Writer::Odds::even, [&] { function.drain(later); });
  }
  return w.finish(fmt::format("define void @{}(ptr noalias %arguments, ptr noalias %call) nounwind",
                              module.program.name));
}

}  // namespace

Reg Function::call_field(std::size_t byte_offset) {
  Reg field;
  w.in_entry([&] { field = w.load(i64, w.offset(call_pointer, word(byte_offset))); });
  return field;
}

Reg Function::argument(u64 slot, Type type) {
  Reg value;
  w.in_entry([&] {
    const Reg at = w.offset(arguments_pointer, word(slot * sizeof(u64)));
    value = type.bits == 1 ? w.resize(w.load(i64, at), 1) : w.load(type, at);
  });
  return value;
}

void Function::drain(Id later) {
  const ItemQueue& queue = queues.at(later);
  w.line(fmt::format("call void @{}(ptr %arguments, ptr %call, {}, {})",
                     ItemQueue::drain_name(later), queue.entries.typed(),
                     w.load(i64, queue.count).typed()));
  w.store(word(0), queue.count);
}

}  // namespace llvm

std::string emit_llvm(const Program& program, const CpuTarget& target) {
  llvm::Module module{program, target, llvm::LaneAnalysis(program)};
  if (target.family == CpuTarget::Family::x86_64)
    module.swizzled = llvm::find_swizzled(program, module.lanes);
  module.swizzled.resize(program.instructions.size());
  module.blocks = llvm::plan_blocks(program, module.lanes);
  module.hoisted.resize(program.instructions.size());
  for (const Id id : program.body) module.hoisted[id] = program[id].invariant;
  std::vector<Id> laters;
  program.walk(program.body, [&](Id id) {
    if (program[id].op == Op::later) laters.push_back(id);
  });

  std::string text = llvm::emit_kernel(module, laters);
  for (const Id later : laters) text += llvm::emit_drain(module, later);
  for (const std::string& declaration : module.declarations) text += declaration;
  return text.append(llvm::module_metadata);
}

}  // namespace randjit::detail
