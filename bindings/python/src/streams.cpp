#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/streams/stream.hpp"
#include "result.hpp"

namespace randjit::python {
namespace {

std::vector<u64> to_words(nb::handle object, std::string_view argument) {
  std::vector<u64> words;
  if (!object.is_none() && !nb::try_cast(object, words)) {
    reject_object(object, argument, "a list of integers in [0, 2^64)");
  }
  return words;
}

std::vector<Setting> to_settings(nb::handle dictionary) {
  std::vector<Setting> settings;
  for (const auto& [keyword, value] : nb::cast<nb::dict>(dictionary)) {
    const std::string name(to_text(keyword, "a name"));
    if (PyBool_Check(value.ptr())) {
      settings.push_back({name, value.is(Py_True)});
    } else if (PyUnicode_Check(value.ptr())) {
      settings.push_back({name, std::string(to_text(value, name))});
    } else if (const std::optional<Scalar> number = to_scalar(value)) {
      settings.push_back({name, *number});
    } else {
      settings.push_back({name, to_words(value, name)});
    }
  }
  return settings;
}

nb::dict settings_to_python(const std::vector<Setting>& settings) {
  nb::dict dictionary;
  for (const auto& [name, value] : settings) {
    const auto put = [&]<class T>(const T& data) {
      if constexpr (std::is_same_v<T, Scalar>) {
        dictionary[name.c_str()] = to_python(data);
      } else if constexpr (!std::is_same_v<T, TensorRef>) {
        dictionary[name.c_str()] = nb::cast(data);
      }
    };
    std::visit(put, value);
  }
  return dictionary;
}

StreamCall to_call(const nb::dict& fields, const Arguments& arguments) {
  StreamCall call{.stream = std::string(to_text(fields["name"], "name")),
                  .key = to_words(fields["key"], "key"),
                  .state = to_words(fields["state"], "state"),
                  .options = to_settings(fields["options"]),
                  .distribution = std::string(to_text(fields["distribution"], "distribution")),
                  .params = to_settings(fields["texts"])};
  if (const nb::object seed = fields["seed"]; !seed.is_none()) {
    call.seed = to_scalar(seed);
    if (!call.seed) reject_object(seed, "seed", "an integer");
  }
  for (const auto& [name, value] : arguments.params()) {
    if (const auto* tensor = std::get_if<TensorRef>(&value)) {
      call.params.push_back({name, *tensor});
    } else {
      call.params.push_back({name, std::get<Scalar>(value)});
    }
  }
  if (arguments.options().index || arguments.options().engine != FillOptions().engine) {
    detail::reject("index or engine is given; a foreign stream takes neither");
  }
  return call;
}

/// What the next call starts from.
nb::tuple following(StreamCall call, const StreamState& next) {
  call.advance(next);
  return nb::make_tuple(call.state, settings_to_python(call.options));
}

nb::tuple stream_fill(const nb::dict& fields, nb::handle out, const nb::dict& keywords) {
  Arguments arguments(keywords);
  const TensorRef tensor = arguments.output(out);
  const Client client = arguments.client(tensor.place());
  arguments.upload(client);
  const StreamCall call = to_call(fields, arguments);
  const Dims& whole =
      arguments.options().window ? arguments.options().window->global_shape : tensor.shape();
  if (client.device().is_capturing(client.queue())) {
    const StreamState state = StreamTensor(call, tensor.dtype(), whole).next_state();
    if (!state.words.empty() || !state.fields.empty()) detail::require_no_capture(client);
  }
  StreamState next;
  fill_given(arguments, client, tensor, [&](const TensorRef& target) {
    next = fill(client, call, target, arguments.options().window);
  });
  return following(call, next);
}

nb::tuple stream_sample(const nb::dict& fields, nb::handle shape, nb::handle dtype,
                        const nb::dict& keywords, nb::handle allocate) {
  Arguments arguments(keywords);
  const Client client = arguments.client(Place::host());
  arguments.upload(client);
  const StreamCall call = to_call(fields, arguments);
  const Dims extents = to_dims(shape, "shape");
  const Window window =
      arguments.options().window.value_or(Window{extents, Dims::filled(extents.size(), 0)});
  const StreamTensor whole(call, to_dtype(dtype), window.global_shape);
  const nb::object array =
      fill_new(arguments, client, allocate, whole.dtype(), extents,
               [&](const TensorRef& out) { whole.fill(client, out, window.start); });
  return nb::make_tuple(array, following(call, whole.next_state()));
}

nb::list streams() {
  nb::list entries;
  for (const StreamInfo& info : all_streams()) {
    nb::dict distributions;
    for (const StreamOffer& offer : info.distributions) {
      distributions[nb::cast(offer.name)] = nb::cast(offer.params);
    }
    entries.append(
        nb::make_tuple(info.name, info.matches, info.starts_from, info.options, distributions));
  }
  return entries;
}

}  // namespace

void bind_streams(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("stream_fill", &stream_fill, any, any, any);
  module.def("stream_sample", &stream_sample, any, any, any, any, any);
  module.def("streams", &streams);
}

}  // namespace randjit::python
