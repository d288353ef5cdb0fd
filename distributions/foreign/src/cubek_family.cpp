// Any family on cubek's units. Each value takes the words of its first attempt from its unit's
// generator, in the order of the draws' numbers. Retries read the native side streams, with the
// launch's seeds as the key.

#include "randjit/distributions/detail/layout.hpp"

#include "cubek_layout.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/lower.hpp"

namespace randjit::detail {
namespace {

/// For each draw of a first attempt, how many words it takes.
using WordCounts = std::map<std::pair<KeyPath, u64>, int>;

int words_in(DType type) { return type == DType::u64 ? 2 : 1; }

class UnitSource final : public DrawSource {
 public:
  /// With no `words`, it only notes in `counts` what the sampler asks for.
  UnitSource(WordCounts& counts, const Line* words, const Quad<Value>& seeds, Value position)
      : counts_(counts), words_(words), retries_(Engine::philox4x32_10, seeds, position) {}

  Value field(const KeyPath& path, u64 shelf, DType type) override {
    return fields(path, shelf, type, 1)[0];
  }
  NormalWords normal_words(const KeyPath& path, u64 shelf, DType word) override {
    const Line pair = fields(path, shelf, word, 2);
    return {pair[0], pair[1], false};
  }
  Quad<Value> side_block(const KeyPath& path, u64 number, Value serial) override {
    return retries_.side_block(path, number, serial);
  }

 private:
  Line fields(const KeyPath& path, u64 shelf, DType type, int count) {
    const int length = count * words_in(type);
    const auto own = counts_.try_emplace({path, shelf}, length).first;
    std::size_t first = 0;
    for (auto earlier = counts_.begin(); earlier != own; ++earlier) first += earlier->second;
    Line words;
    for (int n = 0; n < length; ++n) {
      words.push_back(words_ != nullptr ? words_->at(first + n) : Var(DType::u32, 0).get());
    }
    if (type == DType::u64) return joined_pairs(words);
    // The top bits are the generator's best.
    for (Value& word : words) word = cast(type, word >> (32 - bits_of(type)));
    return words;
  }

  WordCounts& counts_;
  const Line* words_;
  ElementSource retries_;
};

WordCounts count_words(const Family& family, std::span<const Slot> slots, DType dtype) {
  Builder trial("trial", {});
  Line params;
  for (const Slot& slot : slots) params.push_back(trial.add_scalar(slot.type));
  const Value word = trial.add_scalar(DType::u32);
  WordCounts counts;
  UnitSource source(counts, nullptr, {word, word, word, word}, cast<u64>(word));
  const Checks unreported;
  sample_element(family, Draws(source, dtype), params);
  return counts;
}

}  // namespace

void lower_cubek_family(CheckedCall& call, const CubekLayout& layout) {
  const DType dtype = call.dtype;
  const Family& family = call.given.custom->family();
  const std::span<const ParamValue> given = call.given.custom->params();
  if (family.spec().event) {
    reject("{} has arrays as parameters or draws; cubek runs families of single numbers",
           family.name());
  }
  family.validate(given, dtype);
  call.recipe.inputs.bake("family", family.id());
  std::vector<Slot> slots;
  slots.reserve(given.size());
  for (std::size_t n = 0; n < given.size(); ++n) {
    slots.push_back(declare_param(call.recipe, family.spec().params[n], given[n], dtype));
  }
  const WordCounts counts = count_words(family, slots, dtype);
  int words = 0;
  for (const auto& [draw, count] : counts) words += count;

  const auto value = [=](const Site& at, const Line& drawn, Value /*which*/) {
    Line params;
    for (const Slot& slot : slots) params.push_back(at[slot]);
    WordCounts known = counts;
    UnitSource source(known, &drawn, layout.seeds(at), at.position());
    return sample_element(family, Draws(source, dtype), params);
  };
  layout.define(call.recipe, {words, 1, {}, value});
}

}  // namespace randjit::detail
