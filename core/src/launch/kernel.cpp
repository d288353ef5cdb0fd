// A user's kernel: its arguments become `Inputs`, and its function is traced on their values.

#include "randjit/core/kernel.hpp"

#include "../trace/view_layout.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/inputs.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace {

using detail::Inputs;
using detail::reject;
using detail::Slot;
using detail::Slots;
using Role = detail::KernelParameter::Role;

/// Where an argument is among the inputs. A number has only `first`.
struct ArgumentSlots {
  Slot first;
  bool is_tensor = false;
  Slot len{};
  Slots shape{};
  /// The tensor's axes after merging.
  Slots merged_shape{};
  Slots merged_strides{};
  bool has_unit_stride = false;
};

ArgumentSlots bind_tensor(Inputs& inputs, const TensorRef& tensor, Role role) {
  Dims shape{0};
  Dims strides{1};
  if (tensor.size() != 0) {
    shape = tensor.shape();
    strides = tensor.strides();
    merge_axes(shape, std::span(&strides, 1));
  }
  inputs.bake("rank", tensor.rank());
  return {role == Role::output ? inputs.output(tensor.dtype(), tensor.data())
                               : inputs.table(tensor.dtype(), tensor.data()),
          true,
          inputs.number(DType::u64, tensor.size()),
          inputs.numbers(tensor.shape()),
          inputs.numbers(shape),
          inputs.numbers(strides),
          inputs.bake("dense", strides.back() == 1)};
}

std::shared_ptr<const detail::ViewLayout> view_of(const ArgumentSlots& slots, const Line& values,
                                                  Bounds bounds) {
  detail::ViewLayout view{.buffer = slots.first.number,
                          .dtype = slots.first.type,
                          .checked = bounds == Bounds::checked,
                          .len = values[slots.len.number],
                          .shape = slots.shape.in(values),
                          .merged_shape = slots.merged_shape.in(values),
                          .merged_strides = slots.merged_strides.in(values)};
  if (slots.has_unit_stride) view.merged_strides.back() = 1;
  return std::make_shared<const detail::ViewLayout>(std::move(view));
}

KeyArg key_in(const Input& tensor) {
  Line words;
  if (size_of(tensor.dtype()) == 4) words = cast<u32>(tensor.load_line(0, 4));
  for (int half = 0; words.size() < 4; ++half) {
    const Value both = cast<u64>(tensor.load(half));
    words.insert(words.end(), {low_half(both), high_half(both)});
  }
  return {{words[0], words[1], words[2], words[3]}};
}

void require_suitable(const Argument& argument, const detail::KernelParameter& parameter,
                      FunctionRef<std::string()> label) {
  constexpr std::array kinds{"number", "tensor", "key"};
  const auto [role, type] = parameter;
  const auto* tensor = std::get_if<TensorRef>(&argument);
  if (role == Role::key && tensor != nullptr) {
    const int size = size_of(tensor->dtype());
    if (is_integer(tensor->dtype()) && size >= 4 && tensor->size() * size == 16) return;
    reject("{} has dtype {} and shape {}; a key in memory is four u32 or two u64", label(),
           name_of(tensor->dtype()), tensor->shape().to_string());
  }
  const std::size_t wanted = role == Role::key ? 2 : role == Role::input || role == Role::output;
  if (argument.index() != wanted) {
    reject("{} is a {}; it must be a {}", label(), kinds.at(argument.index()), kinds.at(wanted));
  }
  if (type && tensor != nullptr && tensor->dtype() != *type) {
    reject("{} has dtype {}; it must be {}", label(), name_of(tensor->dtype()), name_of(*type));
  }
  if (const auto* number = std::get_if<Scalar>(&argument);
      number != nullptr && !number->fits(*type)) {
    reject("{} is {}; it must fit {}", label(), number->to_string(), name_of(*type));
  }
}

}  // namespace

struct Kernel::Declared {
  CubeDim dim;
  Bounds bounds;
  Inputs inputs;
  std::vector<ArgumentSlots> arguments{};
};

Kernel::Kernel(std::string name) : name_(std::move(name)), id_(detail::unique_id()) {}

