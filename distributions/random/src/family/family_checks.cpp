// Parameter checks: errors for scalars on the host, and the same rules in IR for tensors.

#include <cmath>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/family.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit {
namespace {

using detail::number_in;
using detail::reject;

std::size_t index_of(const FamilySpec& spec, const std::string& name) {
  return std::ranges::find(spec.params, name, &Param::name) - spec.params.begin();
}

[[noreturn]] void reject_dtype(const Family& family, DType dtype) {
  std::vector<std::string_view> names;
  for (const DType other : all_dtypes) {
    if (family.supports(other)) names.push_back(name_of(other));
  }
  reject("dtype is {}; {} fills {}", name_of(dtype), family.name(), detail::comma_list(names));
}

void validate_number(const Family& family, const Param& param, Scalar number, DType dtype) {
  const DType type = param.type_for(dtype);
  if (param.optional && std::isnan(number.real())) return;
  if (param.rank() > 0) {
    reject("{}: {} is {}; it must be an array with at least {}", family.name(), param.name,
           number.to_string(), param.rank() == 1 ? "one axis" : "two axes");
  }
  if (param.range_end == RangeEnd::past_last) {
    if (param.accepts(constant(number.type(), number), dtype).bits() != 0) return;
    reject("{}: {} is {}; it must be {}", family.name(), param.name, number.to_string(),
           param.allowed(dtype));
  }
  if (!param.domain.contains(number.real())) {
    reject("{}: {} is {}; it must be in {}", family.name(), param.name, number.to_string(),
           param.domain.to_string());
  }
  if (!number.fits(type)) {
    reject("{}: {} is {}; it must be a whole number that fits {}", family.name(), param.name,
           number.to_string(), name_of(type));
  }
  const Scalar received = Scalar::from_bits(type, number.bits_as(type));
  if (!param.domain.contains(received.real())) {
    reject("{}: {} is {}, which is {} in {}; it must be in {}", family.name(), param.name,
           number.to_string(), received.to_string(), name_of(type), param.domain.to_string());
  }
}

void validate_constraint(const Family& family, const Constraint& constraint,
                         std::span<const ParamValue> params, DType dtype) {
  const FamilySpec& spec = family.spec();
  detail::Scratch scratch;
  std::pmr::vector<Value> values(&scratch);
  values.reserve(constraint.params.size());
  for (const std::string& name : constraint.params) {
    const std::size_t n = index_of(spec, name);
    const Scalar* number = number_in(params[n]);
    if (number == nullptr) return;
    values.push_back(spec.params[n].receive(constant(number->type(), *number), dtype));
  }
  if (constraint.holds(values, dtype).bits() != 0) return;
  std::string given;
  for (const std::string& name : constraint.params) {
    given += fmt::format("{} is {}, ", name, number_in(params[index_of(spec, name)])->to_string());
  }
  reject("{}: {}dtype is {}; {}", spec.name, given, name_of(dtype), constraint.rule);
}

/// A call with few parameters, so that its verdict can be kept. Tensors have no say in that.
struct CallOnNumbers {
  static constexpr std::size_t most = 8;

  u64 checks_id;
  DType dtype;
  std::array<DType, most> types;
  std::array<u64, most> bits;

  bool operator==(const CallOnNumbers&) const = default;
};

std::optional<CallOnNumbers> call_on_numbers(u64 checks_id, std::span<const ParamValue> params,
                                             DType dtype) {
  if (params.size() > CallOnNumbers::most) return std::nullopt;
  CallOnNumbers call{checks_id, dtype, {}, {}};
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Scalar* number = number_in(params[n]);
    // No number has the type that a tensor's place is left with.
    if (number == nullptr) continue;
    call.types[n] = number->type();
    call.bits[n] = number->bits();
  }
  return call;
}

}  // namespace

