// What a sampler sees: numbered draws, rejection loops and sites, on top of a `DrawSource`.

#include "randjit/distributions/draws.hpp"

#include "../quasi/quasi_point.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/word_math.hpp"
#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/detail/layout.hpp"
#include "randjit/distributions/family.hpp"
#include "randjit/distributions/rounding.hpp"
#include "turn_source.hpp"

namespace randjit {
namespace {

using detail::Attempt;
using detail::DrawScope;
using detail::DrawSource;
using detail::reject;
using detail::Tag;

constexpr u32 most_numbers = 1 << 24;
constexpr int attempt_bits = 16;

void require_number(std::string_view what, u32 number) {
  if (number >= most_numbers) reject("a {} number is {}; it must be below 2^24", what, number);
}

/// A side stream gives each draw 64 bits, or a block of its own if it needs 128.
Line side_words(DrawSource& source, const DrawScope& scope, u32 number, bool whole_block) {
  Attempt& attempt = *scope.attempt;
  const u64 block = (u64{scope.loop} << 32) + (whole_block ? most_numbers + number : number / 2);
  Line words = attempt.blocks.get({scope.path, block, 0}, DType::u32, 4, attempt.reads_side, [&] {
    const auto quad = source.side_block(scope.path, block, attempt.serial);
    return Line(quad.begin(), quad.end());
  });
  if (!whole_block && number % 2 == 1) return {words[2], words[3]};
  return words;
}

/// A pass inside `outer`, told apart by a `count` below 2^bits.
Attempt nested(const Attempt* outer, Value count, int bits, bool may_be_first) {
  if (outer == nullptr) return {cast<u64>(count), may_be_first, bits};
  if (outer->bits_used + bits > 64) {
    reject("a sampler nests its loops too deeply; four are allowed, an iteration counting as two");
  }
  return {(outer->serial << bits) | cast<u64>(count), may_be_first && outer->may_be_first,
          outer->bits_used + bits};
}

using Rounding = Value (*)(DType, Value, bool);

/// `bound` in the type of `x`, rounded for the coarser of that type and the one in memory.
Value rounded_bound(Rounding round, DType dtype, const Value& x, Value bound, bool strictly) {
  const DType type = x.type();
  bound = bound.as(bound.is_literal() || bound.type() == DType::f64 ? DType::f64 : type);
  return cast(type, round(is_float(dtype) && size_of(dtype) < size_of(type) ? dtype : type, bound,
                          strictly));
}

}  // namespace

Value Draws::bits(u32 number, DType type) const {
  if (!is_unsigned(type)) reject("a draw of bits has type {}; it must be unsigned", name_of(type));
  require_number("draw", number);
  source_->claim_draw(scope_, number, type, false);
  if (number < scope_.coordinates.size()) {
    return cast(type, scope_.coordinates[number] >> (64 - bits_of(type)));
  }
  const auto first = [&] {
    return source_->field(scope_.path, detail::shelf_of(scope_.loop, number), type);
  };
  if (scope_.attempt == nullptr) return first();
  const Line words = side_words(*source_, scope_, number, false);
  const Value again = type == DType::u64 ? join(words[0], words[1]) : cast(type, words[0]);
  return scope_.attempt->may_be_first ? select(scope_.attempt->serial == 0, first(), again) : again;
}

DType Draws::float_type(std::optional<DType> type) const {
  const DType chosen = type.value_or(real());
  if (chosen != DType::f32 && chosen != DType::f64) {
    reject("a draw has type {}; it must be f32 or f64", name_of(chosen));
  }
  return chosen;
}

Value Draws::unit(u32 number, std::optional<DType> type) const {
  return to_unit(bits(number, unsigned_of(float_type(type))));
}

Value Draws::open_unit(u32 number, std::optional<DType> type) const {
  return to_open_unit(bits(number, unsigned_of(float_type(type))));
}

Value Draws::exponential(u32 number, std::optional<DType> type) const {
  return neg_log_unit(bits(number, unsigned_of(float_type(type))));
}

Value Draws::normal(u32 number, std::optional<DType> type) const {
  const DType word = unsigned_of(float_type(type));
  require_number("draw", number);
  source_->claim_draw(scope_, number, word, true);
  if (number < scope_.coordinates.size()) {
    return cast(float_type(type), detail::normal_quantile(scope_.coordinates[number]));
  }
  const u64 shelf = detail::shelf_of(scope_.loop, number);
  if (scope_.attempt == nullptr) return source_->normal(scope_.path, shelf, word);

  const bool wide = word == DType::u64;
  const Line side = side_words(*source_, scope_, number, wide);
  DrawSource::NormalWords words{wide ? join(side[0], side[1]) : side[0],
                                wide ? join(side[2], side[3]) : side[1], false};
  if (scope_.attempt->may_be_first) {
    const Value first = scope_.attempt->serial == 0;
    const auto paired = source_->normal_words(scope_.path, shelf, word);
    words = {select(first, paired.radius, words.radius), select(first, paired.angle, words.angle),
             first && paired.second};
  }
  const auto pair = box_muller(words.radius, words.angle);
  return select(words.second, pair[1], pair[0]);
}

Draws Draws::child(Tag tag, u32 number) const {
  Draws draws = *this;
  draws.scope_.path.emplace_back(tag, (u64{scope_.loop} << 32) | number);
  draws.scope_.loop = 0;
  draws.scope_.coordinates.clear();
  return draws;
}

Draws Draws::inside(u32 loop, Attempt* attempt) const {
  require_number("loop", loop);
  // A loop within a loop goes under an operand number that samplers cannot ask for.
  Draws draws = scope_.loop == 0 ? *this : child(Tag::operand, most_numbers);
  draws.scope_.loop = loop + 1;
  draws.scope_.coordinates.clear();
  draws.scope_.attempt = attempt;
  source_->claim_loop(draws.scope_);
  return draws;
}

Value Draws::first_accepted(FunctionRef<Candidate(Draws)> attempt, u32 loop,
                            u32 max_attempts) const {
  if (max_attempts == 0 || max_attempts >= 1 << attempt_bits) {
    reject("max_attempts is {}; it must be from 1 to 65535", max_attempts);
  }
  // An invalid attempt is the last.
  const auto checked_attempt = [&](Draws draws) {
    std::optional<Candidate> candidate;
    for (detail::Check& check : detail::checks_of([&] { candidate = attempt(std::move(draws)); })) {
      candidate->accepted = candidate->accepted || !check.holds;
      detail::require(std::move(check));
    }
    return *candidate;
  };
  const Candidate found = search(checked_attempt, loop, max_attempts);
  require(found.accepted, fmt::format("max_attempts is {}, and every attempt was rejected; accept "
                                      "more often, or raise it, to at most 65535",
                                      max_attempts));
  return found.value;
}

Value Draws::until_accepted(FunctionRef<Candidate(Draws)> attempt, u32 loop) const {
  return search(attempt, loop, default_attempts).value;
}

void Draws::require(Value holds, std::string_view rule) const {
  detail::require({holds.as(DType::boolean), std::string(rule)});
}

Candidate Draws::search(FunctionRef<Candidate(Draws)> attempt, u32 loop, u32 max_attempts) const {
  Draws looping = inside(loop, nullptr);
  if (scope_.attempt == nullptr && source_->defer(false, true)) {
    const Candidate first = attempt(looping);
    source_->defer_rejected(looping.scope_, !first.accepted);
    return {first.value, true};
  }
  const auto attempt_number = [&](Value count) {
    Attempt pass = nested(scope_.attempt, count, attempt_bits, true);
    looping.scope_.attempt = &pass;
    const Candidate candidate = attempt(looping);
    looping.scope_.attempt = nullptr;
    return candidate;
  };
  Candidate found;
  const auto single_attempt = [&](Value count) {
    const Candidate candidate = attempt_number(count);
    const Value again = !candidate.accepted && count + 1 < max_attempts;
    // An element may come here with its only attempt already spent.
    found = {candidate.value,
             (candidate.accepted || again) && (max_attempts > 1 ? Value(true) : count == 0)};
    return again;
  };
  if (scope_.attempt == nullptr && source_->take_over(looping.scope_, single_attempt)) return found;

  detail::Builder& builder = detail::Builder::current();
  const std::size_t depth = builder.depth();
  Var count(DType::u32, 0);
  Var searching(!source_->starts_over());
  std::optional<Var> result;
  loop_while([&] { return searching && count < max_attempts; },
             [&] {
               const Candidate candidate = attempt_number(count);
               const DType type = candidate.value.type();
               builder.outside(depth, [&] { result.emplace(Value::from_bits(type, 0)); });
               *result = candidate.value;
               searching = !candidate.accepted;
               count = count + 1;
             });
  return {*result, !searching};
}

Value Draws::refine(Value undecided, Value quick, FunctionRef<Value(Draws)> exact, u32 loop) const {
  if (scope_.attempt == nullptr && source_->defer(undecided, true)) return quick;
  Var result(quick);
  rarely(undecided, [&] {
    Attempt pass = nested(scope_.attempt, 1, 1, false);
    result = exact(inside(loop, &pass));
  });
  return result;
}

Value Draws::seldom(Value needed, Value quick, FunctionRef<Value()> slow) const {
  if (scope_.attempt == nullptr && source_->defer(needed, false)) return quick;
  return choose(needed, slow, [&] { return quick; });
}

Value Draws::hardly_ever(Value needed, Value quick, FunctionRef<Value()> slow) const {
  if (scope_.attempt == nullptr && source_->defer(needed, true)) return quick;
  return choose(needed, slow, [&] { return quick; });
}

Draws Draws::iteration(Value step, u32 loop) const {
  return inside(loop, &source_->keep(nested(scope_.attempt, step.as(DType::u32) + 1, 32, false)));
}

Draws Draws::revisit(Value step, u32 loop) const {
  const Draws draws = iteration(step, loop);
  source_->release_loop(draws.scope_);
  return draws;
}

Draws Draws::operand(u32 number) const {
  require_number("operand", number);
  return child(Tag::operand, number).stored_as(real());
}

Draws Draws::site(u32 number) const { return number == 0 ? *this : child(Tag::site, number); }
bool Draws::can_choose_site() const {
  if (is_quasi() || !scope_.path.empty() || scope_.loop != 0) return false;
  const std::optional<detail::Origin> origin = source_->origin();
  return origin && origin->engine;
}

Draws Draws::chosen_site(Value number) const {
  const auto [root, position, engine, indexed] = source_->origin().value();
  detail::Quad<Value> key = child_key(root, Tag::site, number);
  for (std::size_t n = 0; n < key.size(); ++n) key[n] = select(number == 0, root[n], key[n]);
  auto source = std::make_unique<detail::ElementSource>(engine.value(), key, position, indexed);
  return {source_->keep(std::move(source)), dtype_};
}

Draws Draws::turn(Value number) const {
  detail::Builder& builder = detail::Builder::current();
  std::optional<detail::Origin> origin;
  builder.outside(builder.depth() - 1, [&] {
    origin = source_->origin();
    if (!origin) reject("an expression has a loop; only the native stream has draws for those");
    origin->key = key_down(origin->key, scope_.path);
    if (scope_.loop == 0) return;
    const Value serial = scope_.attempt != nullptr ? scope_.attempt->serial : Value(0);
    origin->key = child_key(origin->key, Tag::attempt, serial);
  });
  auto source = std::make_unique<detail::TurnSource>(origin->key, origin->position, number);
  return {source_->keep(std::move(source)), dtype_, point_};
}

Draws Draws::for_family(const FamilySpec& spec) const {
  if (!is_quasi() || spec.is_composite) return *this;
  if (spec.coordinates == 0) {
    reject("quasi is asked for, but {} has no inverse CDF here; leave quasi out, or draw from {}",
           spec.name, detail::invertible_names());
  }
  Draws draws = *this;
  while (draws.scope_.coordinates.size() < spec.coordinates) {
    draws.scope_.coordinates.push_back(point_->next_coordinate());
  }
  return draws;
}

Draws Draws::epilogue(u32 number) const { return child(Tag::epilogue, number); }

Draws Draws::stored_as(DType dtype) const {
  Draws draws = *this;
  draws.dtype_ = dtype;
  return draws;
}

Value Draws::at_least(Value x, Value bound) const {
  return max(assume_number(x), rounded_bound(round_up_to, dtype_, x, bound, false));
}

Value Draws::above(Value x, Value bound) const {
  return max(assume_number(x), rounded_bound(round_up_to, dtype_, x, bound, true));
}

Value Draws::at_most(Value x, Value bound) const {
  return min(assume_number(x), rounded_bound(round_down_to, dtype_, x, bound, false));
}

Value Draws::below(Value x, Value bound) const {
  return min(assume_number(x), rounded_bound(round_down_to, dtype_, x, bound, true));
}

}  // namespace randjit
