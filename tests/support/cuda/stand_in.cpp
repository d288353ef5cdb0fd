#include "support/cuda/stand_in.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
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
  /// It and the legacy stream wait for each other, which matters here only during a capture.
  bool blocking = false;
  u64 id = detail::unique_id();
  u64 capture_id = 0;
  Work pending{};
  std::optional<Work> capture{};
  bool capture_broken = false;
};

struct Event {
  Stream* stream = nullptr;
  /// It lives in the stream's work until that has run.
  std::weak_ptr<void> pending{};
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
  pid_t initialized_by = 0;
  std::set<u64> graph_allocations;
  Status fault = success;
  std::array<Context, gpus.size()> contexts;
  std::list<Library> libraries;
};

// Never destroyed: static objects of tests may free device memory at exit.
State& state = *new State;
thread_local std::vector<Context*> context_stack;
thread_local cu::CaptureMode capture_mode = cu::CaptureMode::global;

/// A child that is forked after this can never use the driver.
void initialize(u32 flags) {
  require(flags == 0, invalid_value);
  require(state.conditions.init_result == 0, Status{state.conditions.init_result});
  require(state.initialized_by == 0 || state.initialized_by == getpid(), not_initialized);
  state.initialized_by = getpid();
}

Gpu gpu_at(int device) {
  require(state.initialized_by == getpid(), not_initialized);
  require(device >= 0 && device < std::ssize(gpus), invalid_device);
  Gpu gpu = gpus[device];
  if (device == 0) gpu.arch = state.conditions.arch;
  return gpu;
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

void breaks_every_capture() {
  bool any = false;
  for (Context& context : state.contexts) {
    for (Stream& stream : context.streams) {
      if (stream.capture) any = stream.capture_broken = true;
    }
  }
  require(!any, capture_unsupported);
}

/// An unsafe call breaks every capture in progress, on any thread, unless this one is relaxed.
void unsafe_during_capture() {
  if (capture_mode != cu::CaptureMode::relaxed) breaks_every_capture();
}

void loads_code() {
  if (state.conditions.version < 12030) breaks_every_capture();
  unsafe_during_capture();
}

/// The legacy stream cannot be used while one that waits for it is capturing.
void require_no_implicit_capture(const Stream& stream, bool breaks_it) {
  if (&stream != &stream.context->legacy) return;
  for (Stream& other : stream.context->streams) {
    if (!other.blocking || !other.capture) continue;
    other.capture_broken = other.capture_broken || breaks_it;
    throw Status{capture_implicit};
  }
}

void capture_info(Stream* handle, int* status, u64* id, Work** graph, void*, void*) {
  Stream& stream = stream_at(handle);
  require_no_implicit_capture(stream, false);
  *status = stream.capture ? 1 + int{stream.capture_broken} : 0;
  if (*status != 1) return;
  if (id != nullptr) *id = stream.capture_id;
  if (graph != nullptr) *graph = &*stream.capture;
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
  require_no_implicit_capture(stream, true);
  if (stream.capture) stream.capture_broken = true;
  require(!stream.capture, capture_unsupported);
  unsafe_during_capture();
  drain(stream);
}

/// The host's bytes are touched only when the copy runs, as with pinned memory.
void copy(void* to, const void* from, std::size_t size, Stream* handle) {
  require(to != nullptr && from != nullptr, invalid_value);
  state.counts.bytes_copied += static_cast<i64>(size);
  enqueue(stream_at(handle), [=] { std::memcpy(to, from, size); });
}

/// The real one may wait, so it counts as a wait. It need not, so work that is pending faults.
void free_memory(u64 address) {
  Context& context = current();
  unsafe_during_capture();
  ++state.counts.waits;
  context.memory.free(address);
}

void allocate_in_order(u64* address, std::size_t size, Stream* handle) {
  require(state.conditions.has_memory_pools, not_supported);
  Stream& stream = stream_at(handle);
  if (!stream.capture) unsafe_during_capture();
  *address = stream.context->memory.allocate(size, state.conditions.memory_bytes);
  if (stream.capture) state.graph_allocations.insert(*address);
  ++state.counts.allocations_in_order;
}

void free_in_order(u64 address, Stream* handle) {
  Stream& stream = stream_at(handle);
  DeviceMemory& memory = stream.context->memory;
  if (!stream.capture) {
    unsafe_during_capture();
    return enqueue(stream, [address, &memory] { memory.free(address); });
  }
  require(state.graph_allocations.erase(address) == 1, invalid_value);
  // Every replay uses the same address.
  const std::shared_ptr<void> owned(nullptr, [address, &memory](void*) { memory.free(address); });
  enqueue(stream, [owned] {});
}

void record_event(Event* event, Stream* handle) {
  Stream& stream = stream_at(handle);
  require(!stream.capture, not_supported);  // A captured event cannot be waited for.
  const auto marker = std::make_shared<char>();
  *event = {&stream, marker};
  enqueue(stream, [marker] {});
}

void wait_for_event(Event* event) {
  require(state.fault == success, state.fault);
  unsafe_during_capture();
  ++state.counts.waits;
  if (!event->pending.expired()) drain(*event->stream);
}

using UserObject = std::shared_ptr<void>;

void create_user_object(UserObject** object, void* data, void (*destroy)(void*), u32 references,
                        u32 flags) {
  require(references == 1 && flags == 1, not_supported);
  *object = new UserObject(data, destroy);
}

/// The graph's copies and launches copy its work, and so hold the object too.
void move_to_graph(Work* graph, UserObject* object, u32 references, u32 flags) {
  require(references == 1 && flags == 1, not_supported);
  graph->emplace_back([held = *object] {});
  delete object;
}

void get_attribute(int* value, int attribute, int device) {
  const Gpu gpu = gpu_at(device);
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
                                  {76, gpu.arch % 10},
                                  {115, int{state.conditions.has_memory_pools}}};
  require(values.contains(attribute), invalid_value);
  *value = values.at(attribute);
}