void Family::validate(std::span<const ParamValue> params, DType dtype, bool draws_any) const {
  if (!supports(dtype)) reject_dtype(*this, dtype);
  if (params.size() != spec_->params.size()) {
    reject("{} got {} parameters; it takes {}", name(), params.size(), spec_->params.size());
  }
  // Checking takes as long as the rest of a small fill, and loops repeat their numbers.
  thread_local std::optional<CallOnNumbers> last_accepted;
  const std::optional<CallOnNumbers> call = call_on_numbers(checks_id_, params, dtype);
  if (call && call == last_accepted) return;
  const detail::DefaultFloatEnv float_env;
  const detail::SuspendTrace on_the_host;
  if (host_check_ && draws_any) (*host_check_)(params, dtype);
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (const Scalar* number = number_in(params[n])) {
      validate_number(*this, spec_->params[n], *number, dtype);
    }
  }
  if (!draws_any) return;
  for (const Constraint& constraint : spec_->constraints) {
    validate_constraint(*this, constraint, params, dtype);
  }
  last_accepted = call;
}

Family Family::checked_by(HostCheck check) const {
  Family copy = *this;
  copy.host_check_ = std::make_shared<const HostCheck>(std::move(check));
  copy.checks_id_ = detail::unique_id();
  return copy;
}

Value detail::checked_param(std::string_view family, const Param& param, Value given, DType dtype,
                            std::string_view name) {
  const Value value = param.receive(given, dtype);
  const Value fine = param.accepts(given, dtype);
  require(
      {fine,
       fmt::format("{}: {} is {}; it must be {}", family, name, shown(given), param.allowed(dtype)),
       {given}});
  return select(fine, value, constant(value.type(), param.example));
}

Line Family::screen(std::span<const Value> params, DType dtype,
                    std::span<const Origin> origins) const {
  detail::require_scalar_family(*spec_);
  detail::require_sampler_arity(spec_->params.size(), params.size());
  const auto origin_of = [&](std::size_t n) { return origins.empty() ? Origin{} : origins[n]; };
  const auto name_for = [&](std::size_t n) {
    const std::string& own = spec_->params[n].name;
    const std::string_view other = origin_of(n).name;
    return other.empty() || other == own ? own : fmt::format("{} ({})", own, other);
  };
  // Only a bad parameter is replaced, so the others stay invariant.
  Line received;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const Param& param = spec_->params[n];
    if (param.raw_tensors) {
      received.push_back(params[n]);
    } else if (origin_of(n).validated) {
      received.push_back(param.receive(params[n], dtype));
    } else {
      received.push_back(detail::checked_param(name(), param, params[n], dtype, name_for(n)));
    }
  }
  for (const Constraint& constraint : spec_->constraints) {
    std::vector<std::size_t> read;
    Line values;
    for (const std::string& name : constraint.params) {
      values.push_back(received[read.emplace_back(index_of(*spec_, name))]);
    }
    if (std::ranges::all_of(read, [&](std::size_t n) { return origin_of(n).validated; })) continue;
    const Value holds = constraint.holds(values, dtype);
    detail::Check check{holds, name() + ": "};
    for (const std::size_t n : read) {
      if (check.values.size() < detail::Failure::most_values) {
        check.message += fmt::format("{} is {}, ", name_for(n), detail::shown(params[n]));
        check.values.push_back(params[n]);
      }
      if (is_invariant(received[n]) && !is_invariant(holds)) continue;
      received[n] =
          select(holds, received[n], constant(received[n].type(), spec_->params[n].example));
    }
    check.message += fmt::format("dtype is {}; {}", name_of(dtype), constraint.rule);
    detail::require(std::move(check));
  }
  return received;
}

Value detail::sample_element(const Family& family, const Draws& draws,
                             std::span<const Value> params) {
  std::vector<Family::Origin> origins;
  origins.reserve(params.size());
  for (const Value& param : params) origins.push_back({is_number(param)});
  const DType dtype = draws.dtype();
  const FamilySpec& spec = family.spec();
  const Line received = family.screen(params, dtype, origins);
  const Value result = spec.sample(draws.for_family(spec), received);
  if (!spec.stays_small || !is_integer(dtype) || size_of(dtype) != 4)
    return to_stored(result, dtype);
  when(!spec.stays_small(received), [&] { to_stored(result, dtype); });
  return cast(dtype, result);
}

}  // namespace randjit
