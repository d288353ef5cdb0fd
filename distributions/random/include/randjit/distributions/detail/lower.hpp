#pragma once

#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/fill.hpp"

namespace randjit::detail {

/// The job of a fill, once its arguments are checked. It borrows them, and lives in `scratch`. Its
/// first inputs are the key's words and then, for a family of single numbers, the parameters.
Job lower(const Family& family, std::span<const ParamValue> params, const KeySource& key,
          const TensorRef& out, const FillOptions& options, Scratch& scratch);

/// Declares a parameter that has passed `Family::validate`, to be read at each element.
Slot declare_param(Recipe& recipe, const Param& param, const ParamValue& value, DType dtype);

/// `distribution` with each tensor parameter replaced by `change(tensor, parameter)`.
Distribution with_tensors(const Distribution& distribution,
                          FunctionRef<TensorRef(const TensorRef&, const Param&)> change);

}  // namespace randjit::detail
