#include "support/cuda/stand_in.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "support/cuda/stand_in_memory.hpp"

namespace randjit::test::stand_in {
namespace {

namespace cu = detail::cu;
using enum Status;
using Work = std::vector<std::function<void()>>;

struct Context;

struct Stream {
  Context* context = nullptr;
  Work pending{};
  std::optional<Work> capture{};
  bool capture_broken = false;
};

struct Context {
  int references = 0;
  DeviceMemory memory;
  Stream legacy{this};
  std::list<Stream> streams;
};

/// Serves as the library, its kernel and its function. A cubin is checked but cannot run.
struct Library {
  int arch = 0;
  std::optional<ptx::Module> module{};
};

struct State {
  std::mutex mutex;
  Conditions conditions;
  Counts counts;
  bool initialized = false;
  Status fault = success;
  std::array<Context, gpus.size()> contexts;
  std::list<Library> libraries;
};

// Never destroyed: static objects of tests may free device memory at exit.
State& state = *new State;
thread_local std::vector<Context*> context_stack;
thread_local cu::CaptureMode capture_mode = cu::CaptureMode::global;

const Gpu& gpu_at(int device) {
  require(state.initialized, not_initialized);
  require(device >= 0 && device < std::ssize(gpus), invalid_device);
  return gpus[device];
}

int device_of(const Context& context) { return static_cast<int>(&context - state.contexts.data()); }

Context& current() {
  require(!context_stack.empty() && context_stack.back()->references > 0, invalid_context);
  require(state.fault == success, state.fault);
  return *context_stack.back();
}

Stream& stream_at(Stream* handle) {
  require(state.fault == success, state.fault);
  if (std::bit_cast<u64>(handle) <= 2) return current().legacy;
  for (Context& context : state.contexts) {
    for (Stream& stream : context.streams) {
      if (&stream == handle) return stream;
    }
  }
  throw Status{invalid_handle};
}

/// An unsafe call breaks every capture in progress, on any thread, unless this one is relaxed.
void unsafe_during_capture() {
  if (capture_mode == cu::CaptureMode::relaxed) return;
  bool any = false;
  for (Context& context : state.contexts) {
    for (Stream& stream : context.streams) {
      if (stream.capture) any = stream.capture_broken = true;
    }
  }
  require(!any, capture_unsupported);
}

void enqueue(Stream& stream, std::function<void()> work) {
  require(!stream.capture_broken, capture_invalidated);
  (stream.capture ? *stream.capture : stream.pending).push_back(std::move(work));
}

void drain(Stream& stream) {
  try {
    for (const auto& work : std::exchange(stream.pending, {})) work();
  } catch (const Status fault) {
    state.fault = fault;
    throw;
  }
}

void synchronize(Stream* handle) {
  Stream& stream = stream_at(handle);
  ++state.counts.waits;
  if (stream.capture) stream.capture_broken = true;
  require(!stream.capture, capture_unsupported);
  unsafe_during_capture();
  drain(stream);
}

/// The host's bytes are touched only when the copy runs, as with pinned memory.
void copy(void* to, const void* from, std::size_t size, Stream* handle) {
  require(to != nullptr && from != nullptr, invalid_value);
  enqueue(stream_at(handle), [=] { std::memcpy(to, from, size); });
}

void free_memory(u64 address) {
  Context& context = current();
  unsafe_during_capture();
  ++state.counts.waits;
  drain(context.legacy);
  std::ranges::for_each(context.streams, drain);
  context.memory.free(address);
}

void get_attribute(int* value, int attribute, int device) {
  const Gpu& gpu = gpu_at(device);
  const std::map<int, int> values{{1, 1024},
                                  {2, 1024},
                                  {3, 1024},
                                  {4, 64},
                                  {5, 0x7FFFFFFF},
                                  {6, 65535},
                                  {7, 65535},
                                  {10, 32},
                                  {16, gpu.multiprocessors},
                                  {39, gpu.samples_cubes ? 2048 : 512},
                                  {75, gpu.arch / 10},
                                  {76, gpu.arch % 10}};
  require(values.contains(attribute), invalid_value);
  *value = values.at(attribute);
}

void load_library(Library** library, const char* image, void*, void*, u32, void*, void*, u32) {
  unsafe_during_capture();
  if (std::strncmp(image, ELFMAG, SELFMAG) == 0) {
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof header);
    const u32 arch = header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0);
    *library = &state.libraries.emplace_back(Library{static_cast<int>(arch & 255)});
    ++state.counts.cubin_loads;
  } else {
    const ptx::Module module(image);
    *library = &state.libraries.emplace_back(Library{module.arch(), module});
    ++state.counts.ptx_loads;
  }
}

