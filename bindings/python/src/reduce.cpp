// Reductions, in the steps that Dask can spread over processes.

#include "bind.hpp"
#include "calls.hpp"
#include "randjit/distributions/detail/reduction.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

template <class T>
nb::bytes as_bytes(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

template <class T>
std::vector<T> from_bytes(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  std::vector<T> values(bytes.size() / sizeof(T));
  std::copy_n(bytes.c_str(), bytes.size(), reinterpret_cast<char*>(values.data()));
  return values;
}

nb::list as_list(const detail::Forest& forest) {
  nb::list subtrees;
  for (const auto& [first, level, words] : forest.subtrees()) {
    subtrees.append(nb::make_tuple(first, level, as_bytes(words)));
  }
  return subtrees;
}

class Reducer {
 public:
  /// `op` is a reduction's name, or None for an estimate, whose `shape` is its number of positions.
  Reducer(nb::handle op, nb::handle spec, nb::handle key, nb::handle shape, nb::handle axis,
          nb::handle dtype, const nb::dict& keywords, bool is_quasi)
      : arguments_(keywords), client_(arguments_.client(Place::host())), is_quasi_(is_quasi) {
    Distribution distribution = arguments_.distribution(to_text(spec, "spec"));
    if (op.is_none()) {
      distribution = arguments_.upload(client_, distribution);
      lots_ = detail::samples_to_estimate(to_key(key), distribution, to_integer(shape, "n"),
                                          {is_quasi, arguments_.options()});
      outline_ = std::make_unique<detail::Outline>(detail::Statistic::moments, lots_[0], -1);
      return;
    }
    reduction_ = parse_reduction(to_text(op, "op"));
    const std::vector<DType> dtypes = dtypes_or_default(dtype, distribution);
    distribution = arguments_.upload(client_, distribution);
    const KeySource source = arguments_.key(key, client_);
    lots_.push_back({source, distribution,
                     shape_or_default(shape, distribution, arguments_.options(), source), dtypes,
                     arguments_.options()});
    outline_ = std::make_unique<detail::Outline>(
        *reduction_, lots_[0],
        axis.is_none() ? std::nullopt : std::optional(to_integer(axis, "axis")));
  }

  /// The lots, the samples' shape, the shape that is kept, its extent, and each result's dtype.
  nb::tuple outline() const {
    nb::list dtypes;
    if (reduction_) {
      for (const auto& each : detail::finish(*reduction_, outline_->folding, {0}, 1, {})) {
        dtypes.append(to_python(each.reduced.dtype));
      }
    }
    return nb::make_tuple(lots_.size(), to_python(lots_[0].shape), to_python(outline_->kept),
                          outline_->extent, dtypes);
  }

  nb::list fold(std::size_t lot, u64 begin, u64 end) const {
    detail::Forest forest(outline_->folding);
    run_unlocked(
        [&] { forest = fold_samples(client_, lots_.at(lot), *outline_, begin, end, is_quasi_); });
    return as_list(forest);
  }

  nb::list join(nb::handle subtrees) const { return as_list(forest_of(subtrees)); }

  /// For each result: its dtype, its values as 64-bit words, and any upper halves. An estimate's
  /// values are pairs of a mean and its error.
  nb::list finish(nb::handle forests) const {
    std::vector<std::vector<u64>> roots;
    for (const nb::handle subtrees : forests) roots.push_back(forest_of(subtrees).root(client_));
    nb::list results;
    const detail::Folding& folding = outline_->folding;
    if (!reduction_) {
      for (const auto& each :
           detail::estimates_from(outline_->kept, folding.dtypes.size(), roots).results) {
        results.append(nb::make_tuple("f64", as_bytes(each), nb::bytes("")));
      }
      return results;
    }
    for (const auto& [reduced, upper] :
         detail::finish(*reduction_, folding, outline_->kept, outline_->extent, roots.at(0))) {
      std::vector<u64> words(reduced.values.size());
      std::ranges::transform(reduced.values, words.begin(), &Scalar::bits);
      const DType type = words.empty() ? reduced.dtype : reduced.values[0].type();
      results.append(nb::make_tuple(to_python(type), as_bytes(words), as_bytes(upper)));
    }
    return results;
  }

  nb::bytes count(nb::handle edges, u64 begin, u64 end) const {
    const std::vector<f64> bounds = from_bytes<f64>(edges);
    std::vector<u64> counts;
    run_unlocked([&] { counts = detail::count_samples(client_, lots_[0], bounds, begin, end); });
    return as_bytes(counts);
  }

 private:
  detail::Forest forest_of(nb::handle subtrees) const {
    detail::Forest forest(outline_->folding);
    for (const nb::handle each : subtrees) {
      forest.add(client_,
                 {nb::cast<u64>(each[0]), nb::cast<int>(each[1]), from_bytes<u64>(each[2])});
    }
    return forest;
  }

  Arguments arguments_;
  Client client_;
  bool is_quasi_;
  std::optional<Reduction> reduction_;
  std::vector<Samples> lots_;
  std::unique_ptr<detail::Outline> outline_;
};

}  // namespace

void bind_reduce(nb::module_& module) {
  using nb::handle;
  const auto any = nb::arg().none();
  nb::class_<Reducer>(module, "Reducer")
      .def(nb::init<handle, handle, handle, handle, handle, handle, const nb::dict&, bool>(), any,
           any, any, any, any, any, any, any)
      .def("outline", &Reducer::outline)
      .def("fold", &Reducer::fold)
      .def("join", &Reducer::join)
      .def("finish", &Reducer::finish)
      .def("count", &Reducer::count);
}

}  // namespace randjit::python
