#include "logit_row.hpp"

#include <numbers>
#include "../families/counts.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/math.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/core/word_math.hpp"
#include "randjit/distributions/detail/derive.hpp"

namespace randjit::detail {
namespace {

constexpr f64 infinity = std::numeric_limits<f64>::infinity();
constexpr u32 all_bits = ~u32{0};
constexpr u32 bins = 2048;

Value word(u32 bits) { return constant(DType::u32, bits); }
Value unit_number() { return cast<u32>(Unit().unit_pos()); }
u32 units() { return Builder::current().program().cube_dim.x; }

/// The bits of an f32 as its rank, which falls as the number rises, or the other way round.
Value reordered(Value bits) { return bits ^ ((bitcast<u32>(bitcast<i32>(~bits) >> 31)) >> 1); }
/// Adding zero makes the two zeros one.
Value rank_of(Value logit) { return reordered(bitcast<u32>(assume_number(logit + 0))); }
Value logit_of(Value rank) { return bitcast<f32>(reordered(rank)); }

/// Above the Gumbel variate of a word, with no logarithm. The variate is below -log(1 - u), and a
/// float's bits are below its binary logarithm.
Value gumbel_ceiling(Value bits) {
  const Value distance = bitcast<i32>(assume_number(cast<f32>(cast<i32>(~bits >> 1))));
  return fma(cast<f32>(distance), -0x1p-23 * std::numbers::ln2,
             ((127 + 31) * std::numbers::ln2) + 0.01);
}

/// The least of the units' unsigned values.
Value cube_min(Value value) {
  const SharedMemory found(value.type(), 1);
  found.atomic_max(0, ~value);
  sync_cube();
  return ~found.load(0);
}

/// Sums of u64 weights, and the search for the bin in which their running total reaches a goal.
class Histogram {
 public:
  struct Found {
    Value bin;
    /// What that bin must still give, and what it holds.
    Value goal;
    Value held;
  };

  void add(Value bin, Value weight) const { sums_.atomic_add(bin, weight); }

  /// `goal_of(total)` must be from 1 to the total. The bins are then emptied.
  Found search(FunctionRef<Value(Value)> goal_of) const {
    constexpr u32 share = bins / plane_size;
    sync_cube();
    when(Unit().plane_pos() == 0, [&] {
      const Value first = unit_number() * share;
      Var own(DType::u64, 0);
      repeat(word(share), [&](Value n) { own = own + sums_.load(first + n); });
      Var before(plane_exclusive_sum(own));
      const Value goal = goal_of(plane_sum(own));
      when(before < goal && goal <= before + own, [&] {
        Var bin(first);
        loop_while([&] { return before + sums_.load(bin) < goal; },
                   [&] {
                     before = before + sums_.load(bin);
                     bin = bin + 1;
                   });
        found_.store_line(0, {cast<u64>(bin), goal - before, sums_.load(bin)});
      });
    });
    sync_cube();
    const Found found{cast<u32>(found_.load(0)), found_.load(1), found_.load(2)};
    repeat(word(bins / units()), [&](Value n) { sums_.store((n * units()) + unit_number(), 0); });
    sync_cube();
    return found;
  }

