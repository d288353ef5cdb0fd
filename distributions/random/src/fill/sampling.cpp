// Runs a sampler for one element or for a group, which makes first attempts only.

#include "randjit/distributions/detail/sampling.hpp"

#include <cstring>

#include "../engines/engines.hpp"
#include "../quasi/quasi_point.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/distributions/detail/layout.hpp"

namespace randjit::detail {
namespace {

/// Up to this many instructions in all, a group's elements each get their own copy of the sampler.
/// Beyond it they take turns in a loop, which keeps compiling short.
constexpr std::size_t unroll_budget = 400;

/// Draws that cost nothing, to measure a sampler alone.
class FreeSource final : public DrawSource {
 public:
  Value field(const KeyPath& /*path*/, u64 /*shelf*/, DType type) override { return opaque(type); }
  NormalWords normal_words(const KeyPath& /*path*/, u64 /*shelf*/, DType word) override {
    return {opaque(word), opaque(word), false};
  }
  Value normal(const KeyPath& /*path*/, u64 /*shelf*/, DType word) override {
    return opaque(word == DType::u64 ? DType::f64 : DType::f32);
  }
  Quad<Value> side_block(const KeyPath& /*path*/, u64 /*number*/, Value serial) override {
    const Value word = opaque(DType::u32);
    return philox_block<Value>({word, word, word, word}, low_half(serial), word);
  }
  std::optional<Origin> origin() const override {
    const Value word = opaque(DType::u32);
    return Origin{{word, word, word, word}, opaque(DType::u64), Engine::philox4x32_10};
  }
  bool defer(Value /*condition*/, bool /*rare*/) override { return true; }

  static Value opaque(DType type) { return Var(Value::from_bits(type, 0)); }
};

std::span<const Value> params_at(const Sampling& sampling, const Site& at) {
  return at.values.subspan(key_words, sampling.family->spec().params.size());
}

Line sample(const Sampling& sampling, DrawSource& source, std::span<const Value> params,
            QuasiPoint* point = nullptr) {
  const Draws draws(source, sampling.dtype, point);
  if (sampling.dtypes.size() < 2) return {sample_element(*sampling.family, draws, params)};
  return sampling.family->spec().sample_results(draws, params, sampling.dtypes);
}

/// The parameters at the site that a u32 picks.
Line picked_params(const Sampling& sampling, std::span<const Site> sites, Value offset) {
  Line values;
  for (std::size_t n = 0; n < sampling.family->spec().params.size(); ++n) {
    Line choices;
    for (const Site& at : sites) choices.push_back(params_at(sampling, at)[n]);
    values.push_back(pick(choices, offset));
  }
  return values;
}

std::size_t sampler_size(const Sampling& sampling, std::span<const Value> params) {
  std::vector<bool> invariant;
  for (const Value& param : params) invariant.push_back(is_invariant(param));
  const std::vector<Parameter>& parameters = Builder::current().program().parameters;
  Builder trial("trial", {});
  // Tables keep their numbers.
  for (const Parameter& each : parameters) {
    each.kind == Parameter::Kind::scalar ? void(trial.add_scalar(each.type))
                                         : void(trial.add_buffer(each.type, each.kind));
  }
  Line values;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Value& param = params[n];
    if (param.is_constant()) {
      values.push_back(param);
    } else {
      values.push_back(invariant[n] ? trial.add_scalar(param.type())
                                    : FreeSource::opaque(param.type()));
    }
  }
  FreeSource source;
  const Checks unreported;
  sample(sampling, source, values);
  const Program& program = trial.program();
  std::size_t size = std::ranges::count(program.instructions, false, &Instruction::invariant);
  for (const Instruction& branch : program.instructions) {
    // Such a branch is left out of the code that runs most.
    if (!branch.rare || !program[branch.operands[0]].invariant) continue;
    size -=
        std::ranges::count(branch.regions[0], false, [&](Id id) { return program[id].invariant; });
  }
  return size;
}

}  // namespace

Value passed_number(const Param& param, Scalar number, DType dtype) {
  const DType type = param.passed_as(number, dtype);
  return Value::from_bits(type, number.bits_as(type));
}

Line Sampling::results(const Site& at) const {
  ElementSource source(engine, key_at(at), at.position(), indexed);
  if (!directions) return sample(*this, source, params_at(*this, at));
  QuasiPoint point(*directions, key_at(at), at.position());
  return sample(*this, source, params_at(*this, at), &point);
}

Grouping Sampling::grouping() const {
  // Whole blocks, and at least 16 bytes to store.
  const FamilySpec& spec = family->spec();
  if (spec.has_loops || directions) return {};
  // A continuous family's usual word is as wide as the type that it computes in.
  const bool wide =
      dtype == DType::f64 && spec.outcome == Outcome::continuous && spec.narrowest_bits >= 32;
  return grouping_for(engine,
                      wide ? 2 : std::max({4, 128 / bits_of(dtype), 128 / spec.narrowest_bits}));
}

GroupValues Sampling::group(const Group& group, std::span<const Site> sites) const {
  const bool unroll = sampler_size(*this, params_at(*this, sites[0])) * group.size <= unroll_budget;
  GroupSource source(engine, key_at(sites[0]), group, !unroll);
  const Line values = in_turns(group.size, !unroll, [&](Value offset) {
    source.begin_element(offset);
    const Checks checks;
    const Line results = sample(*this, source, picked_params(*this, sites, offset));
    source.end_element(checks);
    return results;
  });
  GroupValues result{.values = values,
                     .unfinished = source.unfinished(),
                     .rare = source.rare(),
                     .defers = source.defers()};
  if (const std::optional<LoopName>& loop = source.main_loop()) {
    result.ahead = source.ahead();
    result.resume = [*this, name = *loop](const Site& at, Value round) {
      RoundSource retry(engine, key_at(at), at.position(), name, round);
      Line made;
      std::vector<Check> checks =
          checks_of([&] { made = sample(*this, retry, params_at(*this, at)); });
      const auto progress = [](const Line& line, Value again) {
        return Progress{line[0], again, {line.begin() + 1, line.end()}};
      };
      if (retry.failed()) return progress(results(at), false);
      for (Check& check : checks) require(std::move(check));
      return progress(made, retry.starts_over());
    };
  }
  return result;
}

}  // namespace randjit::detail
