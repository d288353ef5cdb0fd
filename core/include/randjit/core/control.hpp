#pragma once

#include "randjit/core/function_ref.hpp"
#include "randjit/core/value.hpp"

// Control flow. The callbacks run once, while tracing, and values made inside one are not visible
// outside it: carry them out in a Var. A constant condition picks its side at once. With no kernel
// being traced, loops simply run.

namespace randjit {

/// A mutable variable of one unit.
class Var {
 public:
  /// A literal gives an f64, i64 or u64 variable.
  explicit Var(Value initial);
  Var(DType type, Value initial) : Var(initial.as(type)) {}
  Var(const Var&) = delete;
  Var(Var&&) = default;
  Var& operator=(const Var&) = delete;
  Var& operator=(Var&&) = default;

  Value get() const;
  void set(Value value);
  operator Value() const { return get(); }
  Var& operator=(Value value) {
    set(value);
    return *this;
  }
  DType type() const { return slot_.type(); }

 private:
  /// The declaration, or the current value when nothing is being traced.
  Value slot_;
};

void when(Value condition, FunctionRef<void()> then);
void when(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);

/// Like `when`, for a condition that almost never holds. Nothing in `then` is prepared in advance.
void rarely(Value condition, FunctionRef<void()> then);
void rarely(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);

/// Like `select`, but computes only the side that is needed.
Value choose(Value condition, FunctionRef<Value()> then, FunctionRef<Value()> otherwise);

void loop_while(FunctionRef<Value()> condition, FunctionRef<void()> body);

/// Runs `body(i)` for i from 0 up to but excluding `count`, in the type of `count`.
void repeat(Value count, FunctionRef<void(Value)> body);

/// Whether the value is known to depend only on arguments, read-only memory and positions on y
/// and z. Such values are computed once, ahead of all loops.
bool is_invariant(Value value);

}  // namespace randjit
