// The short way for `randjit.normal(key, 16)` and its kin: few elements, and numbers for
// parameters.

#include <nanobind/stl/string_view.h>
#include "bind.hpp"
#include "calls.hpp"
#include "common/clients.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/registry.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

/// Letting go of the GIL would cost more than such a fill.
constexpr i64 most_elements = 1024;
constexpr std::size_t most_params = 4;

/// A call's parameters, with those that it leaves out empty.
using Numbers = std::array<std::optional<Scalar>, most_params>;

bool are_same(const std::optional<Scalar>& a, const std::optional<Scalar>& b) {
  return a && b ? a->type() == b->type() && a->bits() == b->bits() : !a && !b;
}

std::optional<Dims> small_shape(nb::handle shape) {
  const auto extent = [](PyObject* object) -> i64 {
    int overflow = 0;
    return PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : -1;
  };
  const bool is_tuple = PyTuple_CheckExact(shape.ptr());
  const Py_ssize_t rank = is_tuple ? PyTuple_GET_SIZE(shape.ptr()) : 1;
  if (rank > static_cast<Py_ssize_t>(max_rank)) return {};
  Dims dims;
  i64 count = 1;
  for (Py_ssize_t axis = 0; axis < rank && !shape.is_none(); ++axis) {
    dims.push_back(extent(is_tuple ? PyTuple_GET_ITEM(shape.ptr(), axis) : shape.ptr()));
    if (dims.back() < 1 || dims.back() > most_elements / count) return {};
    count *= dims.back();
  }
  return dims;
}

class SmallSampler {
 public:
  /// The objects are `numpy.empty` and the package's functions of those names.
  SmallSampler(std::string_view name, nb::object empty, nb::object dtype_name,
               nb::object numpy_dtype)
      : family_(family(name)),
        empty_(std::move(empty)),
        dtype_name_(std::move(dtype_name)),
        numpy_dtype_(std::move(numpy_dtype)) {}

  /// None for a call that must go the long way, mistakes included.
  nb::object sample(nb::handle key, nb::handle shape, nb::handle parameters, nb::handle dtype,
                    nb::handle keywords) {
    const std::optional<Dims> dims = small_shape(shape);
    Numbers numbers;
    if (!dims || family_.spec().event || !read(parameters, keywords, numbers) ||
        !(PyTuple_Check(key.ptr()) || nb::isinstance<Generator>(key))) {
      return nb::none();
    }
    // Another thread may replace it as soon as Python code runs.
    std::shared_ptr<const Bound> bound = last_;
    const bool is_like_last = bound && bound->given_dtype.is(dtype);
    if (!is_like_last || !std::ranges::equal(numbers, bound->numbers, are_same)) {
      last_ = bound = bind(numbers, dtype);
    }

    const nb::object extents = shape.is_none() ? nb::tuple() : nb::borrow(shape);
    const std::array arguments{extents.ptr(), bound->numpy_dtype.ptr()};
    const nb::object array =
        checked(PyObject_Vectorcall(empty_.ptr(), arguments.data(), 2, nullptr));
    const TensorRef out(data_of_ndarray(array), TensorSpec::dense(bound->dtype, *dims));
    const Client client = bindings::client_for(Place::host());
    with_key(
        key, client, true, [&] { return to_key(key); },
        [&](const KeySource& source) {
          const auto run = [&] { fill(client, source, bound->distribution, out); };
          // A first call may have to trace or compile.
          is_like_last ? run() : run_unlocked(run);
        });
    return array;
  }

 private:
  struct Bound {
    Numbers numbers;
    nb::object given_dtype;
    Distribution distribution;
    DType dtype;
    nb::object numpy_dtype;
  };

  bool read(nb::handle parameters, nb::handle keywords, Numbers& numbers) const {
    const std::vector<Param>& params = family_.spec().params;
    const auto set = [&](std::size_t n, PyObject* value) {
      if (n >= params.size() || numbers.at(n) || !(PyFloat_Check(value) || PyLong_Check(value)))
        return false;
      numbers[n] = to_scalar(value);
      return true;
    };
    for (Py_ssize_t n = 0; n < PyTuple_GET_SIZE(parameters.ptr()); ++n) {
      if (!set(n, PyTuple_GET_ITEM(parameters.ptr(), n))) return false;
    }
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t next = 0; PyDict_Next(keywords.ptr(), &next, &name, &value) != 0;) {
      if (!set(std::ranges::find(params, to_text(name, "a name"), &Param::name) - params.begin(),
               value))
        return false;
    }
    return true;
  }

  std::shared_ptr<const Bound> bind(const Numbers& numbers, nb::handle dtype) const {
    std::vector<NamedParam> named;
    for (std::size_t n = 0; n < numbers.size(); ++n) {
      if (numbers[n]) named.push_back({family_.spec().params[n].name, *numbers[n]});
    }
    const Distribution distribution = family_.bind({}, named);
    const DType type =
        dtype_or_default(dtype.is_none() ? nb::none() : dtype_name_(dtype), distribution);
    return std::make_shared<const Bound>(
        Bound{numbers, nb::borrow(dtype), distribution, type, numpy_dtype_(to_python(type))});
  }

  Family family_;
  nb::object empty_;
  nb::object dtype_name_;
  nb::object numpy_dtype_;
  std::shared_ptr<const Bound> last_;
};

}  // namespace

void bind_small_sampler(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<SmallSampler>(module, "SmallSampler")
      .def(nb::init<std::string_view, nb::object, nb::object, nb::object>())
      .def("sample", &SmallSampler::sample, any, any, any, any, any);
}

}  // namespace randjit::python
