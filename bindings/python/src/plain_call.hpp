#pragma once

#include "convert.hpp"
#include "randjit/core/tensor.hpp"

// What the short ways from Python share: calls with numbers for parameters and a plain shape.

namespace randjit::python {

/// Letting go of the GIL would cost more than a fill of so many.
inline constexpr i64 most_under_gil = 1024;

/// A call's parameters, with those that it leaves out empty.
using Numbers = std::array<std::optional<Scalar>, 4>;

bool are_same(const Numbers& a, const Numbers& b);

/// Empty unless it is None, an int or a tuple of them, for 1 to `most` elements.
std::optional<Dims> plain_shape(nb::handle shape, i64 most);

/// What `numpy.empty(shape, numpy_dtype)` gives, for a shape that `plain_shape` takes.
nb::object empty_array(nb::handle shape, nb::handle numpy_dtype);

}  // namespace randjit::python
