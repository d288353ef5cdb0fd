#pragma once

#include "randjit/core/kernel.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/family.hpp"

// Draws inside a kernel of your own.

namespace randjit {

/// What a fill of `dtype` with this key has at `position`, an integer of any type. `params` are in
/// the family's order, and those left out take their defaults. A number that is out of range is
/// rejected while tracing, and any other value fails the launch.
///
/// It is as fast as the fill where a cube has one axis, the position is `absolute_pos()` plus
/// anything invariant, and the key and the parameters are invariant.
Value draw(const Family& family, const KeyArg& key, Value position, DType dtype,
           const Line& params = {}, Engine engine = Engine::philox4x32_10);

/// Likewise, for a distribution whose parameters are numbers. They are compiled in.
Value draw(const Distribution& distribution, const KeyArg& key, Value position, DType dtype,
           Engine engine = Engine::philox4x32_10);

/// `Key::fold_in`, for an integer of any type.
KeyArg fold_in(const KeyArg& key, Value number);

namespace detail {

/// Stands for traced values where a `Distribution` is being bound.
class TracedParams {
 public:
  ParamValue stand_in(const Value& value);

  /// Rejects a tensor that is not one of those.
  Value draw(const Distribution& distribution, const KeyArg& key, Value position, DType dtype,
             Engine engine) const;

 private:
  Line values_;
};

}  // namespace detail
}  // namespace randjit