void require_runnable(const Library& library, const Context& context) {
  const int arch = gpus[device_of(context)].arch;
  require(library.arch <= arch && (library.module || library.arch / 10 == arch / 10),
          no_binary_for_gpu);
}

void launch(Library* kernel, u32 cubes_x, u32 cubes_y, u32 cubes_z, u32 x, u32 y, u32 z, u32,
            Stream* handle, const u64** words, void**) {
  Stream& stream = stream_at(handle);
  Context& context = *stream.context;
  require_runnable(*kernel, context);
  require(kernel->module.has_value(), not_supported);
  const ptx::Module& module = *kernel->module;
  const CubeCount count{cubes_x, cubes_y, cubes_z};
  const CubeDim dim{x, y, z};
  require(!count.empty() && cubes_x <= 0x7FFFFFFF && cubes_y <= 65535 && cubes_z <= 65535 &&
              dim.units() != 0 && dim.units() <= module.most_units_per_cube() && z <= 64,
          invalid_value);
  std::vector<u64> arguments;
  while (arguments.size() < module.parameter_count()) arguments.push_back(**words++);
  ++state.counts.launches;
  enqueue(stream, [=, &module, &context] {
    const u64 cubes = count.x * count.y * count.z;
    const u64 step = gpus[device_of(context)].samples_cubes ? std::max<u64>(cubes - 1, 1) : 1;
    // Last cube first: a GPU promises no order.
    for (u64 done = 0; done < cubes; done += step) {
      const u64 n = cubes - 1 - done;
      module.run_cube({n % count.x, n / count.x % count.y, n / count.x / count.y}, count, dim,
                      arguments, context.memory);
    }
  });
}

void end_capture(Stream* handle, Work** graph) {
  Stream& stream = stream_at(handle);
  require(stream.capture.has_value(), invalid_value);
  Work work = *std::exchange(stream.capture, {});
  require(!std::exchange(stream.capture_broken, false), capture_invalidated);
  *graph = new Work(std::move(work));
}

template <auto function, class... Args>
void* guarded(void (* /*signature*/)(Args...)) {
  return reinterpret_cast<void*>(+[](Args... args) {
    const std::lock_guard lock(state.mutex);
    try {
      function(args...);
      return success;
    } catch (const Status status) {
      return status;
    }
  });
}

/// An entry point that holds the lock and returns what `function` throws.
template <auto function>
void* entry() {
  return guarded<function>(function);
}
template <class Lambda>
void* entry(Lambda lambda) {
  return guarded<Lambda{}>(+lambda);
}

