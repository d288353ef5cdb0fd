#pragma once

#include "common/dlpack.hpp"
#include "randjit/c/randjit.h"
#include "randjit/distributions/detail/options.hpp"

// The handles, and the arguments that most calls take.

struct randjit_device {
  randjit::Client client;
};
struct randjit_distribution {
  randjit::Distribution value;
};
namespace randjit::c {

template <class T>
T* given(T* pointer, std::string_view argument) {
  if (pointer == nullptr) detail::reject("{} is null; it is required", argument);
  return pointer;
}

inline Key key_from_c(randjit_key key) { return {key.k, key.s}; }

struct Settings {
  Client client;
  FillOptions options{};
};

inline Settings settings_for(const randjit_device* device, const randjit_options* options,
                             int rank) {
  Settings settings{given(device, "device")->client};
  if (options == nullptr) return settings;
  if (options->size != sizeof(randjit_options)) {
    detail::reject(
        "options.size is {}; it must be sizeof(randjit_options), which this library knows as {}",
        options->size, sizeof(randjit_options));
  }
  detail::CallOptions read;
  const auto set = [&](std::string_view name, const detail::OptionValue& value) {
    detail::find_option(name)->set(read, value);
  };
  set("threads", options->threads);
  if (options->engine != nullptr) set("engine", options->engine);
  if (options->global_shape != nullptr || options->start != nullptr) {
    set("global_shape", bindings::dims_from(options->global_shape, rank, "global_shape"));
    set("start", bindings::dims_from(options->start, rank, "start"));
  }
  if (options->index != nullptr) set("index", bindings::from_dlpack(*options->index));
  return {read.limit(settings.client), read.for_fill()};
}

}  // namespace randjit::c
