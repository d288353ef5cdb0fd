// The functions of jax.random, on any of its generators.

#include "jax_random.hpp"

#include <numbers>

#include "randjit/distributions/rounding.hpp"
#include "xla_math.hpp"

namespace randjit::detail {
namespace {

/// Stretches a unit uniform. XLA fuses the arithmetic, except in 16-bit types.
Value stretched(Value unit, Value low, Value high) {
  const Value range = high - low;
  return is_half(unit.type()) ? (unit * range) + low : fma(unit, range, low);
}

Value uniform_between(Value unit, Value low, Value high) {
  return max(low, stretched(unit, low, high));
}

Value root_two(DType type) { return constant(type, std::numbers::sqrt2); }

Value normal_from(Value unit) {
  const DType type = unit.type();
  const Value low = round_up_to(type, constant(type, -1), true);
  return assume_number(root_two(type) * xla_erfinv(stretched(unit, low, constant(type, 1))));
}

Value truncated_normal_from(Value unit, Value lower, Value upper) {
  const DType type = unit.type();
  const Value scale = 1 / root_two(type);
  const Value x = uniform_between(unit, xla_erf(lower * scale), xla_erf(upper * scale));
  const Value infinity = constant(type, std::numeric_limits<f64>::infinity());
  const Value z = select(abs(x) == 1, x * infinity, root_two(type) * xla_erfinv(x));
  return min(max(z, round_up_to(type, lower, true)), round_down_to(type, upper, true));
}

class JaxRandom {
 public:
  JaxRandom(CheckedCall& call, const JaxGenerator& generator)
      : call_(call), generator_(generator), key_(jax_key_of(call)) {}

  ElementFunction function() const {
    const std::string_view name = call_.distribution;
    if (name == "bits") return generator_.bits(key_, call_.dtype, call_.shape);
    if (name == "split") return split();
    if (name == "fold_in") return fold_in();
    if (name == "bernoulli") return bernoulli();
    if (name == "randint") return randint();
    return continuous();
  }

 private:
  /// Uniforms in [0, 1).
  ElementFunction units(DType type, const Dims& shape) const {
    const DType word = type == DType::bf16 ? DType::u8 : unsigned_of(type);
    return [type, word, bits = generator_.bits(key_, word, shape)](const Site& at) {
      const Value fraction =
          cast(unsigned_of(type), bits(at)) >> (bits_of(word) - int{row_of(type).fraction_bits});
      return assume_number(bitcast(type, fraction | constant(type, 1).bits()) - 1);
    };
  }

  ElementFunction split() const {
    Dims keys = call_.shape;
    if (keys.empty() || keys.back() != 2) {
      reject("{}: shape is {}; that of a split must end in 2", call_.stream, keys.to_string());
    }
    keys.pop_back();
    return generator_.split(key_, keys);
  }

  ElementFunction fold_in() const {
    if (call_.shape != Dims{2}) {
      reject("{}: shape is {}; that of fold_in must be [2]", call_.stream, call_.shape.to_string());
    }
    const auto data = static_cast<u32>(call_.params.integer("data", {}, 0, max_bits(DType::u32)));
    const JaxKey folded = generator_.fold_in(key_, data);
    const Slot first = call_.recipe.inputs.number(DType::u32, folded[0]);
    const Slot second = call_.recipe.inputs.number(DType::u32, folded[1]);
    return [=](const Site& at) { return select(at.low() == 0, at[first], at[second]); };
  }

  ElementFunction continuous() const {
    const DType type = call_.dtype;
    const ElementFunction unit = units(type, call_.shape);
    if (call_.distribution == "normal")
      return [=](const Site& at) { return normal_from(unit(at)); };
    if (call_.distribution == "exponential") {
      return [=](const Site& at) { return assume_number(-xla_log1p(-unit(at))); };
    }
    if (call_.distribution == "uniform") {
      const Slot low = call_.real("minval", 0, type);
      const Slot high = call_.real("maxval", 1, type);
      return [=](const Site& at) { return uniform_between(unit(at), at[low], at[high]); };
    }
    constexpr Domain extended{.includes_low = true, .includes_high = true};
    const Slot lower = call_.real("lower", {}, type, extended);
    const Slot upper = call_.real("upper", {}, type, extended);
    return [=](const Site& at) { return truncated_normal_from(unit(at), at[lower], at[upper]); };
  }

