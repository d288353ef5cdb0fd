// What only the stand-in driver can show: failures, other GPUs, and the calls that were made.

#include "common.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/fill_list.hpp"
#include "stream.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaTypedefs.h>
#endif

namespace randjit {
namespace {

using detail::CodeFormat;
using detail::CudaDriver;
using detail::CudaTarget;
using test::some_key;
using namespace test::stand_in;

/// Sets RANDJIT_NVRTC while it lives.
class NvrtcSetting {
 public:
  explicit NvrtcSetting(const char* value) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  ~NvrtcSetting() { setenv(name, before_.c_str(), 1); }

 private:
  static constexpr const char* name = "RANDJIT_NVRTC";
  std::string before_;
};

void start_driver(const Conditions& conditions) {
  const Scenario scenario(conditions);
  const CudaDriver fresh(get_proc_address);
  make_cuda_device(fresh, sm_90)->allocate(1);
}

TEST(CudaStart, EachFailureOfTheDriverHasItsOwnError) {
  EXPECT_REJECTS(start_driver({.version = 11080}), "too old", "525");
  EXPECT_REJECTS(start_driver({.missing_function = "cuLibraryLoadData"}), "cuLibraryLoadData");
  EXPECT_REJECTS(start_driver({.init_result = 100}), "no GPU");
  EXPECT_REJECTS(start_driver({.init_result = 3}), "cannot start", "forked");
  EXPECT_REJECTS(make_cuda_device(driver(), 99), "cuda:99", "7 GPUs");
}

TEST(CudaStart, AMissingNvrtcIsNamed) {
  for (const char* wrong : {"/nonexistent/libnvrtc.so.13", "/"}) {
    const NvrtcSetting setting(wrong);
    EXPECT_REJECTS(start_driver({}), "RANDJIT_NVRTC", "libnvrtc.so");
  }
  const NvrtcSetting setting("libm.so.6");
  EXPECT_REJECTS(start_driver({}), "lacks nvrtcVersion");
}

TEST(CudaStart, DevicesAreNamedByOrdinal) {
  for (const char* name :
       {"cuda:", "cuda:x", "cuda:-1", "cuda:01", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_REJECTS(open_device(name), name, "cuda:N");
  }
  const DeviceStatus listed = list_devices().at(1);
  EXPECT_TRUE(listed.name.starts_with("cuda"));
  if (!listed.available) {
    EXPECT_REJECTS(open_device("cuda"), listed.description);
  }
}

TEST(CudaStart, TheTargetIsACubinWhereverOneWouldRun) {
  const std::array known{75, 80, 86, 90, 120};
  EXPECT_EQ(detail::choose_target(86, known), (CudaTarget{86, CodeFormat::cubin}));
  EXPECT_EQ(detail::choose_target(89, known), (CudaTarget{86, CodeFormat::cubin}));
  EXPECT_EQ(detail::choose_target(100, known), (CudaTarget{90, CodeFormat::ptx}));
  EXPECT_EQ(detail::choose_target(130, known), (CudaTarget{120, CodeFormat::ptx}));
  EXPECT_REJECTS(detail::choose_target(70, known), "sm_70", "sm_75", "NVRTC 12");
}

TEST(CudaStart, TegraSharesNoCubinsWithOtherGpus) {
  const std::array nvrtc_12_8{80, 86, 87, 89, 90, 100, 101, 120};
  EXPECT_EQ(detail::choose_target(103, nvrtc_12_8), (CudaTarget{100, CodeFormat::cubin}));
  EXPECT_EQ(detail::choose_target(101, nvrtc_12_8), (CudaTarget{101, CodeFormat::cubin}));
  EXPECT_EQ(detail::choose_target(110, nvrtc_12_8), (CudaTarget{100, CodeFormat::ptx}));
  EXPECT_EQ(detail::choose_target(87, std::array{80, 86}), (CudaTarget{86, CodeFormat::ptx}));
}

class StandIn : public test::NeedsNvrtc {
 protected:
  const Distribution uniform = family("uniform")();
  const TensorSpec spec = TensorSpec::dense(DType::f32, {10002});
};

TEST_F(StandIn, AnExhaustedOrAncientGpuSaysSo) {
  EXPECT_REJECTS(start_driver({.memory_bytes = 0}), "out of memory", "cuDevicePrimaryCtxRetain");
  EXPECT_REJECTS(make_cuda_device(driver(), ancient), "sm_35");
}

TEST_F(StandIn, AnNvrtcNewerThanTheDriverIsRefused) {
  if (detail::Nvrtc::find(12).version() < 13000) GTEST_SKIP() << "NVRTC 12 suits every driver";
  EXPECT_REJECTS(start_driver({.version = 12040}), "NVRTC 13", "CUDA 12.4");
}

TEST_F(StandIn, EachGpuGetsCodeThatItCanLoad) {
  for (const Ordinal gpu : {sm_75, sm_80, sm_90, sm_120, future}) {
    const Counts before = counts();
    const Client client(make_cuda_device(driver(), gpu));
    for (const DType dtype : {DType::f16, DType::bf16}) {
      prepare(client, uniform, TensorSpec::dense(dtype, {64}));
    }
    const bool known = std::ranges::count(detail::Nvrtc::find().archs(), gpus[gpu].arch) != 0;
    EXPECT_EQ(counts().cubin_loads - before.cubin_loads, known ? 2 : 0) << gpus[gpu].arch;
    EXPECT_EQ(counts().ptx_loads - before.ptx_loads, known ? 0 : 2) << gpus[gpu].arch;
  }
}

TEST_F(StandIn, AGpuJustAboveATegraLoadsItsKernels) {
  const Scenario scenario({.arch = 111});
  const Client client(make_cuda_device(driver(), sm_90));
  prepare(client, uniform, spec);

  const Scenario ada({.arch = 89});
  const std::string cubin =
      detail::compile_to_cubin(R"(extern "C" __global__ void k() {})", "sm_87");
  const test::Stream stream(driver(), sm_90);
  void* code = nullptr;
  driver().ctx_push_current(stream.context());
  driver().library_load_data(&code, cubin.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  EXPECT_REJECTS(driver().kernel_get_function(&code, code), "209");
  driver().ctx_pop_current(&code);
}

TEST_F(StandIn, AnOldDriverSaysToLoadBeforeACapture) {
  const test::Stream stream(driver(), sm_90);
  const Client client =
      Client(make_cuda_device(driver(), sm_90, CodeFormat::ptx)).on(stream.handle());
  const Handle memory = client.empty(4);
  const auto draw = [&] { fill(client, some_key, uniform, {memory, DType::f32, {1}}); };
  const Scenario scenario({.version = 12020});
  EXPECT_REJECTS(stream.capture([&] { EXPECT_REJECTS(draw(), "12.3", "before the capture"); }),
                 "901");
  void* popped = nullptr;
  driver().ctx_pop_current(&popped);
  draw();
  stream.replay(stream.capture(draw));
  client.sync();
}

TEST_F(StandIn, APreparedFillIsOneLaunchOfSixteenByteStores) {
  const test::Stream stream(driver(), sm_90);
  const Client client = open(sm_90).on(stream.handle());
  const Handle out = client.empty(4 * spec.shape[0]);
  const Plan plan = prepare(client, uniform, spec);
  const Counts before = counts();
  plan.run(some_key, TensorRef(out, spec.dtype, spec.shape));
  EXPECT_EQ(counts().launches, before.launches + 1);
  EXPECT_EQ(counts().waits, before.waits);
  EXPECT_EQ(counts().allocations, before.allocations);
  EXPECT_EQ(counts().ptx_loads, before.ptx_loads);

  open(sm_90).sync();
  EXPECT_EQ(counts().accesses, before.accesses) << "the work was on the legacy stream";
  client.sync();
  EXPECT_EQ(counts().accesses_of_16_bytes - before.accesses_of_16_bytes, 2500);
  EXPECT_EQ(counts().accesses - before.accesses, 2502);
}

TEST_F(StandIn, HundredsOfTensorsTakeAFewLaunchesAndNoWait) {
  const Client client = open(sm_90);
  const Handle memory = client.empty(std::size_t{300} * 400 * sizeof(f32));
  const Handle scratch = client.empty(1 << 16);
  std::vector<TensorRef> outs;
  std::vector<ListItem> items;
  outs.reserve(300);
  items.reserve(300);
  for (i64 n = 0; n < 300; ++n)
    items.push_back(
        {&uniform, {&outs.emplace_back(memory, DType::f32, Dims{n + 1}, Dims{1}, 400 * n), 1}});
  const Counts before = counts();
  fill_list(client, some_key, items,
            {.scratch = [&](std::size_t /*bytes*/) { return scratch.data(); }});
  EXPECT_EQ(counts().launches, before.launches + 4);
  EXPECT_EQ(counts().waits, before.waits);
  EXPECT_EQ(counts().bytes_copied, before.bytes_copied);
  EXPECT_EQ(counts().allocations, before.allocations);
  client.sync();
}

TEST_F(StandIn, AnotherGpusContextStaysCurrentAndItsStreamIsRefused) {
  const test::Stream other(driver(), sm_80);
  const Client client = open(sm_90);
  driver().ctx_push_current(other.context());
  EXPECT_EQ(test::sample_bits(client, some_key, uniform, DType::f32, {9}),
            test::sample_bits(test::host(), some_key, uniform, DType::f32, {9}));
  const Handle out = client.empty(4);
  EXPECT_REJECTS(fill(client.on(other.handle()), some_key, uniform, {out, DType::f32, {1}}),
                 "stream belongs to cuda:2", "cuda:0");
  void* current = nullptr;
  driver().ctx_pop_current(&current);
  EXPECT_EQ(current, other.context());
}

TEST_F(StandIn, NothingLeaksAndMemoryMayOutliveItsDevice) {
  const Counts before = counts();
  Handle out;
  {
    const Client client(make_cuda_device(driver(), sm_90, CodeFormat::ptx));
    EXPECT_EQ(counts().context_references, before.context_references);
    out = client.empty(4);
    fill(client, some_key, uniform, {out, DType::f32, {1}});
  }
  EXPECT_EQ(counts().context_references, before.context_references + 1);
  out = {};
  EXPECT_EQ(counts().context_references, before.context_references);
  EXPECT_EQ(counts().live_allocations, before.live_allocations);
}

TEST_F(StandIn, MemoryIsFreedOnlyAfterItsLaunchesAndGraphs) {
  const test::Stream stream(driver(), sm_90);
  const Client side = open(sm_90).on(stream.handle());
  const auto fill_and_drop = [&](const Client& client) {
    const Handle memory = client.empty(4);
    fill(client, some_key, uniform, {memory, DType::f32, {1}});
  };
  const i64 live = counts().live_allocations;
  for (const Client& client : {open(sm_90), side}) {
    fill_and_drop(client);
    client.sync();
    EXPECT_EQ(counts().live_allocations, live);
  }

  auto graph = stream.capture([&] { fill_and_drop(side); });
  stream.replay(graph);
  graph.reset();
  side.empty(1);
  EXPECT_EQ(counts().live_allocations, live + 1) << "a replay is still queued";
  side.sync();
  side.empty(1);
  EXPECT_EQ(counts().live_allocations, live);
}

TEST_F(StandIn, FreeingSparesTheCaptureOfABlockingStream) {
  const test::Stream stream(driver(), sm_90, true);
  const i64 live = counts().live_allocations;
  stream.capture([&] { open(sm_90).empty(1); });
  open(sm_90).empty(1);
  EXPECT_EQ(counts().live_allocations, live);
}

TEST_F(StandIn, VectorsCostNoMoreCopiesAndWaitsThanTheDocsSay) {
  const test::Stream stream(driver(), sm_90);
  const Client client = open(sm_90).on(stream.handle());
  const std::vector<f32> numbers{1, 2, 3, 4, 5, 6};
  const Handle memory = client.create_from(numbers);
  const TensorRef on_gpu(memory, DType::f32, {2, 3});
  const TensorRef on_host = TensorRef::of(numbers, {2, 3});
  const Handle out = client.empty(4 * 6);
  const auto expect_cost = [&](const char* name, const NamedParam& param, i64 waits, i64 bytes) {
    const Distribution distribution = family(name).bind({}, std::array{param});
    const Dims shape = distribution.family().spans_last_axis() ? Dims{2, 3} : Dims{3, 2};
    const Counts before = counts();
    fill(client, some_key, distribution, {out, DType::f32, shape});
    const Counts after = counts();
    EXPECT_EQ(after.waits - before.waits, waits) << param.name;
    EXPECT_EQ(after.bytes_copied - before.bytes_copied, bytes) << param.name;
    EXPECT_EQ(after.allocations - before.allocations,
              after.allocations_in_order - before.allocations_in_order);
    const Distribution expected =
        family(name).bind({}, std::array{NamedParam{param.name, on_host}});
    EXPECT_EQ(test::read_bits(client, out, DType::f32),
              test::sample_bits(test::host(), some_key, expected, DType::f32, shape));
    EXPECT_EQ(counts().live_allocations, before.live_allocations);
  };
  expect_cost("categorical", {"logits", on_gpu}, 0, 0);
  expect_cost("categorical", {"weights", on_gpu}, 0, 0);
  expect_cost("categorical", {"logits", on_host}, 1, 6 * 8);
  expect_cost("categorical", {"weights", on_host}, 1, 2 * 4 * 8);
  expect_cost("dirichlet", {"alpha", on_gpu}, 2, (6 * 4) + (2 * 5 * 4));
}

TEST_F(StandIn, AGpuWithoutMemoryPoolsStillTakesVectors) {
  const Scenario scenario({.has_memory_pools = false});
  const Client client(make_cuda_device(driver(), sm_90, CodeFormat::ptx));
  const std::array weights{1.0, 2.0};
  const Distribution categorical = family("categorical")(TensorRef::of(weights));
  EXPECT_EQ(test::sample_bits(client, some_key, categorical, DType::f32, {9}),
            test::sample_bits(test::host(), some_key, categorical, DType::f32, {9}));
}

TEST_F(StandIn, AFaultIsReportedByEveryLaterCall) {
  const Scenario scenario;
  const Client client = open(sm_90);
  const Handle out = client.empty(4);
  const Kernel stray{"stray", [](Unit, Out<u32> to) { to.store(1, 0); }};
  stray.launch_unchecked(client, {}, {}, TensorRef(out, DType::u32, {1}));
  EXPECT_REJECTS(client.sync(), "cuStreamSynchronize", "700", "earlier kernel");
  EXPECT_REJECTS(client.empty(4), "700");
  EXPECT_REJECTS(stray.launch(client, {}, {}, TensorRef(out, DType::u32, {1})), "700");
}

TEST_F(StandIn, EnforcesTheRulesThatOtherTestsRelyOn) {
  const Scenario scenario;
  const test::Stream stream(driver(), sm_90);
  const Client client = open(sm_90);
  void* memory = nullptr;
  EXPECT_REJECTS(driver().mem_alloc(&memory, 4), "201");
  EXPECT_REJECTS(stream.capture([&] { EXPECT_REJECTS(driver().mem_alloc(&memory, 4), "900"); }),
                 "901");
  driver().ctx_pop_current(&memory);

  const Kernel idle{"idle", [](Unit) {}};
  const auto kernel =
      client.device().kernel(detail::KernelId("idle"), [&] { return idle.trace({}, {}); });
  for (const CubeCount count : {CubeCount{0, 1, 1}, CubeCount{1, 65536, 1}}) {
    EXPECT_REJECTS(kernel->launch({{}, count, {}}), "cuLaunchKernel", "(1)");
  }

  driver().ctx_push_current(stream.context());
  driver().mem_alloc(&memory, 4);
  const auto freed = Handle::borrow(memory, 4, Place::cuda(sm_90));
  fill(client, some_key, uniform, {freed, DType::f32, {1}});
  driver().mem_free(memory);
  EXPECT_REJECTS(client.sync(), "700");
  driver().ctx_pop_current(&memory);
}

#if __has_include(<cuda.h>)
/// As many parameters, each as wide. All are scalars, whose alignment is their size.
template <class... Ours, class... Theirs>
bool matches(const CudaDriver::Function<Ours...>& /*ours*/, CUresult (* /*theirs*/)(Theirs...)) {
  return ((alignof(Ours) == alignof(Theirs)) && ...);
}
#define EXPECT_MATCHES(ours, theirs) \
  EXPECT_TRUE(matches(driver().ours, static_cast<decltype(&(theirs))>(nullptr)))
#define EXPECT_VALUE(ours, theirs) EXPECT_EQ(static_cast<int>(detail::cu::ours), theirs)

TEST(CudaHeader, AgreesWithTheBackendsDeclarations) {
  EXPECT_MATCHES(device_get, cuDeviceGet);
  EXPECT_MATCHES(device_get_name, cuDeviceGetName);
  EXPECT_MATCHES(device_get_attribute, cuDeviceGetAttribute);
  EXPECT_MATCHES(primary_ctx_retain, cuDevicePrimaryCtxRetain);
  EXPECT_MATCHES(primary_ctx_release, cuDevicePrimaryCtxRelease);
  EXPECT_MATCHES(ctx_get_current, cuCtxGetCurrent);
  EXPECT_MATCHES(ctx_get_device, cuCtxGetDevice);
  EXPECT_MATCHES(ctx_push_current, cuCtxPushCurrent);
  EXPECT_MATCHES(ctx_pop_current, cuCtxPopCurrent);
  EXPECT_MATCHES(mem_alloc, cuMemAlloc);
  EXPECT_MATCHES(mem_free, cuMemFree);
  EXPECT_MATCHES(mem_alloc_async, cuMemAllocAsync);
  EXPECT_MATCHES(mem_free_async, cuMemFreeAsync);
  EXPECT_MATCHES(mem_host_alloc, cuMemHostAlloc);
  EXPECT_MATCHES(mem_host_get_device_pointer, cuMemHostGetDevicePointer);
  EXPECT_EQ(detail::cu::host_alloc_device_map, u32{CU_MEMHOSTALLOC_DEVICEMAP});
  EXPECT_MATCHES(copy_to_device, cuMemcpyHtoDAsync);
  EXPECT_MATCHES(copy_to_host, cuMemcpyDtoHAsync);
  EXPECT_MATCHES(stream_synchronize, cuStreamSynchronize);
  EXPECT_MATCHES(stream_get_ctx, cuStreamGetCtx);
  EXPECT_MATCHES(stream_is_capturing, cuStreamIsCapturing);
  EXPECT_MATCHES(stream_get_id, cuStreamGetId);
  // cuda.h declares a later version of this one.
  EXPECT_TRUE(matches(driver().stream_get_capture_info, PFN_cuStreamGetCaptureInfo_v11030{}));
  EXPECT_MATCHES(event_create, cuEventCreate);
  EXPECT_MATCHES(event_record, cuEventRecord);
  EXPECT_MATCHES(event_synchronize, cuEventSynchronize);
  EXPECT_MATCHES(event_destroy, cuEventDestroy);
  EXPECT_MATCHES(user_object_create, cuUserObjectCreate);
  EXPECT_MATCHES(graph_retain_user_object, cuGraphRetainUserObject);
  EXPECT_MATCHES(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  EXPECT_MATCHES(library_load_data, cuLibraryLoadData);
  EXPECT_MATCHES(library_get_kernel, cuLibraryGetKernel);
  EXPECT_MATCHES(kernel_get_function, cuKernelGetFunction);
  EXPECT_MATCHES(launch_kernel, cuLaunchKernel);

  EXPECT_VALUE(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_VALUE(Result::not_initialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_VALUE(Result::no_device, CUDA_ERROR_NO_DEVICE);
  EXPECT_VALUE(Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_VALUE(Result::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
  EXPECT_VALUE(Result::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_VALUE(Result::capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_VALUE(Result::capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_VALUE(event_disable_timing, CU_EVENT_DISABLE_TIMING);
  EXPECT_VALUE(user_object_no_destructor_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  EXPECT_VALUE(graph_user_object_move, CU_GRAPH_USER_OBJECT_MOVE);
  EXPECT_VALUE(Attribute::memory_pools_supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  EXPECT_VALUE(CaptureMode::global, CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_VALUE(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_VALUE(legacy_stream_flag, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  EXPECT_VALUE(Attribute::max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_VALUE(Attribute::max_block_dim_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  EXPECT_VALUE(Attribute::max_block_dim_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  EXPECT_VALUE(Attribute::max_block_dim_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  EXPECT_VALUE(Attribute::max_grid_dim_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  EXPECT_VALUE(Attribute::max_grid_dim_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  EXPECT_VALUE(Attribute::max_grid_dim_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  EXPECT_VALUE(Attribute::warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  EXPECT_VALUE(Attribute::multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_VALUE(Attribute::max_threads_per_multiprocessor,
               CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  EXPECT_VALUE(Attribute::compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_VALUE(Attribute::compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}
#else
TEST(CudaHeader, AgreesWithTheBackendsDeclarations) { GTEST_SKIP() << "cuda.h is not installed"; }
#endif

}  // namespace
}  // namespace randjit