// clang-format off
const std::map<std::string_view, void*> entries{
  {"cuInit", entry([](u32 flags) {
    require(flags == 0, invalid_value);
    require(state.conditions.init_result == 0, Status{state.conditions.init_result});
    state.initialized = true; })},
  {"cuGetErrorName", entry([](int, const char** name) { *name = "CUDA_ERROR_OF_STAND_IN"; })},
  {"cuDriverGetVersion", entry([](int* version) { *version = state.conditions.version; })},
  {"cuDeviceGetCount", entry([](int* count) { gpu_at(0); *count = gpus.size(); })},
  {"cuDeviceGet", entry([](int* device, int ordinal) { gpu_at(ordinal); *device = ordinal; })},
  {"cuDeviceGetName", entry([](char* name, int size, int) {
    std::snprintf(name, size, "a stand-in GPU"); })},
  {"cuDeviceGetAttribute", entry<get_attribute>()},
  {"cuDevicePrimaryCtxRetain", entry([](Context** context, int device) {
    gpu_at(device);
    require(state.conditions.memory_bytes != 0, out_of_memory);
    ++(*context = &state.contexts[device])->references; })},
  {"cuDevicePrimaryCtxRelease", entry([](int device) {
    require(state.contexts.at(device).references > 0, invalid_context);
    --state.contexts[device].references; })},
  {"cuCtxGetCurrent", entry([](Context** context) {
    *context = context_stack.empty() ? nullptr : context_stack.back(); })},
  {"cuCtxGetDevice", entry([](int* device) { *device = device_of(current()); })},
  {"cuCtxPushCurrent", entry([](Context* context) {
    require(context != nullptr && context->references > 0, invalid_context);
    context_stack.push_back(context); })},
  {"cuCtxPopCurrent", entry([](Context** context) {
    require(!context_stack.empty(), invalid_context);
    *context = context_stack.back();
    context_stack.pop_back(); })},
  {"cuMemAlloc", entry([](u64* address, std::size_t size) {
    unsafe_during_capture();
    *address = current().memory.allocate(size, state.conditions.memory_bytes); })},
  {"cuMemFree", entry<free_memory>()},
  {"cuMemHostAlloc", entry([](void** memory, std::size_t size, u32 flags) {
    unsafe_during_capture();
    require(flags == 2, not_supported);  // Only memory that kernels can address.
    *memory = current().memory.map_host(size); })},
  {"cuMemHostGetDevicePointer", entry([](u64* address, void* memory, u32 flags) {
    require(flags == 0, invalid_value);
    *address = current().memory.address_of_mapped(memory); })},
  {"cuMemcpyHtoDAsync", entry([](u64 to, const void* from, std::size_t size, Stream* stream) {
    copy(current().memory.find(to, size), from, size, stream); })},
  {"cuMemcpyDtoHAsync", entry([](void* to, u64 from, std::size_t size, Stream* stream) {
    copy(to, current().memory.find(from, size), size, stream); })},
  {"cuStreamCreate", entry([](Stream** stream, u32 flags) {
    require(flags == 1, not_supported);  // Only those that do not wait for the legacy stream.
    *stream = &current().streams.emplace_back(Stream{&current()}); })},
  {"cuStreamDestroy", entry([](Stream* stream) {
    drain(stream_at(stream));
    stream->context->streams.remove_if([=](const Stream& other) { return &other == stream; }); })},
  {"cuStreamSynchronize", entry<synchronize>()},
  {"cuStreamGetCtx", entry([](Stream* stream, Context** context) {
    *context = stream_at(stream).context; })},
  {"cuStreamIsCapturing", entry([](Stream* stream, int* status) {
    *status = stream_at(stream).capture ? 1 + int{stream->capture_broken} : 0; })},
  {"cuStreamBeginCapture", entry([](Stream* stream, cu::CaptureMode mode) {
    require(&stream_at(stream) == stream, capture_unsupported);
    require(mode == cu::CaptureMode::global, not_supported);
    stream->capture.emplace(); })},
  {"cuStreamEndCapture", entry<end_capture>()},
  {"cuThreadExchangeStreamCaptureMode", entry([](cu::CaptureMode* mode) {
    std::swap(*mode, capture_mode); })},
  {"cuGraphInstantiateWithFlags", entry([](Work** runnable, Work* graph, u64) {
    *runnable = new Work(*graph); })},
  {"cuGraphLaunch", entry([](Work* runnable, Stream* stream) {
    for (const auto& work : *runnable) enqueue(stream_at(stream), work); })},
  {"cuGraphDestroy", entry([](Work* graph) { delete graph; })},
  {"cuGraphExecDestroy", entry([](Work* runnable) { delete runnable; })},
  {"cuLibraryLoadData", entry<load_library>()},
  {"cuLibraryGetKernel", entry([](Library** kernel, Library* library, const char* name) {
    require(!library->module || library->module->entry() == name, not_found);
    *kernel = library; })},
  {"cuKernelGetFunction", entry([](Library** function, Library* kernel) {
    unsafe_during_capture();
    require_runnable(*kernel, current());
    *function = kernel; })},
  {"cuLaunchKernel", entry<launch>()},
};
// clang-format on

}  // namespace

cu::Result get_proc_address(const char* name, void** function, int version, u64 flags, int*) {
  const std::lock_guard lock(state.mutex);
  *function = nullptr;
  if (version > state.conditions.version) return cu::Result{static_cast<int>(invalid_value)};
  // These are the signatures of CUDA 12.0, with the legacy default stream.
  const bool offered = version == 12000 && flags == 1 && name != state.conditions.missing_function;
  if (offered && entries.contains(name)) *function = entries.at(name);
  return cu::Result::success;
}

const detail::CudaDriver& driver() {
  static const auto& shared = *new detail::CudaDriver(get_proc_address);
  return shared;
}

Client open(Ordinal gpu) {
  static auto& devices = *new std::array<std::shared_ptr<detail::Device>, gpus.size()>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!devices[gpu]) devices[gpu] = make_cuda_device(driver(), gpu, detail::CodeFormat::ptx);
  return Client(devices[gpu]);
}

Scenario::Scenario(const Conditions& conditions) {
  const std::lock_guard lock(state.mutex);
  state.conditions = conditions;
}

Scenario::~Scenario() {
  const std::lock_guard lock(state.mutex);
  state.conditions = {};
  state.fault = success;
}

Counts counts() {
  const std::lock_guard lock(state.mutex);
  Counts total = state.counts;
  for (const Context& context : state.contexts) {
    total.context_references += context.references;
    context.memory.add_to(total);
  }
  return total;
}

}  // namespace randjit::test::stand_in