 private:
  SharedMemory sums_{DType::u64, bins};
  SharedMemory found_{DType::u64, 3};
};

}  // namespace

LogitRow::LogitRow(const Run& logits, TokenSettings settings)
    : logits_(logits),
      settings_(std::move(settings)),
      last_rank_(word(all_bits)),
      last_number_(word(all_bits)) {
  Var largest(DType::f32, -infinity);
  Var has_nan(false);
  for_each_line(1, [&](Value /*number*/, const Line& line) {
    largest = max(line[0], largest);
    has_nan = has_nan || is_nan(line[0]);
  });
  // No number has rank 0.
  const Value rank = cube_min(select(has_nan, 0, rank_of(largest)));
  has_nan_ = rank == 0;
  largest_ = logit_of(rank);
}

Value LogitRow::has_a_chance() const { return largest_ > -infinity; }

/// Classes past the end have a logit of -inf.
void LogitRow::for_each_line(int width, FunctionRef<void(Value, const Line&)> visit) const {
  const u32 pace = units() * width;
  repeat((logits_.length + (pace - 1)) / pace, [&](Value step) {
    const Value first = (step * pace) + (unit_number() * width);
    Line line = logits_.load(first, width);
    for (int n = 0; n < width; ++n)
      line[n] = select(first + n < logits_.length, cast<f32>(line[n]), -infinity);
    visit(first, line);
  });
}

Value LogitRow::scaled(Value logit) const {
  return select(logit == largest_, 0, (logit - largest_) * (1 / settings_.temperature));
}

Value LogitRow::is_kept(const Place& place) const {
  return place.rank < last_rank_ || (place.rank == last_rank_ && place.number <= last_number_);
}

Value LogitRow::weight(Value logit, Value by_mass) const {
  // As many bits as leave room for the sum.
  const Value one =
      cast<f64>(constant(DType::u64, 1) << min(30 + leading_zeros(logits_.length), 50));
  const Value chance = cast<f64>(exp_bounded(max(scaled(logit), -80)));
  return select(by_mass, cast<u64>(families::small_integer(chance * one)), 1);
}

void LogitRow::narrow() {
  const Value is_random = settings_.temperature > 0 && has_a_chance();
  const Value counts = settings_.top_k != 0 && settings_.top_k < logits_.length;
  repeat(word(2), [&](Value stage) {
    when(is_random && select(stage == 0, counts, settings_.top_p < 1),
         [&] { narrow_by(stage == 1); });
  });
}

/// Round 0 sorts by the scaled logit, which spreads the classes far better than its leading bits.
/// Rounds 1 to 3 then settle the rank, and 4 to 6 the number, if equal logits must be parted.
void LogitRow::narrow_by(Value by_mass) {
  constexpr f64 bins_per_nat = 64;
  constexpr u32 last_rank_round = 3;
  const Histogram histogram;
  Var round(word(0));
  Var is_open(true);
  Var goal(DType::u64, 0);
  Var coarse(word(0));
  // The bits that are settled, and which those are.
  Var rank(word(0));
  Var rank_mask(word(0));
  Var number(word(0));
  Var number_mask(word(0));
  loop_while(
      [&] { return is_open.get(); },
      [&] {
        const Value is_first = round == 0;
        const Value on_rank = round <= last_rank_round;
        const Value shift =
            select(round % 3 == 1, word(21), select(round % 3 == 2, word(10), word(0)));
        for_each_line(1, [&](Value at, const Line& line) {
          const Place place{rank_of(line[0]), at};
          const Value own = cast<u32>(cast<i32>(min(scaled(line[0]) * -bins_per_nat, bins - 1)));
          const Value matches = (is_first || own == coarse) && (place.rank & rank_mask) == rank &&
                                (at & number_mask) == number;
          when(matches && is_kept(place) && line[0] > -infinity, [&] {
            const Value digit = (select(on_rank, place.rank, at) >> shift) % bins;
            histogram.add(select(is_first, own, digit), weight(line[0], by_mass));
          });
        });
        const Histogram::Found found = histogram.search([&](Value total) {
          const Value wanted = select(by_mass, cast<u64>(ceil(cast<f64>(total) * settings_.top_p)),
                                      cast<u64>(settings_.top_k));
          return select(is_first, clamp(wanted, 1, total), goal);
        });
        const auto settle = [&](Var& bits, Var& mask, Value applies) {
          bits = select(applies, bits | (found.bin << shift), bits);
          mask = select(applies, mask | (word(bins - 1) << shift), mask);
        };
        coarse = select(is_first, found.bin, coarse);
        settle(rank, rank_mask, on_rank && !is_first);
        settle(number, number_mask, !on_rank);
        goal = found.goal;
        is_open =
            round < last_rank_round || (round < 2 * last_rank_round &&
                                        found.held - weight(logit_of(rank), by_mass) >= found.goal);
        round = round + 1;
      });
  last_number_ = min(number | ~number_mask, select(rank == last_rank_, last_number_, all_bits));
  last_rank_ = rank.get();
}

Value LogitRow::draw(const std::array<Value, 4>& key) const {
  const Value least_scaled = max(log(settings_.min_p), std::numeric_limits<f32>::lowest());
  const Value noise_weight = cast<f32>(settings_.temperature > 0);
  Var best(DType::f32, -infinity);
  Var winner(word(0));
  for_each_line(4, [&](Value first, const Line& line) {
    Line scores;
    Value is_any_kept = false;
    for (const Value& logit : line) {
      const Value stays =
          is_kept({rank_of(logit), first + scores.size()}) && scaled(logit) >= least_scaled;
      scores.push_back(select(stays, scaled(logit), -infinity));
      is_any_kept = is_any_kept || stays;
    }
    when(is_any_kept, [&] {
      const Quad<Value> words = philox_block<Value>(key, first / 4, word(0));
      Value may_win = false;
      for (u32 n = 0; n < words.size(); ++n)
        may_win = may_win || scores[n] + gumbel_ceiling(words[n]) > best;
      when(may_win, [&] {
        for (u32 n = 0; n < words.size(); ++n) {
          const Value score = fma(log_positive(neg_log_unit(words[n])), -noise_weight, scores[n]);
          winner = select(score > best, first + n, winner);
          best = max(score, best);
        }
      });
    });
  });
  return low_half(cube_min(join(winner, rank_of(best))));
}

}  // namespace randjit::detail
