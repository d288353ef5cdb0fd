#include "randjit/core/kernel.hpp"

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "trace/view_layout.hpp"

namespace randjit {
namespace {

using detail::Builder;
using detail::reject;
using Role = detail::KernelParameter::Role;

bool is_tensor(Role role) { return role == Role::input || role == Role::output; }

/// A tensor's axes after merging. Kernels specialise on their number and on `has_unit_stride`.
struct MergedAxes {
  Dims shape;
  Dims strides;

  explicit MergedAxes(const TensorRef& tensor) : shape{0}, strides{1} {
    if (tensor.size() == 0) return;
    shape = tensor.shape();
    strides = tensor.strides();
    merge_axes(shape, std::span(&strides, 1));
  }
  bool has_unit_stride() const { return strides.back() == 1; }
};

/// Declares the parameters that `append_view` fills.
std::shared_ptr<const detail::ViewLayout> declare_view(Builder& builder, const TensorRef& tensor,
                                                       Role role, Bounds bounds) {
  using Kind = detail::Parameter::Kind;
  const MergedAxes merged(tensor);
  const auto declare_each = [&](const Dims& dims) {
    Line values;
    while (values.size() < dims.size()) values.push_back(builder.add_scalar(DType::u64));
    return values;
  };
  auto view = std::make_shared<detail::ViewLayout>();
  view->buffer =
      builder.add_buffer(tensor.dtype(), role == Role::output ? Kind::output : Kind::input);
  view->dtype = tensor.dtype();
  view->checked = bounds == Bounds::checked;
  view->len = builder.add_scalar(DType::u64);
  view->shape = declare_each(tensor.shape());
  view->merged_shape = declare_each(merged.shape);
  view->merged_strides = declare_each(merged.strides);
  if (merged.has_unit_stride()) view->merged_strides.back() = 1;
  return view;
}

void append_view(std::vector<u64>& key, std::vector<u64>& words, const TensorRef& tensor) {
  const MergedAxes merged(tensor);
  key.insert(key.end(), {static_cast<u64>(tensor.dtype()), tensor.rank(), merged.shape.size(),
                         u64{merged.has_unit_stride()}});
  words.insert(words.end(), {std::bit_cast<u64>(tensor.data()), static_cast<u64>(tensor.size())});
  for (const Dims* dims : {&tensor.shape(), &merged.shape, &merged.strides}) {
    words.insert(words.end(), dims->begin(), dims->end());
  }
}

}  // namespace

Kernel::Kernel(std::string name) : name_(std::move(name)), id_(detail::unique_id()) {}

void Kernel::require_matching(std::span<const Argument> arguments) const {
  if (arguments.size() != parameters_.size()) {
    reject("kernel {} got {} arguments; it takes {}", detail::quoted(name_), arguments.size(),
           parameters_.size());
  }
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const auto [role, type] = parameters_[n];
    const auto label = [&] {
      return fmt::format("argument {} of kernel {}", n, detail::quoted(name_));
    };
    const auto* tensor = std::get_if<TensorRef>(&arguments[n]);
    if ((tensor != nullptr) != is_tensor(role)) {
      reject("{} is a {}; it must be a {}", label(), tensor != nullptr ? "tensor" : "number",
             is_tensor(role) ? "tensor" : "number");
    }
    if (!type) continue;
    if (tensor != nullptr && tensor->dtype() != *type) {
      reject("{} has dtype {}; it must be {}", label(), name_of(tensor->dtype()), name_of(*type));
    }
    if (tensor == nullptr && !std::get<Scalar>(arguments[n]).fits(*type)) {
      reject("{} is {}; it must fit {}", label(), std::get<Scalar>(arguments[n]).to_string(),
             name_of(*type));
    }
  }
}

detail::Program Kernel::trace(CubeDim dim, std::span<const Argument> arguments,
                              Bounds bounds) const {
  require_matching(arguments);
  Builder builder(name_, dim);
  std::vector<detail::TracedArgument> traced(arguments.size());
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const Role role = parameters_[n].role;
    const DType type = parameters_[n].type.value_or(DType::f32);
    if (is_tensor(role)) {
      traced[n].view = declare_view(builder, std::get<TensorRef>(arguments[n]), role, bounds);
    } else {
      traced[n].value = role == Role::scalar ? builder.add_scalar(type)
                                             : constant(type, std::get<Scalar>(arguments[n]));
    }
  }
  body_(traced);
  return builder.finish();
}

void Kernel::launch_with(const Client& client, CubeCount count, CubeDim dim,
                         std::span<const Argument> arguments, Bounds bounds) const {
  require_matching(arguments);
  detail::require_within_limits(client.properties(), count, dim);
  std::vector<u64> key{id_, dim.x, dim.y, dim.z, static_cast<u64>(bounds)};
  std::vector<u64> words;
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const Role role = parameters_[n].role;
    if (!is_tensor(role)) {
      const DType type = parameters_[n].type.value_or(DType::f32);
      (role == Role::scalar ? words : key).push_back(std::get<Scalar>(arguments[n]).bits_as(type));
      continue;
    }
    const auto& tensor = std::get<TensorRef>(arguments[n]);
    const std::string label = fmt::format("argument {}", n);
    if (tensor.size() != 0) client.require_reachable(tensor.place(), label);
    if (role == Role::output) {
      require_no_self_overlap(tensor.spec(), label);
    }
    append_view(key, words, tensor);
  }
  if (count.empty()) return;
  const std::string_view key_bytes(reinterpret_cast<const char*>(key.data()),
                                   key.size() * sizeof(u64));
  client.device()
      .kernel(key_bytes, [&] { return trace(dim, arguments, bounds); })
      ->launch({words, count, client.queue()});
}

}  // namespace randjit
