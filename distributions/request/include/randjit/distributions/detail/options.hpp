#pragma once

#include <algorithm>
#include <variant>

#include "randjit/distributions/request.hpp"

// The options of a call, as C, Python and the command all take them. Each of those only turns its
// own kind of value into an `OptionValue`.

namespace randjit::detail {

struct CallOptions {
  std::optional<Engine> engine;
  std::optional<Dims> global_shape;
  std::optional<Dims> start;
  std::optional<TensorRef> index;
  std::optional<std::string> device;
  int threads = 0;

  FillOptions for_fill() const {
    return {engine.value_or(FillOptions().engine), Window::from(global_shape, start), index};
  }

  /// Replaces the fields for which an option is given.
  void apply_to(Request& request) const {
    if (engine) request.engine = *engine;
    if (global_shape) request.global_shape = global_shape;
    if (start) request.start = start;
  }

  Client limit(const Client& client) const {
    return threads != 0 ? client.with_threads(threads) : client;
  }
};

/// In the order of `Option::Kind`.
using OptionValue = std::variant<std::string_view, i64, Dims, TensorRef>;

struct Option {
  enum class Kind : u8 { text, whole, dims, tensor };
  /// What it bears on: the kernel's code, which values are made, or only how they are.
  enum class Scope : u8 { kernel, tensor, run };

  std::string_view name;
  Kind kind;
  Scope scope;
  std::string_view help;
  void (*set)(CallOptions&, const OptionValue&);
};

inline constexpr auto all_options = [] {
  using enum Option::Kind;
  using Scope = Option::Scope;
  using Value = const OptionValue&;
  return std::to_array<Option>({
      {"engine", text, Scope::kernel, "The generator (default: philox4x32_10)",
       [](CallOptions& to, Value name) { to.engine = parse_engine(get<std::string_view>(name)); }},
      {"global_shape", dims, Scope::tensor, "Make the output a window of a tensor of this shape",
       [](CallOptions& to, Value shape) { to.global_shape = get<Dims>(shape); }},
      {"start", dims, Scope::tensor, "Where that window begins",
       [](CallOptions& to, Value start) { to.start = get<Dims>(start); }},
      {"index", tensor, Scope::tensor, "The position of each element",
       [](CallOptions& to, Value index) { to.index = get<TensorRef>(index); }},
      {"device", text, Scope::run, "cpu (the default), cpu:NAME, cuda, cuda:N or reference",
       [](CallOptions& to, Value name) { to.device = get<std::string_view>(name); }},
      {"threads", whole, Scope::run,
       "The most CPU threads (default: RANDJIT_NUM_THREADS, OMP_NUM_THREADS or all cores)",
       [](CallOptions& to, Value count) { to.threads = checked_threads(get<i64>(count)); }},
  });
}();

/// Null for a name that is not an option's.
constexpr const Option* find_option(std::string_view name) {
  const auto* found = std::ranges::find(all_options, name, &Option::name);
  return found != all_options.end() ? found : nullptr;
}

}  // namespace randjit::detail
