#pragma once

#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/fill.hpp"

namespace randjit::detail {

/// What a job has that a plain fill does not.
struct Variant {
  /// Of each result, if there are several. The first is the output's.
  std::span<const DType> dtypes{};
  /// Draws are the coordinates of scrambled Sobol points.
  bool is_quasi = false;
};

/// The job of a fill, once its arguments are checked. It borrows them, and lives in `scratch`. Its
/// first inputs are the key's words and then, for a family of single numbers, the parameters.
Job lower(const Family& family, std::span<const ParamValue> params, const KeySource& key,
          const TensorRef& out, const FillOptions& options, Scratch& scratch,
          const Variant& variant = {});

/// Declares a parameter that has passed `Family::validate`, to be read at each element.
Slot declare_param(Job& job, const Param& param, const ParamValue& value, DType dtype,
                   Scratch& scratch);

/// Likewise where the parameter is no table.
Slot declare_param(Recipe& recipe, const Param& param, const ParamValue& value, DType dtype);

/// What the box at `start` of an output of `shape` reads of a tensor parameter.
TensorRef cut_param(const Family& family, const Param& param, const TensorRef& tensor,
                    const Dims& shape, const Window& window, const Dims& start, const Dims& box);

/// `distribution` with each tensor parameter replaced by `change(tensor, parameter)`.
Distribution with_tensors(const Distribution& distribution,
                          FunctionRef<TensorRef(const TensorRef&, const Param&)> change);

/// Adds the outputs after the first, which `lower` was given.
void declare_more_outputs(Job& job, const Family& family, std::span<const ParamValue> params,
                          std::span<const TensorRef> outs);

}  // namespace randjit::detail
