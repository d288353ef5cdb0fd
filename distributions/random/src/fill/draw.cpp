#include "randjit/distributions/draw.hpp"

#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/rounding.hpp"
#include "tile.hpp"

namespace randjit {
namespace {

using detail::reject;

/// A negative number counts as its two's complement.
Value as_word(std::string_view argument, Value number) {
  if (!is_integer(number.type())) {
    reject("{} has type {}; it must be an integer", argument, name_of(number.type()));
  }
  return cast<u64>(number);
}

/// The same value. An argument itself would be taken for one that the host has checked.
Value unchecked(Value value) {
  const DType type = value.type();
  if (type == DType::boolean) return cast<u8>(value);
  return bitcast(type, bitcast(is_unsigned(type) ? signed_of(type) : unsigned_of(type), value));
}

Value reported_element(const detail::Sampling& sampling, const detail::Site& at) {
  const detail::Checks checks;
  const Value value = sampling.element(at);
  checks.report(true, [&] { return min(at.position(), detail::Failure::none - 1); }, [] {});
  return select(checks.hold(), value, invalid_value(sampling.dtype));
}

/// Each stand-in's address says which value it is.
std::byte* first_stand_in() {
  return static_cast<std::byte*>(detail::placeholder({}, Place::host()).data());
}

}  // namespace

ParamValue detail::TracedParams::stand_in(const Value& value) {
  if (value.is_constant()) return value.scalar();
  values_.push_back(value);
  return TensorRef(first_stand_in() + ((values_.size() - 1) * sizeof(u64)),
                   TensorSpec::dense(value.type(), {}));
}

Value detail::TracedParams::draw(const Distribution& distribution, const KeyArg& key,
                                 Value position, DType dtype, Engine engine) const {
  const Family& family = distribution.family();
  if (family.spec().event) {
    reject("{} takes or gives arrays; draw takes a distribution of single numbers", family.name());
  }
  family.validate(distribution.params(), dtype);
  Line values;
  for (const Value& word : key.words) values.push_back(word.as(DType::u32));
  for (const ParamValue& given : distribution.params()) {
    const Param& param = family.spec().params[values.size() - key_words];
    if (param.extent == Extent::table) {
      reject("{} is a table, which draw does not take; load from it in the kernel", param.name);
    }
    if (const Scalar* number = number_in(given)) {
      values.push_back(passed_number(param, *number, dtype));
      continue;
    }
    const u64 offset = std::bit_cast<u64>(std::get<TensorRef>(given).data()) -
                       std::bit_cast<u64>(first_stand_in());
    if (offset / sizeof(u64) >= values_.size()) {
      reject("{}: {} is a tensor; in a kernel, load its element and pass that to draw",
             family.name(), param.name);
    }
    values.push_back(unchecked(values_[offset / sizeof(u64)]));
  }

  const Sampling sampling{&family, engine, dtype, true};
  const Site at{{as_word("position", position)}, values};
  const std::optional<TileValue> shared = read_from_tile(sampling, at);
  if (!shared) return reported_element(sampling, at);
  Var result(shared->value);
  rarely(shared->is_wrong, [&] { result = reported_element(sampling, at); });
  return result;
}

Value draw(const Family& family, const KeyArg& key, Value position, DType dtype, const Line& params,
           Engine engine) {
  detail::TracedParams traced;
  std::vector<ParamValue> in_order;
  in_order.reserve(params.size());
  for (const Value& param : params) in_order.push_back(traced.stand_in(param));
  return traced.draw(family.bind(std::move(in_order)), key, position, dtype, engine);
}

Value draw(const Distribution& distribution, const KeyArg& key, Value position, DType dtype,
           Engine engine) {
  return detail::TracedParams().draw(distribution, key, position, dtype, engine);
}

KeyArg fold_in(const KeyArg& key, Value number) {
  const Value word = as_word("number", number);
  return {detail::philox_block(detail::tag_key(key.words, detail::Tag::fold), low_half(word),
                               high_half(word))};
}

}  // namespace randjit
