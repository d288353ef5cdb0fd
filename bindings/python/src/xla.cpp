// The custom calls behind randjit.jax. Each runs on the CPU or on the call's CUDA stream.

#include <xla/ffi/api/ffi.h>
#include <cstdio>

#include "bind.hpp"
#include "common/clients.hpp"
#include "common/tokens.hpp"
#include "randjit/backends/detail/lent_threads.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/rehearsal.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/defaults.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/streams/jax.hpp"

namespace randjit::python {
namespace {

namespace ffi = xla::ffi;
using detail::reject;

template <class T>
T value_of(ffi::ErrorOr<T> result) {
  if (result.has_error()) reject("{}", result.error().message());
  return *result;
}

DType from_xla(ffi::DataType type) {
  // In the order of all_dtypes.
  constexpr std::array<ffi::DataType, all_dtypes.size()> types{
      ffi::PRED, ffi::U8,     ffi::U16,      ffi::U32, ffi::U64,  ffi::S8,  ffi::S16, ffi::S32,
      ffi::S64,  ffi::F8E5M2, ffi::F8E4M3FN, ffi::F16, ffi::BF16, ffi::F32, ffi::F64};
  const auto* found = std::ranges::find(types, type);
  if (found == types.end()) {
    reject(
        "an array has XLA type {}; it must hold booleans, integers, or floats of 16 to 64 bits, "
        "e4m3fn or e5m2",
        static_cast<int>(type));
  }
  return all_dtypes[found - types.begin()];
}

struct Call {
  Client client;
  ffi::RemainingArgs operands;
  ffi::RemainingRets results;
  ffi::Dictionary attributes;

  TensorRef operand(std::size_t n) const { return view(value_of(operands.get<ffi::AnyBuffer>(n))); }
  TensorRef result(std::size_t n) const { return view(*value_of(results.get<ffi::AnyBuffer>(n))); }
  std::string_view text(std::string_view name) const {
    return value_of(attributes.get<std::string_view>(name));
  }