Kernel::Declared Kernel::declare(CubeDim dim, std::span<const Argument> arguments,
                                 Bounds bounds) const {
  if (arguments.size() != parameters_.size()) {
    reject("kernel {} got {} arguments; it takes {}", detail::quoted(name_), arguments.size(),
           parameters_.size());
  }
  Declared declared{dim, bounds, Inputs(name_)};
  Inputs& inputs = declared.inputs;
  inputs.bake("function", id_);
  for (int axis = 0; axis < 3; ++axis) inputs.bake("units", dim[axis]);
  inputs.bake("checked", bounds == Bounds::checked);
  declared.arguments.reserve(arguments.size());
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    require_suitable(arguments[n], parameters_[n], [&] {
      return fmt::format("argument {} of kernel {}", n, detail::quoted(name_));
    });
    const auto [role, type] = parameters_[n];
    if (const auto* tensor = std::get_if<TensorRef>(&arguments[n])) {
      declared.arguments.push_back(bind_tensor(inputs, *tensor, role));
    } else if (const auto* key = std::get_if<KeyWords>(&arguments[n])) {
      declared.arguments.push_back({inputs.number(DType::u32, key->words[0])});
      for (const u32 word : std::span(key->words).subspan(1)) inputs.number(DType::u32, word);
    } else {
      const u64 bits = std::get<Scalar>(arguments[n]).bits_as(*type);
      declared.arguments.push_back(
          {role == Role::scalar ? inputs.number(*type, bits) : inputs.constant(*type, bits)});
    }
  }
  return declared;
}

detail::Program Kernel::run_body(const Declared& declared, bool lends_shared) const {
  detail::Builder builder(name_, declared.dim);
  builder.lends_shared = lends_shared;
  // One trace serves every device, and a cube of one unit is meant for a CPU.
  builder.rolls_loops = declared.dim.units() == 1;
  const Line values = declared.inputs.declare(builder);
  std::vector<detail::TracedArgument> traced(parameters_.size());
  for (std::size_t n = 0; n < traced.size(); ++n) {
    const ArgumentSlots& slots = declared.arguments[n];
    traced[n].value = values[slots.first.number];
    if (slots.is_tensor) {
      builder.name_buffer(slots.first.number, fmt::format("argument {}", n));
      traced[n].view = view_of(slots, values, declared.bounds);
    }
    if (parameters_[n].role != Role::key) continue;
    if (slots.is_tensor) {
      traced[n].key = key_in(Input(traced[n].view));
    } else {
      std::copy_n(&values[slots.first.number], 4, traced[n].key.words.begin());
    }
  }
  body_(traced);
  return builder.finish();
}

/// The library takes shared memory for speed only where the kernel leaves some.
detail::Program Kernel::program_of(const Declared& declared) const {
  detail::Program program = run_body(declared, true);
  if (shared_bytes(program) > portable_shared_bytes) program = run_body(declared, false);
  return program;
}

detail::Program Kernel::trace(CubeDim dim, std::span<const Argument> arguments,
                              Bounds bounds) const {
  return program_of(declare(dim, arguments, bounds));
}

BoundLaunch Kernel::bind_with(const Client& client, CubeCount count, CubeDim dim,
                              std::span<const Argument> arguments, Bounds bounds) const {
  const Declared declared = declare(dim, arguments, bounds);
  detail::require_within_limits(client.properties(), count, dim);
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const auto* tensor = std::get_if<TensorRef>(&arguments[n]);
    if (tensor == nullptr) continue;
    const std::string label = fmt::format("argument {}", n);
    if (tensor->size() != 0) client.require_reachable(tensor->place(), label);
    if (parameters_[n].role == Role::output) require_no_self_overlap(tensor->spec(), label);
  }
  BoundLaunch launch(client, count);
  if (count.empty()) return launch;
  launch.kernel_ = client.device().kernel(declared.inputs.id(), [&] {
    detail::Program program = program_of(declared);
    require_within_limits(client.properties(), program);
    return program;
  });
  launch.words_.assign(declared.inputs.words().begin(), declared.inputs.words().end());
  return launch;
}

void BoundLaunch::run() const {
  if (kernel_) kernel_->launch({words_, count_, client_.queue()});
}

}  // namespace randjit
