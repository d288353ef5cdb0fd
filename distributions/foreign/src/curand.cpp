// cuRAND's Philox4x32-10, through its device API and its host API.

#include "curand_values.hpp"
#include "job.hpp"

namespace randjit::detail {
namespace {

enum class Conversion : u8 { bits, uniform, normal };

Conversion conversion_of(const StreamJob& job) {
  if (job.distribution == "bits") return Conversion::bits;
  return job.distribution == "uniform" ? Conversion::uniform : Conversion::normal;
}

Line converted(const Line& words, Conversion conversion, DType type) {
  if (conversion == Conversion::bits) return words;
  return (conversion == Conversion::uniform ? curand_uniforms : curand_normals)(words, type);
}

/// A function of the device API.
struct DeviceCall {
  std::string_view name;
  Conversion conversion;
  DType dtype;
  int words_per_value;
  /// How many values it makes at a time.
  int values;
  /// It returns one of those and keeps the other.
  bool keeps_spare = false;
};

constexpr std::array<DeviceCall, 11> device_calls{{
    {"curand", Conversion::bits, DType::u32, 1, 1},
    {"curand4", Conversion::bits, DType::u32, 1, 4},
    {"curand_uniform", Conversion::uniform, DType::f32, 1, 1},
    {"curand_uniform4", Conversion::uniform, DType::f32, 1, 4},
    {"curand_uniform_double", Conversion::uniform, DType::f64, 1, 1},
    {"curand_uniform2_double", Conversion::uniform, DType::f64, 2, 2},
    {"curand_normal", Conversion::normal, DType::f32, 1, 2, true},
    {"curand_normal2", Conversion::normal, DType::f32, 1, 2},
    {"curand_normal4", Conversion::normal, DType::f32, 1, 4},
    {"curand_normal_double", Conversion::normal, DType::f64, 2, 2, true},
    {"curand_normal2_double", Conversion::normal, DType::f64, 2, 2},
}};

/// The option `call`, among those that give the job's distribution and dtype.
const DeviceCall& device_call(const StreamJob& job) {
  std::vector<std::string_view> names;
  for (const DeviceCall& call : device_calls) {
    if (call.conversion == conversion_of(job) && call.dtype == job.dtype)
      names.push_back(call.name);
  }
  const std::string_view name = names[job.options.choice("call", names)];
  return *std::ranges::find(device_calls, name, &DeviceCall::name);
}

/// Where the next word is.
struct WordPosition {
  u128 counter;
  u64 word;

