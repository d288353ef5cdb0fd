// The short way for a method of `randjit.numpy.Generator`, when its parameters are ordinary
// numbers.

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <sys/mman.h>
#include <unistd.h>
#include <cmath>

#include "bind.hpp"
#include "borrower.hpp"
#include "common/clients.hpp"
#include "numpy_stream.hpp"
#include "plain_call.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

/// A parameter's name in the library, its least and greatest ordinary value, and whether it is
/// whole.
using Ordinary = std::tuple<std::string, f64, f64, bool>;

/// Fresh pages take longer to fault in one by one than to fill. NumPy asks for huge ones from 4 MiB
/// on.
void map_at_once(const TensorRef& out) {
  const auto bytes = static_cast<u64>(out.size()) * size_of(out.dtype());
  if (bytes < u64{1} << 17 || bytes >= u64{4} << 20) return;
  const auto page = static_cast<u64>(getpagesize());
  auto* first = std::bit_cast<std::byte*>(std::bit_cast<u64>(out.data()) & (0 - page));
  unsigned char is_mapped = 1;
  mincore(first + ((bytes - page) & (0 - page)), 1, &is_mapped);
  constexpr int populate_write = 23;  // Linux 5.14 has it, but the wheel's headers are older.
  if ((is_mapped & 1) == 0) madvise(first, bytes, populate_write);
}

class NumpySampler {
 public:
  /// `careful(stream, size, *parameters)` takes every other call.
  NumpySampler(std::string spec, nb::handle dtype, nb::object numpy_dtype,
               std::vector<Ordinary> params, nb::object careful)
      : spec_(std::move(spec)),
        dtype_(parse_dtype(to_text(dtype, "dtype"))),
        numpy_dtype_(std::move(numpy_dtype)),
        params_(std::move(params)),
        careful_(std::move(careful)) {
    if (spec_.find('(') == std::string::npos) family_ = family(spec_);
  }

  nb::object draw(nb::handle state, nb::handle size, nb::handle a, nb::handle b, nb::handle c) {
    const std::array given{state.ptr(), size.ptr(), a.ptr(), b.ptr(), c.ptr()};
    const std::optional<Dims> shape = plain_shape(size, max_elements);
    Numbers numbers;
    if (!shape || !read(std::span(given).subspan(2), numbers)) {
      return checked(
          PyObject_Vectorcall(careful_.ptr(), given.data(), 2 + params_.size(), nullptr));
    }
    if (!last_ || !are_same(numbers, last_numbers_)) {
      last_ = std::make_shared<const Distribution>(bind(numbers));
      last_numbers_ = numbers;
    }
    // Another thread may replace it as soon as Python code runs.
    const std::shared_ptr<const Distribution> distribution = last_;
    auto& stream = nb::cast<NumpyStream&>(state);
    if (size.is_none()) {
      u64 bits = 0;
      run(stream, *distribution, {&bits, TensorSpec::dense(dtype_, {1})});
      return to_python(Scalar::from_bits(dtype_, bits));
    }
    nb::object array = empty_array(size, numpy_dtype_);
    run(stream, *distribution,
        {data_of_ndarray(array), TensorSpec::dense(dtype_, {element_count(*shape)})});
    return array;
  }

 private:
  bool read(std::span<PyObject* const> given, Numbers& numbers) const {
    for (std::size_t n = 0; n < params_.size(); ++n) {
      const auto& [name, least, greatest, is_whole] = params_[n];
      int overflow = 0;
      if (PyLong_CheckExact(given[n])) {
        numbers[n] = i64{PyLong_AsLongLongAndOverflow(given[n], &overflow)};
      } else if (PyFloat_Check(given[n]) && !is_whole) {
        numbers[n] = PyFloat_AsDouble(given[n]);
      }
      if (!numbers[n] || overflow != 0) return false;
      const f64 number = numbers[n]->real();
      if (!is_whole) numbers[n] = number;
      // NumPy takes -0 for a negative number.
      if (!(number >= least && number <= greatest) || (least == 0 && std::signbit(number)))
        return false;
    }
    return true;
  }

  Distribution bind(const Numbers& numbers) const {
    std::vector<ParamValue> in_order;
    std::vector<NamedParam> named;
    in_order.reserve(numbers.size());
    for (std::size_t n = 0; n < params_.size(); ++n) {
      const Scalar number = numbers[n].value_or(0);
      if (family_) {
        in_order.emplace_back(number);
      } else {
        named.push_back({std::get<0>(params_[n]), number});
      }
    }
    return family_ ? family_->bind(std::move(in_order)) : parse_distribution(spec_, named);
  }

  static void run(NumpyStream& stream, const Distribution& distribution, const TensorRef& out) {
    constexpr i64 most_made_singly = 32;
    const Client client = bindings::client_for(Place::host());
    const Engine engine = stream.engine();
    stream.generator().with_next_key([&](const Key& key) {
      if (out.size() <= most_made_singly)
        return detail::fill_few(client, key, distribution, out, engine);
      const auto fill_out = [&] {
        map_at_once(out);
        fill(client, key, distribution, out, {.engine = engine});
      };
      out.size() <= most_under_gil ? fill_out() : run_unlocked(fill_out);
    });
  }

  std::string spec_;
  /// None for an expression.
  std::optional<Family> family_;
  DType dtype_;
  nb::object numpy_dtype_;
  std::vector<Ordinary> params_;
  nb::object careful_;
  Numbers last_numbers_;
  std::shared_ptr<const Distribution> last_;
};

}  // namespace

void bind_numpy_sampler(nb::module_& module) {
  const auto param = nb::arg().none() = nb::none();
  nb::class_<NumpySampler>(module, "NumpySampler")
      .def(nb::init<std::string, nb::handle, nb::object, std::vector<Ordinary>, nb::object>())
      .def("draw", &NumpySampler::draw, nb::arg(), nb::arg().none(), param, param, param);
}

}  // namespace randjit::python
