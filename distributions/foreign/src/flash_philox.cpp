#include "randjit/distributions/streams/flash_philox.hpp"

#include "job.hpp"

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

u128 first_counter(const StreamJob& job) {
  if (job.call.state.empty()) {
    return join_halves(job.options.word("offset") / 4, job.options.word("subsequence"));
  }
  job.exclude_options({"subsequence", "offset"}, "state");
  job.require_words("state", job.call.state, 4, DType::u32);
  return counter_from(job.call.state);
}

void plan(StreamJob& job) {
  const u128 counter = first_counter(job);
  BlockLayout layout{4, PhiloxSequence(job.recipe, job.seed(), counter, rounds)};
  if (job.distribution == "uniform") {
    layout.finish = [](const Site& /*at*/, Value word) { return closed_unit(word); };
  }
  job.recipe.define(layout);
  job.next.words = words_of(counter + ceil_div(job.count, 4));
}

}  // namespace

Stream flash_philox_stream() {
  return {{"flash_philox",
           "FlashAttention's seven-round Philox class",
           {"seed", "state"},
           {"subsequence", "offset"},
           {{"bits", {}, {DType::u32}}, {"uniform", {}, {DType::f32}}}},
          plan};
}

}  // namespace detail
}  // namespace randjit
