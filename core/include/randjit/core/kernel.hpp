#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "randjit/core/client.hpp"
#include "randjit/core/control.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/key_words.hpp"
#include "randjit/core/line.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/core/view.hpp"

namespace randjit {

/// A kernel argument that is a plain C++ number while tracing. Each value compiles its own kernel.
template <class T>
struct Comptime {
  T value;
  operator T() const { return value; }
};

/// A key inside a kernel, as four u32. The launch passes a `Key`, or a tensor of its words, which
/// is read when the kernel runs.
struct KeyArg {
  std::array<Value, 4> words;
};

/// What a launch passes for one kernel parameter.
using Argument = std::variant<Scalar, TensorRef, KeyWords>;

enum class Bounds : u8 { checked, unchecked };

namespace detail {

class Executable;
struct Program;

struct KernelParameter {
  enum class Role : u8 { input, output, scalar, comptime, key };
  Role role;
  std::optional<DType> type;
};

struct TracedArgument {
  Value value;
  std::shared_ptr<const ViewLayout> view;
  KeyArg key;
};

template <class T>
struct Binding;

template <class View, KernelParameter::Role role, DType... type>
struct ViewBinding {
  static KernelParameter parameter() { return {role, {type...}}; }
  static View bind(const TracedArgument& argument) { return View(argument.view); }
};
template <>
struct Binding<Input> : ViewBinding<Input, KernelParameter::Role::input> {};
template <>
struct Binding<Output> : ViewBinding<Output, KernelParameter::Role::output> {};
template <class T>
struct Binding<In<T>> : ViewBinding<In<T>, KernelParameter::Role::input, dtype_of<T>()> {};
template <class T>
struct Binding<Out<T>> : ViewBinding<Out<T>, KernelParameter::Role::output, dtype_of<T>()> {};

template <class T>
struct Binding<Val<T>> {
  static KernelParameter parameter() { return {KernelParameter::Role::scalar, dtype_of<T>()}; }
  static Val<T> bind(const TracedArgument& argument) { return argument.value; }
};

template <>
struct Binding<KeyArg> {
  static KernelParameter parameter() { return {KernelParameter::Role::key, {}}; }
  static KeyArg bind(const TracedArgument& argument) { return argument.key; }
};

template <class T>
struct Binding<Comptime<T>> {
  static KernelParameter parameter() { return {KernelParameter::Role::comptime, dtype_of<T>()}; }
  static Comptime<T> bind(const TracedArgument& argument) {
    const Scalar number = argument.value.scalar();
    if constexpr (std::is_floating_point_v<T>) {
      return {static_cast<T>(number.real())};
    } else {
      return {static_cast<T>(number.bits())};
    }
  }
};

}  // namespace detail

/// A launch that is checked and compiled. It borrows its tensors' memory.
class BoundLaunch {
 public:
  /// Queues it, and neither traces nor allocates.
  void run() const;

 private:
  friend class Kernel;
  BoundLaunch(Client client, CubeCount count) : client_(std::move(client)), count_(count) {}

  Client client_;
  CubeCount count_;
  /// Null when there are no cubes.
  std::shared_ptr<const detail::Executable> kernel_;
  std::vector<u64> words_;
};

/// A function of one unit, traced and compiled on first use.
///
///     Kernel scale{"scale", [](Unit unit, In<f32> x, Out<f32> y, Val<f32> a) {
///       y.store(unit.absolute_pos(), a * x.load(unit.absolute_pos()));
///     }};
///
/// After the Unit, parameters are `In<T>`, `Out<T>`, `Input` or `Output` (any dtype), `Val<T>`
/// (a number at run time), `Comptime<T>` or `KeyArg`. New sizes, addresses and `Val`s never compile
/// again.
class Kernel {
 public:
  template <class Function>
  Kernel(std::string name, Function function) : Kernel(std::move(name)) {
    define(std::function(std::move(function)));
  }

  /// Queues the kernel. Stray loads give zero and stray stores vanish.
  template <class... Args>
  void launch(const Client& client, CubeCount count, CubeDim dim, const Args&... args) const {
    launch_with(client, count, dim, std::array<Argument, sizeof...(Args)>{args...});
  }

  /// Queues the kernel without bounds checks. A stray access is undefined behaviour.
  template <class... Args>
  void launch_unchecked(const Client& client, CubeCount count, CubeDim dim,
                        const Args&... args) const {
    launch_with(client, count, dim, std::array<Argument, sizeof...(Args)>{args...},
                Bounds::unchecked);
  }

  void launch_with(const Client& client, CubeCount count, CubeDim dim,
                   std::span<const Argument> arguments, Bounds bounds = Bounds::checked) const {
    bind_with(client, count, dim, arguments, bounds).run();
  }

  /// Does all of `launch` but the queueing, for a launch that is to be repeated.
  template <class... Args>
  BoundLaunch bind(const Client& client, CubeCount count, CubeDim dim, const Args&... args) const {
    return bind_with(client, count, dim, std::array<Argument, sizeof...(Args)>{args...},
                     Bounds::checked);
  }

  /// The IR that such a launch compiles.
  detail::Program trace(CubeDim dim, std::span<const Argument> arguments,
                        Bounds bounds = Bounds::checked) const;

 private:
  explicit Kernel(std::string name);

  template <class... Params>
  void define(std::function<void(Unit, Params...)> function) {
    parameters_ = {detail::Binding<std::remove_cvref_t<Params>>::parameter()...};
    body_ = [function = std::move(function)](std::span<const detail::TracedArgument> arguments) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        function(Unit{}, detail::Binding<std::remove_cvref_t<Params>>::bind(arguments[I])...);
      }(std::index_sequence_for<Params...>{});
    };
  }

  struct Declared;
  Declared declare(CubeDim dim, std::span<const Argument> arguments, Bounds bounds) const;
  BoundLaunch bind_with(const Client& client, CubeCount count, CubeDim dim,
                        std::span<const Argument> arguments, Bounds bounds) const;
  detail::Program run_body(const Declared& declared, bool lends_shared) const;
  detail::Program program_of(const Declared& declared) const;

  std::string name_;
  u64 id_;
  std::vector<detail::KernelParameter> parameters_;
  std::function<void(std::span<const detail::TracedArgument>)> body_;
};

}  // namespace randjit
