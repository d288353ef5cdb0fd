// cuRAND's Philox4x32-10, through its device API and its host API.

#include "call.hpp"
#include "curand_values.hpp"

namespace randjit::detail {
namespace {

enum class Conversion : u8 { bits, uniform, normal };

Conversion conversion_of(const CheckedCall& call) {
  if (call.distribution == "bits") return Conversion::bits;
  return call.distribution == "uniform" ? Conversion::uniform : Conversion::normal;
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

/// The option `call`, among those that give the call's distribution and dtype.
const DeviceCall& device_call(const CheckedCall& call) {
  std::vector<std::string_view> names;
  for (const DeviceCall& kind : device_calls) {
    if (kind.conversion == conversion_of(call) && kind.dtype == call.dtype)
      names.push_back(kind.name);
  }
  const std::string_view name = names[call.options.choice("call", names)];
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

WordPosition first_word(const CheckedCall& call) {
  if (call.given.state.empty()) {
    if (call.options.has("word")) reject("curand_device got word without state; give both");
    return WordPosition{join_halves(0, call.options.word("subsequence")), 0} +
           call.options.word("offset");
  }
  call.exclude_options({"subsequence", "offset"}, "state");
  call.require_words("state", call.given.state, 4, DType::u32);
  return {counter_from(call.given.state), static_cast<u64>(call.options.integer("word", 0, 0, 3))};
}

Line device_values(const Line& words, const DeviceCall& kind) {
  if (kind.dtype != DType::f64 || kind.words_per_value == 2) {
    return converted(words, kind.conversion, kind.dtype);
  }
  Line values;
  for (const Value& word : words) values.push_back((cast<f64>(word) + 1) * 0x1p-32);
  return values;
}

void lower_device(CheckedCall& call) {
  const DeviceCall& kind = device_call(call);
  const bool spare = call.options.flag("spare", false);
  if (spare && !kind.keeps_spare) {
    reject(
        "curand_device: spare is true, and {} cannot follow an odd count of single normals; "
        "go on with those, or drop the spare",
        kind.name);
  }
  // A spare normal is the second of the pair before the position.
  const WordPosition start = first_word(call) + (spare ? -2 * kind.words_per_value : 0);
  const PhiloxSequence blocks(call.recipe, call.seed(), start.counter);
  const Slot word = call.recipe.inputs.number(DType::u32, start.word);
  BlockLayout layout{4 / call.recipe.inputs.bake("words", kind.words_per_value),
                     [=](const Site& at, const Index& index) {
                       const auto block = [&](const Index& other) { return blocks(at, other); };
                       return device_values(straddle(block, index, at[word]), kind);
                     }};
  if (call.recipe.inputs.bake("spare", kind.keeps_spare))
    layout.skip = call.recipe.inputs.number(DType::u32, spare ? 1 : 0);
  define(call.recipe, layout);

  const u64 taken = call.count + (spare ? 1 : 0);
  const WordPosition end =
      start + (ceil_div(taken, kind.values) * kind.values * kind.words_per_value);
  call.next.fields = {{"counter", words_of(end.counter)},
                      {"word", end.word},
                      {"spare", kind.keeps_spare ? taken % 2 : 0}};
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

void lower_host(CheckedCall& call) {
  const DType type = call.dtype;
  const Conversion conversion = conversion_of(call);
  const u64 offset = call.options.word("offset");
  const auto drawn = static_cast<u64>(
      call.options.integer("drawn_before", 0, 0, max_bits(DType::u64) - call.count));
  const u128 position = u128{offset} + drawn;
  const Slot seed = call.recipe.inputs.number(DType::u64, call.seed());
  const Slot first_group = call.recipe.inputs.number(DType::u64, static_cast<u64>(position / 4));
  const Slot offset_groups = call.recipe.inputs.number(DType::u64, offset / 4);
  BlockLayout layout{4, [=](const Site& at, const Index& index) {
                       const Value group = at[first_group] + index.whole();
                       return converted(
                           host_words(at[seed], group, at[offset_groups], type == DType::f64),
                           conversion, type);
                     }};
  layout.skip = call.recipe.inputs.number(DType::u32, static_cast<u64>(position % 4));
  if (conversion == Conversion::normal) {
    const Slot mean = call.real("mean", 0, type);
    const Slot std = call.deviation(type);
    layout.finish = [=](const Site& at, Value z) { return (z * at[std]) + at[mean]; };
  }
  define(call.recipe, layout);
  call.next.fields = {{"drawn_before", drawn + call.count}};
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
          lower_device};
}

Stream curand_host_stream() {
  return {{"curand_host",
           "a CURAND_RNG_PSEUDO_PHILOX4_32_10 generator, cuRAND 10.4",
           {"seed"},
           {"offset", "drawn_before"},
           offers({"mean", "std"})},
          lower_host};
}

}  // namespace randjit::detail
