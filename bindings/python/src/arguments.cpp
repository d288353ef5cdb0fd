#include "arguments.hpp"

#include <cstring>

#include "common/clients.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::python {
namespace {

constexpr std::array<std::string_view, 7> option_names{
    "engine", "device", "threads", "global_shape", "start", "index", "cuda_stream"};

/// What `parse_distribution` gives for a family's exact name, without its look-ups and copies,
/// which would be a quarter of a small fill. Empty for anything else, mistakes included.
std::optional<Distribution> bind_directly(std::string_view spec,
                                          std::span<const NamedParam> named) {
  const auto families = registered_families();
  const auto family = std::ranges::find(families, spec, &Family::name);
  if (family == families.end()) return {};
  std::vector<ParamValue> in_order;
  in_order.reserve(family->spec().params.size());
  std::size_t used = 0;
  for (const Param& param : family->spec().params) {
    if (const auto given = std::ranges::find(named, param.name, &NamedParam::name);
        given != named.end()) {
      in_order.push_back(given->value);
      ++used;
    } else if (param.default_value) {
      in_order.emplace_back(*param.default_value);
    } else {
      return {};
    }
  }
  if (used != named.size()) return {};
  return family->bind(std::move(in_order));
}

std::span<const std::byte> bytes_of(const Handle& on_host) {
  return {static_cast<const std::byte*>(on_host.data()), on_host.size()};
}

}  // namespace

Arguments::Arguments(const nb::dict& keywords) {
  // The stream comes first, because tensors are exported for it.
  for (const auto& [name, value] : keywords) {
    if (to_text(name, "a name") != "cuda_stream" || value.is_none()) continue;
    const i64 address = to_integer(value, "cuda_stream");
    if (address < 0) reject_object(value, "cuda_stream", "a stream's address, or 0, 1 or 2");
    stream_ = std::bit_cast<void*>(address);
    borrower_.use_stream(*stream_);
  }
  params_.reserve(keywords.size());
  for (const auto& [keyword, value] : keywords) {
    const std::string_view name = to_text(keyword, "a name");
    if (std::ranges::find(option_names, name) != option_names.end()) {
      if (!value.is_none()) set_option(name, value);
    } else if (const std::optional<Scalar> number = to_scalar(value)) {
      params_.push_back({std::string(name), *number});
    } else {
      params_.push_back({std::string(name), borrower_.input(value, name)});
    }
  }
  if (global_shape_) {
    options_.window = {*global_shape_, start_.value_or(Dims::filled(global_shape_->size(), 0))};
  } else if (start_) {
    detail::reject("start is {}, with no global_shape; give both", start_->to_string());
  }
}

void Arguments::set_option(std::string_view name, nb::handle value) {
  if (name == "engine") {
    options_.engine = parse_engine(to_text(value, name));
  } else if (name == "device") {
    device_ = open_device(to_text(value, name));
  } else if (name == "threads") {
    const i64 threads = to_integer(value, name);
    if (threads < 0) reject_object(value, name, "positive, or 0 for the default");
    threads_ = static_cast<int>(std::min<i64>(threads, std::numeric_limits<int>::max()));
  } else if (name == "global_shape") {
    global_shape_ = to_dims(value, name);
  } else if (name == "start") {
    start_ = to_dims(value, name);
  } else if (name == "index") {
    options_.index = borrower_.input(value, name);
  }
}

Client Arguments::client(Place place) const {
  Client client = device_ ? *device_ : bindings::client_for(place);
  if (threads_ != 0) client = client.with_threads(threads_);
  if (stream_) client = client.on(*stream_);
  return client;
}

KeySource Arguments::key(nb::handle object, const Client& client) {
  if (PyTuple_Check(object.ptr())) return to_key(object);
  TensorRef keys = borrower_.input(object, "key");
  upload(client, keys);
  return keys;
}

void Arguments::upload(const Client& client) {
  if (options_.index) upload(client, *options_.index);
  for (NamedParam& param : params_) {
    if (auto* tensor = std::get_if<TensorRef>(&param.value)) upload(client, *tensor);
  }
}

Distribution Arguments::upload(const Client& client, Distribution distribution) {
  if (client.properties().place == Place::host()) return distribution;
  if (options_.index) upload(client, *options_.index);
  const auto is_on_host = [](const ParamValue& param) {
    const auto* tensor = std::get_if<TensorRef>(&param);
    return tensor != nullptr && tensor->place() == Place::host();
  };
  if (std::ranges::none_of(distribution.params(), is_on_host)) return distribution;
  const Family& family = distribution.family();
  std::vector<ParamValue> params(distribution.params().begin(), distribution.params().end());
  for (std::size_t n = 0; n < params.size(); ++n) {
    auto* tensor = std::get_if<TensorRef>(&params[n]);
    if (tensor != nullptr && family.spec().params[n].rank() == 0) upload(client, *tensor);
  }
  return family.bind(std::move(params));
}

void Arguments::upload(const Client& client, TensorRef& tensor) {
  if (client.properties().place == Place::host()) return;
  if (tensor.place() != Place::host() || tensor.size() == 0) return;
  const Handle extent = tensor.extent();
  uploads_.push_back({extent, client.create(bytes_of(extent))});
  tensor = tensor.within(uploads_.back().copy);
}

void Arguments::refresh_uploads(const Client& client) {
  for (auto& [source, copy, sent] : uploads_) {
    const std::span now = bytes_of(source);
    if (sent.size() == now.size() && std::memcmp(sent.data(), now.data(), now.size()) == 0)
      continue;
    client.write(copy, now);
    sent.assign(now.begin(), now.end());
  }
}

Distribution Arguments::distribution(std::string_view spec) const {
  if (auto direct = bind_directly(spec, params_)) return std::move(*direct);
  return parse_distribution(spec, params_);
}

}  // namespace randjit::python