void load_library(Library** library, const char* image, void*, void*, u32, void*, void*, u32) {
  loads_code();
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
  const int arch = gpu_at(device_of(context)).arch;
  const std::set tegra{53, 62, 72, 87, 101, 110};
  const bool same_family =
      library.arch / 10 == arch / 10 && !tegra.contains(library.arch) && !tegra.contains(arch);
  require(library.arch == arch || (library.arch < arch && (library.module || same_family)),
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
  {"cuInit", entry<initialize>()},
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
  {"cuMemAllocAsync", entry<allocate_in_order>()},
  {"cuMemFreeAsync", entry<free_in_order>()},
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
    require(flags <= 1, invalid_value);
    *stream = &current().streams.emplace_back(Stream{&current(), flags == 0}); })},
  {"cuStreamDestroy", entry([](Stream* stream) {
    drain(stream_at(stream));
    stream->context->streams.remove_if([=](const Stream& other) { return &other == stream; }); })},
  {"cuStreamSynchronize", entry<synchronize>()},
  {"cuStreamGetCtx", entry([](Stream* stream, Context** context) {
    *context = stream_at(stream).context; })},
  {"cuStreamIsCapturing", entry([](Stream* stream, int* status) {
    capture_info(stream, status, nullptr, nullptr, nullptr, nullptr); })},
  {"cuStreamGetCaptureInfo", entry<capture_info>()},
  {"cuStreamGetId", entry([](Stream* stream, u64* id) { *id = stream_at(stream).id; })},
  {"cuEventCreate", entry([](Event** event, u32) { current(); *event = new Event; })},
  {"cuEventRecord", entry<record_event>()},
  {"cuEventSynchronize", entry<wait_for_event>()},
  {"cuEventDestroy", entry([](Event* event) { delete event; })},
  {"cuUserObjectCreate", entry<create_user_object>()},
  {"cuGraphRetainUserObject", entry<move_to_graph>()},
  {"cuStreamBeginCapture", entry([](Stream* stream, cu::CaptureMode mode) {
    require(&stream_at(stream) == stream, capture_unsupported);
    require(mode == cu::CaptureMode::global, not_supported);
    stream->capture_id = detail::unique_id();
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
    loads_code();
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

/// For tests in Python.
extern "C" void stand_in_counts(Counts* totals) { *totals = counts(); }

}  // namespace randjit::test::stand_in