  ElementFunction bernoulli() const {
    constexpr std::array<std::string_view, 4> types{"f32", "f64", "f16", "bf16"};
    constexpr std::array<std::string_view, 2> modes{"low", "high"};
    const DType type = call_.recipe.inputs.bake(
        "p_dtype", parse_dtype(types[call_.params.choice("p_dtype", types)]));
    const Slot p = call_.probability(type);
    if (call_.recipe.inputs.bake("mode", call_.params.choice("mode", modes)) == 0) {
      return [p, unit = units(type, call_.shape)](const Site& at) { return unit(at) < at[p]; };
    }
    Dims doubled{2};
    for (const i64 extent : call_.shape) doubled.push_back(extent);
    const Slot count = call_.recipe.inputs.number(DType::u64, call_.count);
    return [=, unit = units(type, doubled)](const Site& at) {
      const Value fine = unit(at.moved_to(at.position() + at[count]));
      return fine * (1 / static_cast<f64>(u64{1} << int{row_of(type).fraction_bits})) <
             at[p] - unit(at);
    };
  }

  ElementFunction randint() const {
    const DType dtype = call_.dtype;
    const DType word = size_of(dtype) == 8 ? DType::u64 : DType::u32;
    const auto [least, most] = range_of(dtype);
    const auto bound = [&](std::string_view name) {
      return call_.params.integer(name, {}, range_of(DType::i64).first, i128{1} << 64);
    };
    const i128 low = std::clamp(bound("minval"), least, most);
    const i128 high = std::min(bound("maxval"), most + 1);
    const Slot first = call_.recipe.inputs.number(word, static_cast<u64>(low));
    const Slot width =
        call_.recipe.inputs.number(word, high <= low ? 1 : static_cast<u64>(high - low));
    const auto keys = generator_.split_in_two(key_);
    const ElementFunction upper = generator_.bits(keys[0], word, call_.shape);
    const ElementFunction lower = generator_.bits(keys[1], word, call_.shape);
    return [=](const Site& at) {
      const Value span = at[width];
      // The whole range wraps to a span of 0, and x % 0 is x here as in XLA.
      const Value root = constant(word, u64{1} << (bits_of(word) / 2)) % span;
      const Value weighted = (upper(at) % span) * ((root * root) % span);
      return cast(dtype, at[first] + ((weighted + (lower(at) % span)) % span));
    };
  }

  CheckedCall& call_;
  const JaxGenerator& generator_;
  JaxKey key_;
};

}  // namespace

JaxKey jax_key_of(const CheckedCall& call) {
  const bool x64 = call.options.flag("x64", false);
  const std::vector<u64>& key = call.given.key;
  if (key.empty()) return jax_key(static_cast<i64>(call.seed()), x64);
  if (call.given.seed) reject("{} got both seed and key; give one of them", call.stream);
  call.require_words("key", key, 2, DType::u32);
  return {static_cast<u32>(key[0]), static_cast<u32>(key[1])};
}

void lower_jax_random(CheckedCall& call, const JaxGenerator& generator) {
  define(call.recipe, JaxRandom(call, generator).function());
}

std::vector<StreamOffer> jax_offers(bool every_width) {
  const std::vector words{DType::u32};
  const auto floats = every_width ? dtypes_where(DType::f32, is_float) : std::vector{DType::f32};
  auto integers = dtypes_where(DType::i32, is_integer);
  std::erase_if(integers, [&](DType type) { return !every_width && size_of(type) == 8; });
  return {{"bits", {}, every_width ? dtypes_where(DType::u32, is_unsigned) : words},
          {"split", {}, words},
          {"fold_in", {"data"}, words},
          {"uniform", {"minval", "maxval"}, floats},
          {"normal", {}, floats},
          {"exponential", {}, floats},
          {"truncated_normal", {"lower", "upper"}, floats},
          {"bernoulli", {"p", "p_dtype", "mode"}, {DType::boolean}},
          {"randint", {"minval", "maxval"}, integers}};
}

}  // namespace randjit::detail
