#include "statistics.hpp"

namespace randjit::detail {
namespace {

bool is_extreme(Statistic statistic) { return statistic >= Statistic::min; }
bool has_place(Statistic statistic) { return statistic >= Statistic::argmin; }

/// As in NumPy, a NaN beats every number, and the first of equals wins.
Value beats(Statistic statistic, Value next, Value best) {
  const bool wants_least = statistic == Statistic::min || statistic == Statistic::argmin;
  const Value is_beyond = wants_least ? next < best : next > best;
  return is_float(next.type()) ? is_beyond || (is_nan(next) && !is_nan(best)) : is_beyond;
}

std::array<Value, 2> add_wide(Value low, Value high, Value other_low, Value other_high) {
  const Value sum = low + other_low;
  return {sum, high + other_high + cast<u64>(sum < low)};
}

Value sign_word(Value whole) {
  return is_signed(whole.type()) ? cast<u64>(whole >> 63) : constant(DType::u64, 0);
}

/// One result's state within a leaf.
class Accumulator {
 public:
  Accumulator(Statistic statistic, DType dtype) : statistic_(statistic), dtype_(dtype) {
    const DType wide = widened(dtype);
    if (statistic == Statistic::moments) {
      while (state_.size() < 5) state_.emplace_back(DType::f64, 0);
      return;
    }
    // The narrow type keeps twice the lanes in a register.
    const bool stays_narrow = is_extreme(statistic) && size_of(dtype) == 4;
    state_.emplace_back(stays_narrow ? dtype : wide, 0);
    state_.emplace_back(DType::u64, 0);
  }

  void add(Value x, const Visit& visit) {
    if (is_half(x.type())) x = cast<f32>(x);
    if (x.type() == DType::boolean) x = cast<u32>(x);
    if (statistic_ == Statistic::moments) return add_moments(cast<f64>(x), visit);
    if (statistic_ == Statistic::sum) return add_to_sum(select(visit.exists, x, 0));
    x = cast(state_[0].type(), x);
    const Value wins = visit.is_first || (visit.exists && beats(statistic_, x, state_[0]));
    state_[0] = select(wins, x, state_[0]);
    if (has_place(statistic_)) state_[1] = select(wins, visit.place, state_[1]);
  }

  Line fields() const {
    if (statistic_ == Statistic::moments) {
      const Value count = state_[0];
      const Value shifted = state_[3];
      const Value squares = state_[4] - (shifted * shifted / count);
      return {count, state_[1], select(squares < 0, 0, squares)};
    }
    const Value first = cast(widened(dtype_), state_[0]);
    if (has_place(statistic_)) return {first, state_[1]};
    if (is_extreme(statistic_) || is_float(dtype_)) return {first};
    return {first, size_of(dtype_) == 8 ? state_[1].get() : sign_word(first)};
  }

 private:
  void add_to_sum(Value x) {
    const Value wide = cast(widened(dtype_), x);
    if (is_float(dtype_) || size_of(dtype_) < 8) return state_[0].set(state_[0] + wide);
    const auto [low, high] =
        add_wide(cast<u64>(state_[0]), state_[1], cast<u64>(wide), sign_word(wide));
    state_[0] = cast(wide.type(), low);
    state_[1] = high;
  }

  /// Squares are taken about the first element, so that a large mean cancels at once.
  void add_moments(Value x, const Visit& visit) {
    state_[0] = state_[0] + cast<f64>(visit.exists);
    state_[1] = state_[1] + select(visit.exists, x, 0);
    state_[2] = select(visit.is_first, x, state_[2]);
    const Value shifted = select(visit.exists, x - state_[2], 0);
    state_[3] = state_[3] + shifted;
    state_[4] = fma(shifted, shifted, state_[4]);
  }

  Statistic statistic_;
  DType dtype_;
  std::vector<Var> state_;
};

Line join_one(Statistic statistic, DType dtype, std::span<const Value> a,
              std::span<const Value> b) {
  const auto real = [](const Value& word) { return bitcast<f64>(word); };
  if (statistic == Statistic::moments) {
    // Chan, Golub and LeVeque (1979).
    const Value count = real(a[0]) + real(b[0]);
    const Value gap = (real(b[1]) / real(b[0])) - (real(a[1]) / real(a[0]));
    const Value between = gap * gap * (real(a[0]) * real(b[0]) / count);
    return {count, real(a[1]) + real(b[1]), (real(a[2]) + real(b[2])) + between};
  }
  if (statistic == Statistic::sum && is_float(dtype)) return {real(a[0]) + real(b[0])};
  if (statistic == Statistic::sum) {
    const auto [low, high] = add_wide(a[0], a[1], b[0], b[1]);
    return {low, high};
  }
  const DType type = widened(dtype);
  const Value wins = beats(statistic, bitcast(type, b[0]), bitcast(type, a[0]));
  Line fields;
  for (std::size_t n = 0; n < a.size(); ++n) fields.push_back(select(wins, b[n], a[n]));
  return fields;
}

void append_words(Line& words, const Line& fields) {
  for (const Value& field : fields) words.push_back(bitcast<u64>(field));
}

}  // namespace

DType widened(DType dtype) {
  if (is_float(dtype)) return DType::f64;
  return is_unsigned(dtype) ? DType::u64 : DType::i64;
}

std::size_t Folding::fields_of(DType dtype) const {
  if (statistic == Statistic::moments) return 3;
  return has_place(statistic) || (statistic == Statistic::sum && !is_float(dtype)) ? 2 : 1;
}

std::size_t Folding::fields() const {
  std::size_t count = 0;
  for (const DType dtype : dtypes) count += fields_of(dtype);
  return count;
}

Line fold_leaf(const Folding& folding,
               FunctionRef<void(FunctionRef<void(const Visit&)>)> for_each) {
  std::vector<Accumulator> accumulators;
  accumulators.reserve(folding.dtypes.size());
  for (const DType dtype : folding.dtypes) accumulators.emplace_back(folding.statistic, dtype);
  for_each([&](const Visit& visit) {
    for (std::size_t n = 0; n < accumulators.size(); ++n)
      accumulators[n].add(visit.results[n], visit);
  });
  Line words;
  for (const Accumulator& accumulator : accumulators) append_words(words, accumulator.fields());
  return words;
}

Line join_subtrees(const Folding& folding, const Line& left, const Line& right) {
  Line words;
  for (const DType dtype : folding.dtypes) {
    const auto own = [&, first = words.size()](const Line& all) {
      return std::span(all).subspan(first, folding.fields_of(dtype));
    };
    append_words(words, join_one(folding.statistic, dtype, own(left), own(right)));
  }
  return words;
}

}  // namespace randjit::detail
