#include "recipe.hpp"

#include <cstring>

#include "../draws/layout.hpp"
#include "../engines/engines.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::detail {
namespace {

/// Up to this many instructions in all, a group's elements each get their own copy of the sampler.
/// Beyond it they take turns in a loop, which keeps compiling short.
constexpr std::size_t unroll_budget = 400;

/// Draws that cost nothing, to measure a sampler alone.
class FreeSource final : public DrawSource {
 public:
  Value field(const KeyPath& /*path*/, u64 /*plane*/, DType type) override { return opaque(type); }
  NormalWords normal_words(const KeyPath& /*path*/, u64 /*plane*/, DType word) override {
    return {opaque(word), opaque(word), false};
  }
  Value normal(const KeyPath& /*path*/, u64 /*plane*/, DType word) override {
    return opaque(word == DType::u64 ? DType::f64 : DType::f32);
  }
  Quad<Value> side_block(const KeyPath& /*path*/, u64 /*number*/, Value serial) override {
    const Value word = opaque(DType::u32);
    return philox_block<Value>({word, word, word, word}, low_half(serial), word);
  }
  bool defer(Value /*condition*/, bool /*rare*/) override { return true; }

  static Value opaque(DType type) { return Var(Value::from_bits(type, 0)); }
};

Quad<Value> key_in(std::span<const Value> operands) {
  return {operands[0], operands[1], operands[2], operands[3]};
}

Line column(std::span<const Line> lines, Value offset) {
  Line values;
  for (const Line& line : lines) values.push_back(pick(line, offset));
  return values;
}

}  // namespace

std::optional<u64> registry_number(const Family& family) {
  const std::span<const Family> all = registered_families();
  const auto found = std::ranges::lower_bound(all, family.id(), {}, &Family::id);
  if (found == all.end() || found->id() != family.id()) return {};
  return found - all.begin();
}

NativeRecipe::NativeRecipe(const Family& family, Engine engine, DType dtype, bool indexed)
    : family_(family),
      engine_(engine),
      dtype_(dtype),
      indexed_(indexed),
      identity_{'n', static_cast<char>(engine)} {
  const std::optional<u64> number = registry_number(family);
  lasts_ = number.has_value();
  const u64 id = number.value_or(family.id());
  std::memcpy(&identity_[2], &id, sizeof(id));
}

Value NativeRecipe::sample(DrawSource& source, std::span<const Value> params) const {
  return sample_element(family_, Draws(source, dtype_), params);
}

Value NativeRecipe::element(Value position, std::span<const Value> operands) const {
  ElementSource source(engine_, key_in(operands), position, indexed_);
  return sample(source, operands.subspan(key_operands));
}

Grouping NativeRecipe::grouping() const {
  // Whole blocks, and at least 16 bytes to store.
  const FamilySpec& spec = family_.spec();
  // A continuous family's usual word is as wide as the type that it computes in.
  const bool wide =
      dtype_ == DType::f64 && spec.outcome == Outcome::continuous && spec.narrowest_bits >= 32;
  const int size = wide ? 2 : std::max({4, 128 / bits_of(dtype_), 128 / spec.narrowest_bits});
  if (engine_ != Engine::taus_lcg) return {.size = size, .least_size = 2};
  return {size, taus_tile_units, taus_tile_steps};
}

std::size_t NativeRecipe::sampler_size(std::span<const Line> params) const {
  std::vector<bool> invariant;
  for (const Line& line : params) invariant.push_back(is_invariant(line[0]));
  Builder trial("trial", {});
  Line values;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Value& param = params[n][0];
    if (param.is_constant()) {
      values.push_back(param);
    } else {
      values.push_back(invariant[n] ? trial.add_scalar(param.type())
                                    : FreeSource::opaque(param.type()));
    }
  }
  FreeSource source;
  const Checks unreported;
  sample(source, values);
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

GroupValues NativeRecipe::group(const Group& group, std::span<const Line> operands) const {
  const std::span<const Line> params = operands.subspan(key_operands);
  const bool unroll = sampler_size(params) * group.size <= unroll_budget;
  GroupSource source(engine_, {operands[0][0], operands[1][0], operands[2][0], operands[3][0]},
                     group, !unroll);
  const Line values = in_turns(group.size, !unroll, [&](Value offset) {
    source.begin_element(offset);
    const Checks checks;
    const Value value = sample(source, column(params, offset));
    source.end_element(checks);
    return Line{value};
  });
  GroupValues result{.values = values,
                     .unfinished = source.unfinished(),
                     .rare = source.rare(),
                     .defers = source.defers()};
  if (const std::optional<LoopName>& loop = source.main_loop()) {
    result.ahead = source.ahead();
    result.resume = [this, name = *loop](Value position, std::span<const Value> inputs,
                                         Value round) {
      RoundSource retry(engine_, key_in(inputs), position, name, round);
      Value value;
      std::vector<Check> checks =
          checks_of([&] { value = sample(retry, inputs.subspan(key_operands)); });
      if (retry.failed()) return Progress{element(position, inputs)};
      for (Check& check : checks) require(std::move(check));
      return Progress{value, retry.starts_over()};
    };
  }
  return result;
}

}  // namespace randjit::detail
