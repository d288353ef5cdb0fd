// What all layouts share: each block is computed once, and no draw is used in two ways.

#include "randjit/distributions/detail/draw_source.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::detail {

Memo::Memo() : depth_(Builder::current().depth()) {}

Line Memo::get(const Name& name, DType type, std::size_t width, Value needed,
               FunctionRef<Line()> compute) {
  Builder& builder = Builder::current();
  const Value guard = builder.invariant_guard(depth_);
  for (auto [found, end] = lines_.equal_range(name); found != end; ++found) {
    const auto& [known_guard, line] = found->second;
    if (known_guard.same_as(guard) || known_guard.same_as(true)) return line;
  }
  Line line;
  builder.outside(depth_, [&] {
    const Value condition = guard && needed;
    if (condition.same_as(true)) {
      line = compute();
      return;
    }
    std::vector<Var> results;
    while (results.size() < width) results.emplace_back(Value::from_bits(type, 0));
    when(condition, [&] {
      const Line computed = compute();
      for (std::size_t n = 0; n < width; ++n) results[n] = computed[n];
    });
    for (const Var& result : results) {
      line.push_back(is_float(type) ? assume_number(result) : result.get());
    }
  });
  lines_.emplace(name, std::pair(guard, line));
  return line;
}

Value DrawSource::normal(const KeyPath& path, u64 shelf, DType word) {
  const NormalWords words = normal_words(path, shelf, word);
  const auto pair = box_muller(words.radius, words.angle);
  return select(words.second, pair[1], pair[0]);
}

void DrawSource::claim_draw(const DrawScope& scope, u32 number, DType word, bool normal) {
  const std::pair use(word, normal);
  const auto& first = draws_.try_emplace({scope.path, scope.loop, number}, use).first->second;
  if (first != use) {
    reject("a sampler reads draw {} as {}-bit {} and as {}-bit {}; give each its own number",
           number, bits_of(first.first), first.second ? "normal" : "uniform", bits_of(word),
           normal ? "normal" : "uniform");
  }
}

void DrawSource::claim_loop(const DrawScope& scope) {
  if (!loops_.emplace(scope.path, scope.loop).second) {
    reject("a sampler has two loops or refinements numbered {}; give each its own number",
           scope.loop - 1);
  }
}

void DrawSource::forget_claims() {
  draws_.clear();
  loops_.clear();
}

}  // namespace randjit::detail
