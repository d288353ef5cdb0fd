#pragma once

#include <bit>
#include <memory>
#include <type_traits>
#include <utility>

namespace randjit {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for callbacks that run before the call that takes them returns.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Function>
    requires std::is_invocable_r_v<Result, const Function&, Args...>
  FunctionRef(const Function& function)
      : function_(std::addressof(function)), call_([](const void* target, Args... args) -> Result {
          return static_cast<Result>(
              (*static_cast<const Function*>(target))(std::forward<Args>(args)...));
        }) {}

  FunctionRef(Result (&function)(Args...))
      : function_(reinterpret_cast<const void*>(&function)),
        call_([](const void* target, Args... args) {
          return std::bit_cast<Result (*)(Args...)>(target)(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace randjit
