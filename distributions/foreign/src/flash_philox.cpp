#include "randjit/distributions/streams/flash_philox.hpp"

#include "call.hpp"

namespace randjit {
namespace {

constexpr int rounds = 7;

Value closed_unit(Value word) { return assume_number(cast<f32>(word.as(DType::u32)) * 0x1p-32); }

}  // namespace

FlashPhilox::FlashPhilox(Value seed, Value subsequence, Value offset)
    : seed_(seed.as(DType::u64)), low_(offset.as(DType::u64) / 4), high_(DType::u64, subsequence) {}

FlashPhilox::Words FlashPhilox::operator()() {
  const Words words = (*this)(high_);
  low_ = low_ + 1;
  high_ = high_ + cast<u64>(low_ == 0);
  return words;
}

FlashPhilox::Words FlashPhilox::operator()(Value subsequence) const {
  const Line words = detail::seeded_philox(seed_, low_, subsequence.as(DType::u64), rounds);
  return {words[0], words[1], words[2], words[3]};
}

FlashPhilox::Words uniform4(const FlashPhilox::Words& words) {
  FlashPhilox::Words uniforms;
  std::ranges::transform(words, uniforms.begin(), closed_unit);
  return uniforms;
}

namespace detail {
namespace {

u128 first_counter(const CheckedCall& call) {
  if (call.given.state.empty()) {
    return join_halves(call.options.word("offset") / 4, call.options.word("subsequence"));
  }
  call.exclude_options({"subsequence", "offset"}, "state");
  call.require_words("state", call.given.state, 4, DType::u32);
  return counter_from(call.given.state);
}

void lower(CheckedCall& call) {
  const u128 counter = first_counter(call);
  BlockLayout layout{4, PhiloxSequence(call.recipe, call.seed(), counter, rounds)};
  if (call.distribution == "uniform") {
    layout.finish = [](const Site& /*at*/, Value word) { return closed_unit(word); };
  }
  define(call.recipe, layout);
  call.next.words = words_of(counter + ceil_div(call.count, 4));
}

}  // namespace

Stream flash_philox_stream() {
  return {{"flash_philox",
           "FlashAttention's seven-round Philox class",
           {"seed", "state"},
           {"subsequence", "offset"},
           {{"bits", {}, {DType::u32}}, {"uniform", {}, {DType::f32}}}},
          lower};
}

}  // namespace detail
}  // namespace randjit
