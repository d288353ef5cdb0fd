#include <nlohmann/json.hpp>

#include "call.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/names_of.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"

namespace randjit {
namespace {

using detail::reject;
using detail::Stream;

const std::vector<Stream>& registry() {
  static const std::vector<Stream> streams{
      detail::jax_threefry_stream(),  detail::pallas_philox_stream(), detail::xla_stream(),
      detail::iree_stream(),          detail::iree_rng_stream(),      detail::flash_philox_stream(),
      detail::curand_device_stream(), detail::curand_host_stream(),   detail::torch_cuda_stream(),
      detail::cubek_stream(),         detail::numpy_philox_stream()};
  return streams;
}

const Stream& stream_named(std::string_view name) {
  const auto names =
      detail::names_of(registry(), [](const Stream& each) { return each.info.name; });
  return registry()[detail::find_name("stream", name, names)];
}

/// What a family of the caller's amounts to.
StreamOffer custom_offer(const StreamInfo& info, const StreamCall& call) {
  const Family& family = call.custom->family();
  if (info.name != "cubek") {
    reject("stream is {}; only cubek runs a family such as {}", info.name, family.name());
  }
  if (!call.distribution.empty()) reject("both distribution and custom are given; give one");
  StreamOffer offer{"custom", {}, detail::dtypes_where(family.default_dtype(), detail::any_dtype)};
  std::erase_if(offer.dtypes, [&](DType type) { return !family.supports(type); });
  return offer;
}

StreamOffer offer_for(const StreamInfo& info, const StreamCall& call) {
  if (call.custom) return custom_offer(info, call);
  const auto names = detail::names_of(info.distributions, &StreamOffer::name);
  const std::string what = std::string(info.name) + " distribution";
  return info.distributions[detail::find_name(what, call.distribution, names)];
}

void require_dtype(const StreamInfo& info, const StreamOffer& offer, DType dtype) {
  if (std::ranges::count(offer.dtypes, dtype) != 0) return;
  const auto names = detail::names_of(offer.dtypes, [](DType type) { return name_of(type); });
  reject("dtype is {}; {} offers {} as {}", name_of(dtype), info.name, offer.name,
         detail::comma_list(names));
}

void require_known_start(const StreamInfo& info, const StreamCall& call) {
  const std::array<std::pair<std::string_view, bool>, 3> fields{{{"seed", call.seed.has_value()},
                                                                 {"key", !call.key.empty()},
                                                                 {"state", !call.state.empty()}}};
  for (const auto& [field, given] : fields) {
    if (!given || std::ranges::count(info.starts_from, field) != 0) continue;
    reject("{} takes no {}; it starts from {}", info.name, field,
           info.starts_from.empty() ? "nothing" : detail::comma_list(info.starts_from));
  }
}

}  // namespace

std::span<const StreamInfo> all_streams() {
  static const std::vector<StreamInfo> infos = [] {
    std::vector<StreamInfo> list;
    for (const Stream& stream : registry()) list.push_back(stream.info);
    return list;
  }();
  return infos;
}

const StreamInfo& find_stream(std::string_view name) { return stream_named(name).info; }

std::string StreamState::to_json() const {
  nlohmann::ordered_json json;
  if (!words.empty()) json = words;
  for (const auto& [name, value] : fields) {
    if (const auto* list = std::get_if<std::vector<u64>>(&value)) json[name] = *list;
    if (const auto* number = std::get_if<Scalar>(&value)) json[name] = number->bits();
  }
  return json.dump();
}

void StreamCall::advance(const StreamState& next) {
  const auto drop = [&](std::string_view name) {
    std::erase_if(options, [&](const Setting& option) { return option.name == name; });
  };
  // These are other ways to say where a call starts.
  if (!next.fields.empty()) drop("launch_seeds");
  const auto start_at = [&](const std::vector<u64>& counter) {
    state = counter;
    drop("subsequence");
    drop("offset");
  };
  if (!next.words.empty()) start_at(next.words);
  for (const Setting& field : next.fields) {
    if (const auto* counter = std::get_if<std::vector<u64>>(&field.value)) {
      start_at(*counter);
    } else {
      drop(field.name);
      options.push_back(field);
    }
  }
}

StreamTensor::StreamTensor(const StreamCall& call, std::optional<DType> dtype, const Dims& shape)
    : shape_(shape) {
  const detail::DefaultFloatEnv float_env;
  const detail::SuspendTrace on_the_host;
  const auto& [info, lower] = stream_named(call.stream);
  const StreamOffer offer = offer_for(info, call);
  dtype_ = dtype.value_or(offer.dtypes[0]);
  require_dtype(info, offer, dtype_);
  require_known_start(info, call);

  const std::string title = fmt::format("{} {}", info.name, offer.name);
  auto recipe = std::make_shared<detail::Recipe>(fmt::format("{}_{}", info.name, offer.name));
  recipe->inputs.bake("stream", info.name);
  if (!call.custom) recipe->inputs.id().mark_lasting();
  detail::CheckedCall checked{.given = call,
                              .stream = info.name,
                              .distribution = offer.name,
                              .dtype = dtype_,
                              .shape = shape,
                              .count = static_cast<u64>(element_count(shape)),
                              .options = {info.name, "option", call.options, info.options},
                              .params = {title, "parameter", call.params, offer.params},
                              .recipe = *recipe};
  lower(checked);
  checked.add_checks();
  recipe_ = std::move(recipe);
  next_state_ = std::move(checked.next);
}

detail::Job StreamTensor::lower(const TensorRef& out, const Window* window) const {
  if (out.dtype() != dtype_) {
    reject("the output holds {}; it must hold {}", name_of(out.dtype()), name_of(dtype_));
  }
  return {*recipe_, out, {window}};
}

void StreamTensor::fill(const Client& client, const TensorRef& out, const Dims& start) const {
  const Window window{shape_, start};
  run(client, lower(out, &window));
}

detail::Program StreamTensor::trace(const DeviceProperties& device) const {
  const TensorRef out = detail::placeholder(TensorSpec::dense(dtype_, shape_), device.place);
  return detail::trace(device, lower(out, nullptr));
}

StreamState fill(const Client& client, const StreamCall& call, const TensorRef& out,
                 const std::optional<Window>& window) {
  const StreamTensor tensor(call, out.dtype(), window ? window->global_shape : out.shape());
  tensor.fill(client, out, window ? window->start : Dims::filled(out.rank(), 0));
  return tensor.next_state();
}

}  // namespace randjit
