#include "arguments.hpp"

#include <cstring>

#include "common/clients.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::python {
namespace {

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
    if (name == "cuda_stream") continue;
    if (const detail::Option* option = detail::find_option(name)) {
      if (!value.is_none()) option->set(given_, read(*option, value));
    } else if (const std::optional<Scalar> number = to_scalar(value)) {
      params_.push_back({std::string(name), *number});
    } else {
      params_.push_back({std::string(name), borrower_.input(value, name)});
    }
  }
  options_ = given_.for_fill();
  if (given_.device) device_ = open_device(*given_.device);
}

detail::OptionValue Arguments::read(const detail::Option& option, nb::handle value) {
  using enum detail::Option::Kind;
  switch (option.kind) {
    case text: return to_text(value, option.name);
    case whole: return to_integer(value, option.name);
    case dims: return to_dims(value, option.name);
    case tensor: break;
  }
  return borrower_.input(value, option.name);
}

Client Arguments::client(Place place) const {
  Client client = given_.limit(device_ ? *device_ : bindings::client_for(place));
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
  return detail::with_tensors(distribution, [&](TensorRef tensor, const Param& param) {
    if (param.rank() == 0) upload(client, tensor);
    return tensor;
  });
}

void Arguments::upload(const Client& client, TensorRef& tensor) {
  std::vector<Handle> copy;
  const TensorRef given = std::exchange(tensor, client.to_device(tensor, copy));
  if (!copy.empty()) uploads_.push_back({given.extent(), copy[0]});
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