  /// An attribute that lists words, with a comma after each. XLA has no arrays of strings.
  std::vector<std::string_view> list(std::string_view name) const {
    std::vector<std::string_view> words;
    std::string_view rest = text(name);
    for (std::size_t end = 0; (end = rest.find(',')) != std::string_view::npos;) {
      words.push_back(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    return words;
  }

  std::vector<NamedParam> numbers() const {
    std::vector<NamedParam> params;
    const auto words = list("numbers");
    for (std::size_t n = 0; n + 1 < words.size(); n += 2)
      params.push_back({std::string(words[n]), parse_number(words[n + 1])});
    return params;
  }

  Dims dims(std::string_view name) const {
    const auto values = value_of(attributes.get<ffi::Span<const i64>>(name));
    return Dims(std::span(values.begin(), values.size()));
  }

  TensorRef view(const ffi::AnyBuffer& buffer) const {
    const Dims shape(std::span(buffer.dimensions().begin(), buffer.dimensions().size()));
    return {buffer.untyped_data(), TensorSpec::dense(from_xla(buffer.element_type()), shape),
            client.properties().place};
  }
};

/// Moves the window by a small array of i32 or i64. On a GPU the kernel reads it, so that nothing
/// waits.
void shift(const TensorRef& counts, const Dims& units, FillOptions& options) {
  Dims& start = options.window->start;
  if (counts.shape() != Dims{static_cast<i64>(start.size())}) {
    reject("start has {} entries; it must have {}", counts.size(), start.size());
  }
  if (counts.place() != Place::host()) return options.shifts.push_back({counts, units});
  for (std::size_t axis = 0; axis < start.size(); ++axis) {
    const u64 count = counts.at_offset(static_cast<i64>(axis)).bits_as(DType::i64);
    start[axis] = static_cast<i64>(start[axis] + (count * units[axis]));
  }
}

void sample(const Call& call) {
  const TensorRef out = call.result(0);
  FillOptions options{.engine = parse_engine(call.text("engine")),
                      .window = Window{call.dims("global_shape"), call.dims("start")}};
  options.window->require_holds(out.shape());

  const auto lists = call.list("lists");
  std::vector<Handle> list_copies;
  std::vector<NamedParam> params = call.numbers();
  // The key comes first, and `arrays` names the other operands.
  std::size_t next = 1;
  for (const std::string_view name : call.list("arrays")) {
    const TensorRef array = call.operand(next++);
    if (name == "index") {
      options.index = array;
    } else if (name == "start") {
      shift(array, Dims::filled(out.rank(), 1), options);
    } else if (name == "#shard") {
      shift(array, out.shape(), options);
    } else if (std::ranges::count(lists, name) != 0) {
      // An expression's lists decide its kernel, so the host must wait for them.
      params.push_back({std::string(name), call.client.to_host(array, list_copies)});
    } else {
      params.push_back({std::string(name), array});
    }
  }
  if (options.index) options = {.engine = options.engine, .index = options.index};
  const Distribution distribution = parse_distribution(call.text("spec"), params);
  if (value_of(call.attributes.get<bool>("check_default"))) default_dtype_for(distribution);
  try {
    fill(call.client, call.operand(0), distribution, out, options);
  } catch (const Error& error) {
    // If the other devices go on to a collective, XLA never reports this one's failure.
    if (call.text("arrays").find("#shard") != std::string_view::npos &&
        !detail::is_rehearsal(call.client)) {
      std::fprintf(stderr, "randjit: %s\n", error.what());
    }
    throw;
  }
}

void tokens(const Call& call) {
  std::vector<NamedParam> settings = call.numbers();
  // The logits and the keys come first.
  std::size_t next = 2;
  for (const std::string_view name : call.list("arrays"))
    settings.push_back({std::string(name), call.operand(next++)});
  sample_logits(call.client, call.operand(1), call.operand(0), call.result(0),
                bindings::token_options(settings));
}

void threefry(const Call& call) {
  threefry2x32(call.client, call.operand(0), call.operand(1), call.operand(2), call.operand(3),
               call.result(0), call.result(1));
}

/// Philox4x32-10 of each element: two words of key and four of counter give four, along a
/// new last axis.
void philox(const Call& call) {
  using Word = In<u32>;
  static const Kernel kernel{
      "philox4x32",
      [](Unit unit, Word k0, Word k1, Word x0, Word x1, Word x2, Word x3, Out<u32> out) {
        const Value i = unit.absolute_pos();
        const auto block = philox4x32<Value>({x0.load(i), x1.load(i), x2.load(i), x3.load(i)},
                                             {k0.load(i), k1.load(i)});
        out.store_line(i, {block.begin(), block.end()});
      }};
  const TensorRef out = call.result(0);
  Dims shape = out.shape();
  shape.pop_back();
  std::vector<Argument> arguments;
  for (std::size_t n = 0; n < call.operands.size(); ++n) {
    arguments.emplace_back(call.operand(n).broadcast_to(shape));
  }
  arguments.emplace_back(out);
  const CubeDim dim{256};
  kernel.launch_with(call.client, cube_count_elemwise(call.client, element_count(shape), dim), dim,
                     arguments);
}

template <void (*run)(const Call&)>
ffi::Error guarded(Place place, void* stream, ffi::RemainingArgs operands,
                   ffi::RemainingRets results, ffi::Dictionary attributes) {
  try {
    run({bindings::client_for(place).on(stream), operands, results, attributes});
    return ffi::Error::Success();
  } catch (const Error& error) {
    const bool bad_input = error.kind() == ErrorKind::invalid_argument;
    return {bad_input ? ffi::ErrorCode::kInvalidArgument : ffi::ErrorCode::kInternal, error.what()};
  } catch (const std::exception& error) {
    return ffi::Error::Internal(error.what());
  }
}

/// A runtime refuses a handler that was built with newer headers than its own. These use nothing
/// that the oldest supported one lacks, so they claim no more than the runtime has.
XLA_FFI_Error* call_handler(const ffi::Ffi& handler, XLA_FFI_CallFrame* frame) {
  XLA_FFI_Error* error = handler.Call(frame);
  auto* extension = frame->extension_start;
  if (error == nullptr && extension != nullptr && extension->type == XLA_FFI_Extension_Metadata) {
    int& minor = reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)
                     ->metadata->api_version.minor_version;
    minor = std::min(minor, frame->api->api_version.minor_version);
  }
  return error;
}

template <void (*run)(const Call&)>
XLA_FFI_Error* on_cpu(XLA_FFI_CallFrame* frame) {
  const auto on_its_threads = [](ffi::ThreadPool pool, auto... parts) {
    const detail::LentThreads lent(pool.num_threads(), [&](detail::LentThreads::Task task) {
      pool.Schedule(std::move(task));
    });
    return guarded<run>(Place::host(), nullptr, parts...);
  };
  static const auto* handler = ffi::Ffi::Bind()
                                   .Ctx<ffi::ThreadPool>()
                                   .RemainingArgs()
                                   .RemainingRets()
                                   .Attrs()
                                   .To(on_its_threads)
                                   .release();
  return call_handler(*handler, frame);
}

/// A load may wait for running kernels, and a collective among those may in turn be waiting for a
/// device whose own load is. XLA initializes all of a program's calls before it launches any.
template <void (*run)(const Call&)>
void load(const Call& call) {
  try {
    run({detail::rehearsal_of(call.client), call.operands, call.results, call.attributes});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The call reports it, if its branch is taken.
  }
}

template <void (*run)(const Call&), ffi::ExecutionStage stage>
XLA_FFI_Error* on_cuda(XLA_FFI_CallFrame* frame) {
  static const auto* handler = ffi::Ffi::Bind<stage>()
                                   .template Ctx<ffi::DeviceOrdinal>()
                                   .template Ctx<ffi::PlatformStream<void*>>()
                                   .RemainingArgs()
                                   .RemainingRets()
                                   .Attrs()
                                   .To([](i32 ordinal, void* stream, auto... parts) {
                                     return guarded<run>(Place::cuda(ordinal), stream, parts...);
                                   })
                                   .release();
  return call_handler(*handler, frame);
}

template <void (*run)(const Call&)>
void add_handlers(nb::list& handlers, const char* name) {
  using enum ffi::ExecutionStage;
  const auto capsule = [](XLA_FFI_Handler* handler) {
    return nb::capsule(reinterpret_cast<void*>(handler));
  };
  nb::dict cpu;
  nb::dict cuda;
  cpu["execute"] = capsule(on_cpu<run>);
  cuda["initialize"] = capsule(on_cuda<load<run>, kInitialize>);
  cuda["execute"] = capsule(on_cuda<run, kExecute>);
  handlers.append(nb::make_tuple(name, "cpu", cpu));
  handlers.append(nb::make_tuple(name, "CUDA", cuda));
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handlers", [] {
    nb::list handlers;
    add_handlers<sample>(handlers, "randjit_sample");
    add_handlers<tokens>(handlers, "randjit_sample_logits");
    add_handlers<threefry>(handlers, "randjit_threefry2x32");
    add_handlers<philox>(handlers, "randjit_philox4x32");
    return handlers;
  });
}

}  // namespace randjit::python
