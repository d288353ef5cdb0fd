// `randjit.torch.foreach_fill_`, for plain tensors on one device.

#include "randjit/distributions/fill_list.hpp"

#include "bind.hpp"
#include "calls.hpp"
#include "randjit/distributions/expression.hpp"
#include "torch_view.hpp"
#include "unlocked.hpp"

namespace randjit::python {
namespace {

/// A tensor with no axes on the host is a number to any device, as it is to PyTorch.
std::optional<ParamValue> plain_param(nb::handle object, Place place) {
  if (const std::optional<Scalar> number = to_scalar(object)) return *number;
  const std::optional<TensorRef> view = plain_torch_view(object);
  if (view && view->rank() == 0 && view->place() == Place::host()) return view->at_offset(0);
  return view && view->place() == place ? std::optional<ParamValue>(*view) : std::nullopt;
}

/// `lists` has a list of tensors for each result. A parameter that is a list has an entry for each
/// item. `allocate(bytes)` gives a tensor. Returns false, having done nothing, if any is not plain.
bool fill_plain_list(const nb::list& lists, nb::handle spec, nb::handle key, const nb::dict& params,
                     const nb::dict& keywords, nb::handle allocate) {
  const std::size_t results = lists.size();
  const std::size_t count = nb::borrow<nb::list>(lists[0]).size();
  std::vector<TensorRef> outs;
  outs.reserve(count * results);
  for (std::size_t n = 0; n < count * results; ++n) {
    const std::optional<TensorRef> view =
        plain_torch_view(nb::borrow<nb::list>(lists[n % results])[n / results]);
    if (!view || (n != 0 && view->place() != outs[0].place())) return false;
    outs.push_back(*view);
  }
  const Place place = outs.at(0).place();

  std::vector<Distribution> distributions;
  std::vector<NamedParam> named;
  bool varies = false;
  for (std::size_t n = 0; n == 0 || (varies && n < count); ++n) {
    std::size_t next = 0;
    for (const auto& [name, given] : params) {
      const bool is_list = PyList_Check(given.ptr());
      varies = varies || is_list;
      if (n == 0) named.push_back({std::string(to_text(name, "a name")), Scalar()});
      NamedParam& param = named[next++];
      if (n != 0 && !is_list) continue;
      const std::optional<ParamValue> value =
          plain_param(is_list ? nb::handle(nb::borrow<nb::list>(given)[n]) : given, place);
      if (!value) return false;
      param.value = *value;
    }
    distributions.push_back(parse_distribution(to_text(spec, "spec"), named));
  }
  std::vector<ListItem> items;
  items.reserve(count);
  for (std::size_t n = 0; n < count; ++n)
    items.push_back(
        {&distributions[varies ? n : 0], std::span(outs).subspan(n * results, results)});

  Arguments arguments(keywords);
  const Client client = arguments.client(place);
  const KeySource source = arguments.key(key, client);
  nb::object memory;
  ListOptions options{.engine = arguments.options().engine};
  if (place != Place::host()) {
    options.scratch = [&](std::size_t bytes) {
      const nb::gil_scoped_acquire gil;
      memory = allocate(bytes);
      return std::bit_cast<void*>(nb::cast<u64>(memory.attr("data_ptr")()));
    };
  }
  run_unlocked([&] { fill_list(client, source, items, options); });
  return true;
}

}  // namespace

void bind_fill_list(nb::module_& module) { module.def("fill_plain_list", fill_plain_list); }

}  // namespace randjit::python
