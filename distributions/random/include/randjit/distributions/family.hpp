#pragma once

#include <memory>
#include <variant>

#include "randjit/core/tensor.hpp"
#include "randjit/distributions/draws.hpp"
#include "randjit/distributions/param.hpp"

namespace randjit {

/// What a family draws, which decides the dtypes that it can fill.
enum class Outcome : u8 {
  continuous,  ///< Float types; f32 by default.
  discrete,    ///< Integer and float types; i64 by default.
  boolean,     ///< Any type; bool by default.
  bits,        ///< Integer types; u32 by default.
};

/// Takes the draws and the parameters in order. Its result is stored by `to_stored`.
using Sampler = std::function<Value(const Draws&, std::span<const Value>)>;

/// Makes a Sampler of a function `(Draws, Value first, Value second, ...)`.
template <class Function>
Sampler sampler(Function function);

struct EventSpec;

/// Roughly where a distribution's values lie, and how far they stray from there.
struct Spread {
  f64 centre;
  f64 width;
};

/// One of several results from the same draws.
struct ResultSpec {
  Outcome outcome;
  DType default_dtype;
};

/// Takes the draws, the parameters, and the dtype of each result.
using ResultsSampler =
    std::function<Line(const Draws&, std::span<const Value>, std::span<const DType>)>;

struct FamilySpec {
  std::string name;
  std::vector<Param> params{};
  std::vector<Constraint> constraints{};
  Outcome outcome = Outcome::continuous;
  /// The narrowest draw of a first attempt. It affects speed alone.
  int narrowest_bits = 32;
  /// For listings.
  std::string support{};
  std::string algorithm{};
  /// If it samples by inverting its CDF: how many draws it inverts, from number 0 on. Those can
  /// then be the coordinates of a Sobol point.
  u32 coordinates = 0;
  Sampler sample{};
  /// Replaces the outcome's default.
  std::optional<DType> default_dtype{};
  /// Replaces `sample` where a parameter or a draw is an array. See event.hpp.
  std::shared_ptr<const EventSpec> event{};
  /// Optional. By it `default_dtype_for` notices values that f32 cannot tell apart. A vector or
  /// matrix comes as its largest number.
  std::function<Spread(std::span<const f64> params)> spread{};
  /// Optional, for speed: whether no result can be outside [0, 2^31), so that none needs a check.
  std::function<Value(std::span<const Value> params)> stays_small{};
  /// If there are several results, `sample_results` takes the place of `sample`.
  std::vector<ResultSpec> results{};
  ResultsSampler sample_results{};
  /// It only calls other families, each of which has coordinates or not.
  bool is_composite = false;
  /// An element may take many turns, so it is never made twice in order to share a block.
  bool has_loops = false;
};

/// A parameter value that is compiled into the kernel. It gives the bits of the plain number.
struct Constant {
  Scalar value;
};

/// A number, or a tensor that broadcasts to the output. The tensor is borrowed. A vector or matrix
/// may be on the host whatever the device, and only its leading axes broadcast.
using ParamValue = std::variant<Scalar, Constant, TensorRef>;

struct NamedParam {
  std::string name;
  ParamValue value;
};

class Distribution;

/// A sampler with its parameters' names and ranges. It sees draws and parameters, never engines,
/// positions or memory, so it works with all of them. Copies share compiled kernels.
///
///     Family rayleigh{"rayleigh", {positive("sigma")}, [](Draws d, Value sigma) {
///       return sigma * sqrt(2 * d.exponential(0));
///     }};
///     fill(client, key, rayleigh(2.0), out);
class Family {
 public:
  explicit Family(FamilySpec spec);
  template <class Function>
  Family(std::string name, std::vector<Param> params, Function function)
      : Family(FamilySpec{.name = std::move(name),
                          .params = std::move(params),
                          .sample = sampler(std::move(function))}) {}

  const FamilySpec& spec() const { return *spec_; }
  const std::string& name() const { return spec_->name; }
  /// Distinguishes this family, and its copies, from all others in the process.
  u64 id() const { return id_; }

