// Which block and field each draw reads: for one element, for one round of its retries, and for a
// group.

#include "randjit/distributions/detail/layout.hpp"

#include "../engines/engines.hpp"
#include "fields.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::detail {
namespace {

/// A shelf is 2^59 blocks, enough for 2^60 fields of 64 bits, so sixteen fit below block 2^63.
constexpr u64 shelves_per_key = 16;
constexpr int shelf_shift_in_high_word = 59 - 32;
/// The bits of a position's high word from 2^60 up.
constexpr u32 lap_mask = 0xF000'0000;

}  // namespace

Line in_turns(int count, bool in_loop, FunctionRef<Line(Value)> make) {
  Line all;
  if (!in_loop) {
    for (int n = 0; n < count; ++n)
      std::ranges::copy(make(constant(DType::u32, n)), std::back_inserter(all));
    return all;
  }
  Builder& builder = Builder::current();
  const std::size_t depth = builder.depth();
  std::vector<Var> queue;
  repeat(constant(DType::u32, count), [&](Value n) {
    const Line made = make(n);
    builder.outside(depth, [&] {
      while (queue.size() < count * made.size()) {
        queue.emplace_back(Value::from_bits(made[queue.size() % made.size()].type(), 0));
      }
    });
    const std::size_t kept = queue.size() - made.size();
    for (std::size_t at = 0; at < queue.size(); ++at) {
      queue[at] = at < kept ? queue[at + made.size()].get() : made[at - kept];
    }
  });
  return {queue.begin(), queue.end()};
}

u32 NativeSource::spacing() const { return spacing_of(engine_); }

Line NativeSource::main_blocks(const KeyPath& path, u64 shelf, BlockRange range) const {
  Quad<Value> key = key_down(key_, path);
  if (shelf >= shelves_per_key) key = child_key(key, Tag::shelves, shelf / shelves_per_key);
  range.high = range.high | ((shelf % shelves_per_key) << shelf_shift_in_high_word);
  return engine_words(engine_, key, range);
}

Quad<Value> NativeSource::side_block(const KeyPath& path, u64 number, Value serial) {
  const Quad<Value> key = child_key(key_down(key_, path), Tag::extra, number);
  const Value at = position();
  return philox_block<Value>(
      {key[0], key[1], key[2] ^ low_half(serial), key[3] ^ high_half(serial)}, low_half(at),
      high_half(at));
}

Line ElementSource::block_fields(const KeyPath& path, u64 shelf, DType type) {
  const Line block =
      memo().get({path, shelf, bits_of(type)}, DType::u32, 4, reads(path, shelf), [&] {
        const Value place = indexed_ ? position_ % max_elements : position_;
        const Value number =
            ((place / spacing() / fields_per_block(type)) * spacing()) | (place % spacing());
        const Value lap = indexed_ ? high_half(position_) & lap_mask : Value(0);
        return main_blocks(path, shelf, {low_half(number), high_half(number), false, lap});
      });
  return fields_of(block, type);
}

Value ElementSource::field(const KeyPath& path, u64 shelf, DType type) {
  return pick(block_fields(path, shelf, type), low_half(position_) / spacing());
}

DrawSource::NormalWords ElementSource::normal_words(const KeyPath& path, u64 shelf, DType word) {
  return pair_at(block_fields(path, shelf, word), low_half(position_) / spacing());
}

RoundSource::RoundSource(Engine engine, const Quad<Value>& key, Value position, LoopName loop,
                         Value round)
    : ElementSource(engine, key, position),
      loop_(std::move(loop)),
      round_(round),
      is_first_(round == 0),
      depth_(Builder::current().depth()) {}

/// Only a first attempt reads the loop's own shelves, and those of the keys below it.
Value RoundSource::reads(const KeyPath& path, u64 shelf) const {
  const auto& [own, loop] = loop_;
  const auto [in_own, below] = std::ranges::mismatch(own, path);
  if (!attempting_ || in_own != own.end()) return true;
  return (below == path.end() ? loop_of(shelf) : below->second >> 32) == loop ? is_first_
                                                                              : Value(true);
}

bool RoundSource::take_over(const DrawScope& scope, FunctionRef<Value(Value)> attempt) {
  const Builder& builder = Builder::current();
  if (LoopName(scope.path, scope.loop) != loop_ || builder.repeats_within(depth_)) return false;
  const std::size_t start = builder.program().instructions.size();
  attempting_ = true;
  const Value again = attempt(round_);
  attempting_ = false;
  failed_ = std::ranges::any_of(
      std::span(builder.program().instructions).subspan(start),
      [&](const Instruction& each) { return each.op == Op::set && each.operands[0] < start; });
  again_ = again;
  return true;
}

