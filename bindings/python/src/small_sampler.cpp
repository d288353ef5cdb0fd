// The short way for `randjit.normal(key, 16)` and its kin: few elements, and numbers for
// parameters.

#include <nanobind/stl/string_view.h>
#include "bind.hpp"
#include "calls.hpp"
#include "common/clients.hpp"
#include "plain_call.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/registry.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

class SmallSampler {
 public:
  /// The objects are the package's functions of those names.
  SmallSampler(std::string_view name, nb::object dtype_name, nb::object numpy_dtype)
      : family_(family(name)),

        dtype_name_(std::move(dtype_name)),
        numpy_dtype_(std::move(numpy_dtype)) {}

  /// None for a call that must go the long way, mistakes included.
  nb::object sample(nb::handle key, nb::handle shape, nb::handle parameters, nb::handle dtype,
                    nb::handle keywords) {
    const std::optional<Dims> dims = plain_shape(shape, most_under_gil);
    Numbers numbers;
    if (!dims || family_.spec().event || !read(parameters, keywords, numbers) ||
        !(PyTuple_Check(key.ptr()) || nb::isinstance<Generator>(key))) {
      return nb::none();
    }
    // Another thread may replace it as soon as Python code runs.
    std::shared_ptr<const Bound> bound = last_;
    const bool is_like_last = bound && bound->given_dtype.is(dtype);
    if (!is_like_last || !are_same(numbers, bound->numbers)) {
      last_ = bound = bind(numbers, dtype);
    }

    const nb::object array = empty_array(shape, bound->numpy_dtype);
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
    for (Py_ssize_t n = 0; n < PyTuple_Size(parameters.ptr()); ++n) {
      if (!set(n, PyTuple_GetItem(parameters.ptr(), n))) return false;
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

  nb::object dtype_name_;
  nb::object numpy_dtype_;
  std::shared_ptr<const Bound> last_;
};

}  // namespace

void bind_small_sampler(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<SmallSampler>(module, "SmallSampler")
      .def(nb::init<std::string_view, nb::object, nb::object>())
      .def("sample", &SmallSampler::sample, any, any, any, any, any);
}

}  // namespace randjit::python