  DType default_dtype() const;
  bool supports(DType dtype) const;
  /// How many outputs a fill has.
  std::size_t result_count() const { return std::max<std::size_t>(spec_->results.size(), 1); }
  /// Whether the output's last axis is one draw.
  bool spans_last_axis() const;

  /// Binds the parameters in order. Those left out take their defaults.
  template <class... Args>
  Distribution operator()(const Args&... args) const;
  Distribution bind(std::vector<ParamValue> in_order, std::span<const NamedParam> named = {}) const;
  /// Binds every parameter's example. It suits any device.
  Distribution example() const;
  /// The shape of an output that holds this many draws of `example()`.
  Dims example_shape(i64 draws) const;

  /// Runs the sampler inside another, on parameters of any type that must be valid.
  Value sample(const Draws& draws, std::span<const Value> params) const;

  /// Where a parameter of `screen` comes from.
  struct Origin {
    /// It has been through `validate`.
    bool validated = false;
    /// What the caller knows it as, if not by its own name.
    std::string_view name{};
  };
  /// Makes the element invalid if a parameter is bad. Gives what the sampler receives, with
  /// examples in place of bad values.
  Line screen(std::span<const Value> params, DType dtype,
              std::span<const Origin> origins = {}) const;

  using HostCheck = std::function<void(std::span<const ParamValue>, DType)>;
  /// A copy whose `validate` also runs `check`, before it looks at the parameters itself. The same
  /// numbers must always get the same verdict.
  Family checked_by(HostCheck check) const;

  /// Rejects an unsupported dtype, and numbers among `params` that are out of range for it. Where
  /// nothing will be drawn, they need not leave anything to draw.
  void validate(std::span<const ParamValue> params, DType dtype, bool draws_any = true) const;

 private:
  std::shared_ptr<const FamilySpec> spec_;
  u64 id_;
  std::shared_ptr<const HostCheck> host_check_;
  /// Like `id_`, but new for each `checked_by`.
  u64 checks_id_ = id_;
};

/// A family with a value for each parameter.
class Distribution {
 public:
  const Family& family() const { return family_; }
  std::span<const ParamValue> params() const { return params_; }

 private:
  friend class Family;
  Distribution(Family family, std::vector<ParamValue> params)
      : family_(std::move(family)), params_(std::move(params)) {}

  Family family_;
  std::vector<ParamValue> params_;
};

template <class... Args>
Distribution Family::operator()(const Args&... args) const {
  return bind({ParamValue(args)...});
}

namespace detail {

void require_sampler_arity(std::size_t taken, std::size_t declared);
void require_scalar_family(const FamilySpec& spec);
bool can_fill(Outcome outcome, DType dtype);
DType usual_dtype(Outcome outcome);

/// Null for a tensor.
inline const Scalar* number_in(const ParamValue& value) {
  const auto* fixed = std::get_if<Constant>(&value);
  return fixed != nullptr ? &fixed->value : std::get_if<Scalar>(&value);
}

/// A parameter as the sampler receives it. If it is bad, the element is invalid and gets the
/// example. `name` is what the message calls it.
Value checked_param(std::string_view family, const Param& param, Value given, DType dtype,
                    std::string_view name);

/// One element of a fill, whose numbers `Family::validate` has passed and whose tensors it has not.
Value sample_element(const Family& family, const Draws& draws, std::span<const Value> params);

template <class T>
Val<T> receive(const Value& value, const Val<T>* /*as*/) {
  return cast<T>(value);
}
inline Value receive(const Value& value, const Value* /*as*/) { return value; }

template <class Result, class First, class... Params>
Sampler make_sampler(std::function<Result(First, Params...)> function) {
  return [function = std::move(function)](const Draws& draws, std::span<const Value> params) {
    require_sampler_arity(sizeof...(Params), params.size());
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> Value {
      return function(draws,
                      receive(params[I], static_cast<std::remove_cvref_t<Params>*>(nullptr))...);
    }(std::index_sequence_for<Params...>{});
  };
}

}  // namespace detail

template <class Function>
Sampler sampler(Function function) {
  return detail::make_sampler(std::function(std::move(function)));
}

}  // namespace randjit