Line GroupSource::compute_fields(const KeyPath& path, u64 shelf, DType type) const {
  const int per_block = fields_per_block(type);
  // Segments are aligned, so the low word cannot wrap and the high word is the same for all units.
  const Value base = group_.segment_start / per_block;
  const auto blocks_at = [&](Value offset, int count) {
    const Value low = (((low_half(base) / spacing()) + offset) * spacing()) | group_.lane;
    return main_blocks(path, shelf, {low, high_half(base), true, 0, count});
  };
  if (group_.size >= per_block) {
    const int blocks = group_.size / per_block;
    const Line words = spacing() > 1 ? blocks_at(group_.number * blocks, blocks)
                                     : in_turns(blocks, compact_ && blocks > 2, [&](Value n) {
                                         return blocks_at((group_.number * blocks) + n, 1);
                                       });
    return fields_of(words, type);
  }
  const int groups = per_block / group_.size;
  const Line fields = fields_of(blocks_at(group_.number / groups, 1), type);
  Line own;
  for (int n = 0; n < group_.size; ++n) {
    Line choices;
    for (int part = 0; part < groups; ++part) choices.push_back(fields[(part * group_.size) + n]);
    own.push_back(pick(choices, group_.number));
  }
  return own;
}

Line GroupSource::fields(const KeyPath& path, u64 shelf, DType type) {
  return memo().get({path, shelf, bits_of(type)}, type, group_.size, true,
                    [&] { return compute_fields(path, shelf, type); });
}

Value GroupSource::field(const KeyPath& path, u64 shelf, DType type) {
  return pick(fields(path, shelf, type), offset_);
}

DrawSource::NormalWords GroupSource::normal_words(const KeyPath& path, u64 shelf, DType word) {
  return pair_at(fields(path, shelf, word), offset_);
}

Value GroupSource::normal(const KeyPath& path, u64 shelf, DType word) {
  const DType type = word == DType::u64 ? DType::f64 : DType::f32;
  const Line normals = memo().get({path, shelf, -bits_of(word)}, type, group_.size, true, [&] {
    Line values = compute_fields(path, shelf, word);
    for (std::size_t n = 0; n < values.size(); n += 2) {
      std::ranges::copy(box_muller(values[n], values[n + 1]), &values[n]);
    }
    return values;
  });
  return pick(normals, offset_);
}

void GroupSource::begin_element(Value offset) {
  offset_ = offset.as(DType::u32);
  element_depth_ = Builder::current().depth();

  forget_claims();
}

bool GroupSource::defer(Value condition, bool rare) {
  if (condition.same_as(false)) return true;
  defers_ = true;
  rare_ = rare_ && rare;
  if (rare) {
    redo_all_ = redo_all_ || condition;
  } else {
    unfinished_ = unfinished_ | select(condition, 1 << offset_, 0);
  }
  return true;
}

void GroupSource::end_element(const Checks& checks) {
  const Value broken = !checks.hold();
  if (broken.same_as(false)) return;
  doubts_ = true;
  if (defers_ && !rare_) {
    unfinished_ = unfinished_ | select(broken, 1 << offset_, 0);
  } else {
    redo_all_ = redo_all_ || broken;
  }
}

void GroupSource::defer_rejected(const DrawScope& scope, Value rejected) {
  const LoopName loop(scope.path, scope.loop);
  const bool can_fail = !rejected.same_as(false);
  const bool is_better = !main_loop_ || (can_fail && !runs_ahead_);
  if (is_better && !Builder::current().repeats_within(element_depth_)) {
    main_loop_ = loop;
  }
  if (loop == main_loop_ && can_fail) {
    runs_ahead_ = true;
    ahead_ = ahead_ | (select(rejected, 1 << offset_, 0) & ~unfinished_.get());
  }
  defer(rejected, false);
}

Value GroupSource::ahead() const {
  return runs_ahead_ ? select(redo_all_, 0, ahead_) : constant(DType::u32, 0);
}

Value GroupSource::unfinished() const {
  if (!defers_ && !doubts_) return constant(DType::u32, 0);
  return select(redo_all_, max_bits(DType::u32) >> (32 - group_.size), unfinished_);
}

}  // namespace randjit::detail
