#include "randjit/distributions/family.hpp"

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit {
namespace {

using detail::reject;

void require_well_formed(const FamilySpec& spec) {
  if (!spec.sample && !spec.event)
    reject("family {} has no sampler; it needs one", detail::quoted(spec.name));
  if (spec.narrowest_bits < 8 || spec.narrowest_bits > 64 ||
      !std::has_single_bit(static_cast<u32>(spec.narrowest_bits))) {
    reject("narrowest_bits is {}; it must be 8, 16, 32 or 64", spec.narrowest_bits);
  }
  const auto names = detail::names_of(spec.params, &Param::name);
  for (const Param& param : spec.params) {
    if (std::ranges::count(names, param.name) != 1) {
      reject("parameter {} is declared twice; names must differ", detail::quoted(param.name));
    }
    if (!param.domain.contains(param.example.real())) {
      reject("the example of parameter {} is {}; it must be in {}", detail::quoted(param.name),
             param.example.to_string(), param.domain.to_string());
    }
  }
  for (const Constraint& constraint : spec.constraints) {
    for (const std::string& name : constraint.params) {
      if (std::ranges::count(names, name) == 0) detail::reject_unknown("parameter", name, names);
    }
  }
}

}  // namespace

void detail::require_sampler_arity(std::size_t taken, std::size_t declared) {
  if (taken != declared) {
    reject("a sampler takes {} parameters and was given {}; the two must agree", taken, declared);
  }
}

void detail::require_scalar_family(const FamilySpec& spec) {
  if (spec.event) {
    reject("{} takes or gives arrays; it cannot be part of another sampler", spec.name);
  }
}

Family::Family(FamilySpec spec)
    : spec_(std::make_shared<const FamilySpec>(std::move(spec))), id_(detail::unique_id()) {
  require_well_formed(*spec_);
}

DType Family::default_dtype() const {
  return spec_->default_dtype.value_or(detail::usual_dtype(spec_->outcome));
}

DType detail::usual_dtype(Outcome outcome) {
  switch (outcome) {
    case Outcome::continuous: return DType::f32;
    case Outcome::discrete: return DType::i64;
    case Outcome::boolean: return DType::boolean;
    case Outcome::bits: break;
  }
  return DType::u32;
}

bool Family::supports(DType dtype) const {
  for (const Constraint& constraint : spec_->constraints) {
    if (constraint.params.empty() && constraint.holds({}, dtype).same_as(false)) return false;
  }
  return detail::can_fill(spec_->outcome, dtype);
}

bool detail::can_fill(Outcome outcome, DType dtype) {
  switch (outcome) {
    case Outcome::continuous: return is_float(dtype);
    case Outcome::discrete: return dtype != DType::boolean;
    case Outcome::boolean: return true;
    case Outcome::bits: break;
  }
  return is_integer(dtype);
}

bool Family::spans_last_axis() const { return spec_->event && spec_->event->span != Span::element; }

Distribution Family::bind(std::vector<ParamValue> in_order,
                          std::span<const NamedParam> named) const {
  const std::vector<Param>& params = spec_->params;
  if (in_order.size() == params.size() && named.empty()) return {*this, std::move(in_order)};
  const auto names = detail::names_of(params, &Param::name);
  if (in_order.size() > params.size()) {
    reject("{} got {} parameters; it takes {} ({})", name(), in_order.size(), params.size(),
           detail::comma_list(names));
  }
  std::vector<bool> given(in_order.size(), true);
  given.resize(params.size());
  in_order.resize(params.size());
  for (const NamedParam& param : named) {
    const std::size_t n = detail::find_name(name() + " parameter", param.name, names);
    if (given[n]) reject("{} got {} twice; give it once", name(), names[n]);
    given[n] = true;
    in_order[n] = param.value;
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (given[n]) continue;
    if (params[n].optional) {
      in_order[n] = Scalar(std::numeric_limits<f64>::quiet_NaN());
      continue;
    }
    if (!params[n].default_value) {
      reject("{} lacks {}, which has no default; it must be in {}", name(), names[n],
             params[n].domain.to_string());
    }
    in_order[n] = *params[n].default_value;
  }
  return {*this, std::move(in_order)};
}

Distribution Family::example() const {
  std::vector<ParamValue> values;
  for (const Param& param : spec_->params) {
    if (param.rank() == 0) {
      values.emplace_back(param.example);
    } else if (param.example_array.empty()) {
      values.emplace_back(Scalar(std::numeric_limits<f64>::quiet_NaN()));
    } else {
      const Dims shape = Dims::filled(param.rank(), spec_->event->example_length);
      values.emplace_back(TensorRef::of(param.example_array, shape));
    }
  }
  return {*this, std::move(values)};
}

Dims Family::example_shape(i64 draws) const {
  return spans_last_axis() ? Dims{draws, spec_->event->example_length} : Dims{draws};
}

Value Family::sample(const Draws& draws, std::span<const Value> params) const {
  detail::require_scalar_family(*spec_);
  detail::require_sampler_arity(spec_->params.size(), params.size());
  Line received;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Param& param = spec_->params[n];
    received.push_back(param.raw_tensors ? params[n] : param.receive(params[n], draws.dtype()));
  }
  return spec_->sample(draws, received);
}

}  // namespace randjit
