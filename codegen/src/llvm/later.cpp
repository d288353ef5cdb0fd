// The queues behind `later`. An entry is an item and its round, as two u32.

#include "arithmetic.hpp"
#include "lines.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {
namespace {

using Odds = Writer::Odds;
constexpr Type i32 = Type::integer(32);
constexpr Type i64 = Type::integer(64);

void push(Writer& w, const ItemQueue& queue, const Reg& entry) {
  const Reg count = w.load(i64, queue.count);
  w.store(entry, w.entry(queue.entries, i64, count));
  w.store(w.binary("add", count, word(1)), queue.count);
}

}  // namespace

void Pass::emit_later(Id id) {
  const Instruction& later = program_[id];
  const Later operands(later);
  const ItemQueue& queue = function_.queues.at(id);
  const Vectors bits = vectors(operands.bits);
  const Vectors wanted = among_active(per_chain([&](int chain) {
    return from_condition(w, w.compare("icmp ne", bits[chain], constant(bits[chain].type, 0)));
  }));

  w.when(any(wanted), later.rare ? Odds::unlikely : Odds::even, [&] {
    const Reg lane_bits = spill(bits);
    const Reg bases = spill(vectors(operands.base));
    const Reg ahead = spill(vectors(operands.ahead));
    // One flat loop over lanes and bits, so that only its end is mispredicted.
    w.until_cleared(to_bits(wanted), [&](const Reg& lane) {
      const Reg set = w.load(i32, w.entry(lane_bits, i32, lane));
      const Reg bit = w.intrinsic("cttz", {set, flag(true)});
      const Reg item = w.binary("add", w.load(i32, w.entry(bases, i32, lane)), bit);
      const Reg round = w.binary(
          "and", w.binary("lshr", w.load(i32, w.entry(ahead, i32, lane)), bit), constant(i32, 1));
      push(w, queue,
           w.binary("or", w.resize(item, 64), w.binary("shl", w.resize(round, 64), word(32))));
      const Reg rest = w.binary("and", set, w.binary("sub", set, constant(i32, 1)));
      w.store(rest, w.entry(lane_bits, i32, lane));
      return w.resize(w.compare("icmp eq", rest, constant(i32, 0)), 64);
    });
    const Reg full = w.compare("icmp uge", w.load(i64, queue.count), word(ItemQueue::batch));
    w.when(full, Odds::unlikely, [&] { function_.drain(id); });
  });
}

void Pass::run_items(Id later, const Reg& entries, const Reg& count, const ItemQueue& kept) {
  const Type type = Type::integer(32, width_);
  item_ = Lines(2);
  for (int chain = 0; chain < chains_; ++chain) {
    const Reg first = w.offset(entries, word(u64{2} * chain * type.bytes()));
    const std::vector<Reg> halves = deinterleave(w, type, 2, first);
    for (std::size_t n = 0; n < 2; ++n) {
      item_[n].push_back(w.assign(type, "freeze " + halves[n].typed()));
    }
  }
  under_first(count, [&] {
    emit(program_[later].regions[0]);
    const Id again = Later(program_[later]).again;
    if (program_[again].op == Op::constant && program_[again].immediate == 0) return;
    w.until_cleared(to_bits(among_active(vectors(again))), [&](const Reg& lane) {
      push(w, kept, w.binary("add", w.load(i64, w.entry(entries, i64, lane)), word(u64{1} << 32)));
      return word(1);
    });
  });
}

}  // namespace randjit::detail::llvm
