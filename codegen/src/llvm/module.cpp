// A program's functions: the kernel, which sweeps a row of units or runs one cube, and a drain for
// each `later`.

#include "pass.hpp"
#include "randjit/core/detail/passes.hpp"
#include "swizzle.hpp"
#include "work.hpp"

namespace randjit::detail {
namespace llvm {
namespace {

const Reg arguments_pointer{Type::pointer(), "%arguments"};
const Reg call_pointer{Type::pointer(), "%call"};
constexpr Type i64 = Type::integer(64);

/// One that only reports invalid elements is small, and does not run.
bool needs_drain(const Module& module, const Region& region) {
  return std::ranges::any_of(laters_in(module.program, region), [&](Id later) {
    return estimate_work(module.program, module.lanes, module.program[later].regions[0]).stores > 0;
  });
}

/// Then no pass reaches beyond its row of units.
bool has_whole_passes(const Module& module) {
  return module.program.cube_dim.x % max_cpu_lanes == 0;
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

/// A cheap kernel is written twice: wide for clean units, and narrow for the rest and small
/// launches.
void sweep_clean_and_ragged(Function& function, int chains, const Reg& position, const Reg& end) {
  Writer& w = function.w;
  const Region& body = function.module.program.body;
  const std::set<Id> assumed = find_assumptions(function.module);
  Pass wide(function, chains, assumed);
  Pass narrow(function, 1);
  const auto step = [&] {
    const Reg first = w.load(i64, position);
    const Reg clean = Pass(function, chains).clean_units(assumed, first, end);
    w.either(
        w.compare("icmp uge", clean, word(wide.lanes())), Writer::Odds::even,
        [&] {
          sweep(w, position, w.binary("add", first, clean), wide.lanes(), wide.lanes(),
                [&](const Reg& x) { wide.run_units(body, x, {}); });
        },
        [&] {
          narrow.run_units(body, first,
                           has_whole_passes(function.module) ? std::nullopt : std::optional(end));
          w.store(w.binary("add", first, word(narrow.lanes())), position);
        });
  };
  w.loop_while([&] { return w.compare("icmp ult", w.load(i64, position), end); }, step);
}

/// Sweeps the queue until it is empty. Entries that need another round move up to its front.
std::string emit_drain(Module& module, Id later) {
  Function function(module);
  Writer& w = function.w;
  const ItemQueue queue{{Type::pointer(), "%entries"}, w.slot(i64)};
  w.store({i64, "%count"}, queue.count);
  const Reg position = w.slot(i64);
  // A second chain hides latency, but lengthens the compile, and gains little if it spills.
  const Work work = estimate_work(module.program, module.lanes, module.program[later].regions[0]);
  const bool is_hot = !module.program[later].rare && work.stores > 0;
  Pass pass(function,
            is_hot && module.target.vector_registers > 16 && work.written <= 1200 ? 2 : 1);
  const auto sweep_queue = [&] {
    const Reg count = w.load(i64, queue.count);
    w.store(word(0), queue.count);
    w.store(word(0), position);
    sweep(w, position, count, 1, pass.lanes(), [&](const Reg& first) {
      const Reg entries = w.entry(queue.entries, i64, first);
      pass.run_items(later, entries, w.binary("sub", count, first), queue);
    });
  };
  w.loop_while([&] { return w.compare("icmp ne", w.load(i64, queue.count), word(0)); },
               sweep_queue);
  return w.finish(fmt::format(
      "define internal void @{}(ptr %arguments, ptr %call, ptr %entries, i64 %count) nounwind",
      ItemQueue::drain_name(later)));
}

void sweep_row(Function& function) {
  Module& module = function.module;
  Writer& w = function.w;
  const Region& body = module.program.body;
  const Reg end = function.call_field(offsetof(CpuCall, x_end));
  const Reg position = w.slot(i64);
  w.store(function.call_field(offsetof(CpuCall, x_begin)), position);

  const Work work = estimate_work(module.program, module.lanes, body);
  int chains = chains_for(module, body);
  // Only the cheapest kernels outrun memory, and items would come back to lines that had left.
  module.may_bypass = module.target.family == CpuTarget::Family::x86_64 &&
                      !needs_drain(module, body) && work.stores == 1 &&
                      work.run <= 16 * static_cast<double>(work.bytes_stored);
  const bool is_whole = has_whole_passes(module);
  if (is_whole) chains = static_cast<int>(std::bit_floor<u32>(chains));
  if (is_whole && (work.written > 700 || find_assumptions(module).empty())) {
    Pass pass(function, chains);
    sweep(w, position, end, 1, pass.lanes(), [&](const Reg& x) { pass.run_units(body, x, {}); });
  } else if (work.written <= 280 || is_whole) {
    sweep_clean_and_ragged(function, chains, position, end);
  } else {
    Pass pass(function, chains);
    sweep(w, position, end, 1, pass.lanes(), [&](const Reg& x) { pass.run_units(body, x, end); });
  }
  function.drain_pending(body);
}

/// What stands outside the cube's loops is uniform, so its pass makes no vectors.
void run_cube(Function& function) {
  Pass(function, 1).run_units(function.module.program.body, word(0), {});
}

std::string emit_module(Module module, void (*emit_body)(Function&)) {
  const Program& program = module.program;
  if (!module.target.multiplies_words_quickly) {
    module.shared_products = find_shared_products(program, module.lanes);
  }
  if (module.target.family == CpuTarget::Family::x86_64) {
    module.swizzled = find_swizzled(program, module.lanes, module.shared_products);
  }
  module.swizzled.resize(program.instructions.size());
  module.blocks = plan_blocks(program, module.lanes);
  module.picks = find_picks(program, module.lanes);
  module.hoisted.resize(program.instructions.size());
  for (const Id id : program.body) module.hoisted[id] = program[id].invariant;

  Function function(module);
  Writer& w = function.w;
  const std::vector<Id> laters = laters_in(program, program.body);
  for (const Id later : laters) {
    const ItemQueue queue{w.slot(i64, ItemQueue::capacity), w.slot(i64)};
    w.store(word(0), queue.count);
    function.queues.emplace(later, queue);
  }
  emit_body(function);
  std::string text = w.finish(fmt::format(
      "define void @{}(ptr noalias %arguments, ptr noalias %call) nounwind", program.name));
  for (const Id later : laters) text += emit_drain(module, later);
  for (const std::string& declaration : module.declarations) text += declaration;
  return text.append(module_metadata);
}

}  // namespace

std::vector<Id> laters_in(const Program& program, const Region& region) {
  std::vector<Id> laters;
  program.walk(region, [&](Id id) {
    if (program[id].op == Op::later) laters.push_back(id);
  });
  return laters;
}

/// More chains hide more latency, but each one lengthens the compile and wants registers.
int chains_for(const Module& module, const Region& region) {
  const Work work = estimate_work(module.program, module.lanes, region);
  const bool has_drain = needs_drain(module, region);
  const bool has_few_registers = module.target.vector_registers <= 16;
  const bool is_wide = 3 * work.wide > work.written;
  if (work.written > 1200) return work.carries && !is_wide ? 2 : 1;
  // What a loop carries should stay in registers, unless much other work hides its loads.
  if (work.carries && has_few_registers) {
    const bool is_quick = work.written <= (has_drain ? 220 : 160);
    return is_quick || is_wide || work.written > 500 ? 2 : 4;
  }
  // A drain doubles the compile, and a small kernel that has one is mostly quick integer work.
  if (work.written > 500 || work.diverges || (has_drain && work.written <= 200)) return 2;
  // AES blocks take four registers a chain, and 64-bit values two.
  const bool crowded = has_few_registers && (work.aes_rounds > 0 || is_wide);
  if (!crowded && !has_drain) return 4;
  const bool mostly_aes = 8 * work.aes_rounds > work.written;
  return mostly_aes || module.lanes.relies_on_blocks() ? 2 : 3;
}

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

Reg Function::poll() {
  const Reg answer = w.slot(i64);
  w.store(word(0), answer);
  const Reg address = call_field(offsetof(CpuCall, poll));
  w.when(w.compare("icmp ne", address, word(0)), Writer::Odds::even, [&] {
    const Reg function = w.convert("inttoptr", address, Type::pointer());
    const Reg context = call_field(offsetof(CpuCall, poll_context));
    w.store(w.assign(i64, fmt::format("call i64 {}({})", function.name, context.typed())), answer);
  });
  return w.compare("icmp ne", w.load(i64, answer), word(0));
}

void Function::drain(Id later) {
  const ItemQueue& queue = queues.at(later);
  w.line(fmt::format("call void @{}(ptr %arguments, ptr %call, {}, {})",
                     ItemQueue::drain_name(later), queue.entries.typed(),
                     w.load(i64, queue.count).typed()));
  w.store(word(0), queue.count);
}

void Function::drain_pending(const Region& region) {
  for (const Id later : laters_in(module.program, region)) {
    const Reg pending = w.compare("icmp ne", w.load(i64, queues[later].count), word(0));
    w.when(pending, Writer::Odds::even, [&] { drain(later); });
  }
}

}  // namespace llvm

CpuModule emit_llvm(const Program& program, const CpuTarget& target) {
  using llvm::LaneAnalysis;
  if (!cooperates(program)) {
    return {llvm::emit_module({program, target, LaneAnalysis(program)}, llvm::sweep_row), {}};
  }
  const CutProgram cut = cut_at_barriers(program);
  llvm::Module module{cut.program, target, LaneAnalysis(cut.program, plane_size)};
  module.first_cube_buffer = cut.first_block_buffer;
  return {llvm::emit_module(std::move(module), llvm::run_cube),
          CubeMemory{cut.block_bytes, cut.zeroed_bytes}};
}

}  // namespace randjit::detail