  WordPosition operator+(i128 words) const {
    const i128 sum = words + word;
    return {counter + static_cast<u128>(sum >> 2), static_cast<u64>(sum & 3)};
  }
};

WordPosition first_word(const StreamJob& job) {
  if (job.call.state.empty()) {
    if (job.options.has("word")) reject("curand_device got word without state; give both");
    return WordPosition{join_halves(0, job.options.word("subsequence")), 0} +
           job.options.word("offset");
  }
  job.exclude_options({"subsequence", "offset"}, "state");
  job.require_words("state", job.call.state, 4, DType::u32);
  return {counter_from(job.call.state), static_cast<u64>(job.options.integer("word", 0, 0, 3))};
}

Line device_values(const Line& words, const DeviceCall& call) {
  if (call.dtype != DType::f64 || call.words_per_value == 2) {
    return converted(words, call.conversion, call.dtype);
  }
  Line values;
  for (const Value& word : words) values.push_back((cast<f64>(word) + 1) * 0x1p-32);
  return values;
}

void plan_device(StreamJob& job) {
  const DeviceCall& call = device_call(job);
  const bool spare = job.options.flag("spare", false);
  if (spare && !call.keeps_spare) {
    reject(
        "curand_device: spare is true, and {} cannot follow an odd count of single normals; "
        "go on with those, or drop the spare",
        call.name);
  }
  // A spare normal is the second of the pair before the position.
  const WordPosition start = first_word(job) + (spare ? -2 * call.words_per_value : 0);
  const PhiloxSequence blocks(job.recipe, job.seed(), start.counter);
  const Slot word = job.recipe.pass(DType::u32, start.word);
  BlockLayout layout{4 / job.recipe.bake(call.words_per_value),
                     [=](const Site& at, const Index& index) {
                       const auto block = [&](const Index& other) { return blocks(at, other); };
                       return device_values(straddle(block, index, at[word]), call);
                     }};
  if (job.recipe.bake(call.keeps_spare)) layout.skip = job.recipe.pass(DType::u32, spare ? 1 : 0);
  job.recipe.define(layout);

  const u64 taken = job.count + (spare ? 1 : 0);
  const WordPosition end =
      start + (ceil_div(taken, call.values) * call.values * call.words_per_value);
  job.next.fields = {{"counter", words_of(end.counter)},
                     {"word", end.word},
                     {"spare", call.keeps_spare ? taken % 2 : 0}};
}

/// The host API deals groups of four values out to this many subsequences in turn.
constexpr u64 subsequences = 65536;

/// The words of a group: one block, or two for doubles.
Line host_words(Value seed, Value group, Value offset_groups, bool doubles) {
  const Value subsequence = group % subsequences;
  if (!doubles) return seeded_philox(seed, group / subsequences, subsequence);
  // Setting the offset skips one block for each group passed over, though a group takes two.
  const Value skipped =
      (offset_groups / subsequences) + cast<u64>(subsequence < offset_groups % subsequences);
  const Value block = skipped + (2 * ((group - offset_groups) / subsequences));
  Line words = seeded_philox(seed, block, subsequence);
  for (const Value& word : seeded_philox(seed, block + 1, subsequence)) words.push_back(word);
  return words;
}

void plan_host(StreamJob& job) {
  const DType type = job.dtype;
  const Conversion conversion = conversion_of(job);
  const u64 offset = job.options.word("offset");
  const auto drawn =
      static_cast<u64>(job.options.integer("drawn_before", 0, 0, max_bits(DType::u64) - job.count));
  const u128 position = u128{offset} + drawn;
  const Slot seed = job.recipe.pass(DType::u64, job.seed());
  const Slot first_group = job.recipe.pass(DType::u64, static_cast<u64>(position / 4));
  const Slot offset_groups = job.recipe.pass(DType::u64, offset / 4);
  BlockLayout layout{4, [=](const Site& at, const Index& index) {
                       const Value group = at[first_group] + index.whole();
                       return converted(
                           host_words(at[seed], group, at[offset_groups], type == DType::f64),
                           conversion, type);
                     }};
  layout.skip = job.recipe.pass(DType::u32, static_cast<u64>(position % 4));
  if (conversion == Conversion::normal) {
    const Slot mean = job.real("mean", 0, type);
    const Slot std = job.deviation(type);
    layout.finish = [=](const Site& at, Value z) { return (z * at[std]) + at[mean]; };
  }
  job.recipe.define(layout);
  job.next.fields = {{"drawn_before", drawn + job.count}};
}

std::vector<StreamOffer> offers(const std::vector<std::string_view>& normal_params) {
  const std::vector floats{DType::f32, DType::f64};
  return {{"bits", {}, {DType::u32}}, {"uniform", {}, floats}, {"normal", normal_params, floats}};
}

}  // namespace

Stream curand_device_stream() {
  return {{"curand_device",
           "one curandStatePhilox4_32_10_t, cuRAND 10.4",
           {"seed", "state"},
           {"call", "subsequence", "offset", "word", "spare"},
           offers({})},
          plan_device};
}

Stream curand_host_stream() {
  return {{"curand_host",
           "a CURAND_RNG_PSEUDO_PHILOX4_32_10 generator, cuRAND 10.4",
           {"seed"},
           {"offset", "drawn_before"},
           offers({"mean", "std"})},
          plan_host};
}

}  // namespace randjit::detail
