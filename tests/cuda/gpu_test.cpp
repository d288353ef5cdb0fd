// Life inside a framework. Each test runs on the stand-in driver and on a real GPU.

#include <thread>

#include "common.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/device_generator.hpp"
#include "randjit/distributions/random.hpp"
#include "stream.hpp"
#include "support/child.hpp"

namespace randjit {
namespace {

using test::host;
using test::sample_bits;
using test::some_key;
using test::Stream;
namespace stand_in = test::stand_in;

constexpr i64 count = 1001;

class Gpu : public test::DeviceTest {
 protected:
  static bool is_real() { return GetParam() == "cuda"; }
  static const detail::CudaDriver& driver() {
    return is_real() ? detail::CudaDriver::system() : stand_in::driver();
  }
  static void* current_context() {
    void* context = nullptr;
    driver().ctx_get_current(&context);
    return context;
  }

  static std::vector<u64> expected(const Key& key) {
    return sample_bits(host(), key, family("normal")(), DType::f32, {count});
  }
  static TensorRef floats(const Handle& memory) { return {memory, DType::f32, {count}}; }
  static std::vector<u64> bits_of(const Client& client, const Handle& memory) {
    return test::read_bits(client, memory, DType::f32);
  }
};
INSTANTIATE_TEST_SUITE_P(Devices, Gpu, testing::Values("ptx", "cuda"), test::name_from);

TEST_P(Gpu, FillsTheCallersMemoryOnTheCallersStream) {
  const Stream stream(driver(), 0);
  const Handle owned = client().empty(4 * count);
  const Handle borrowed = Handle::borrow(owned.data(), owned.size(), Place::cuda(0));
  const Client side = client().on(stream.handle());
  fill(side, some_key, family("normal")(), floats(borrowed));
  EXPECT_EQ(bits_of(side, owned), expected(some_key));
}

TEST_P(Gpu, WorksOnAnyThreadAndLeavesItsContextAsItWas) {
  const Stream stream(driver(), 0);
  const auto want = expected(some_key);
  std::vector<std::jthread> threads;
  for (void* context : {stream.context(), static_cast<void*>(nullptr)}) {
    threads.emplace_back([&, context] {
      if (context != nullptr) driver().ctx_push_current(context);
      EXPECT_EQ(sample_bits(client(), some_key, family("normal")(), DType::f32, {count}), want);
      EXPECT_EQ(current_context(), context);
    });
  }
}

TEST_P(Gpu, ReplayedGraphsGiveTheNumbersOfEagerCalls) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  // The count carries into the key's upper word.
  Generator eager(Key{7, 0xFFFFFFFC}, 1);
  DeviceGenerator generator(side, eager);
  const std::array outputs{side.empty(4 * count), side.empty(4 * count)};
  // The fill's kernel is compiled and loaded during the capture.
  const auto graph = stream.capture([&] {
    for (const Handle& out : outputs) fill(side, generator, family("normal")(), floats(out));
  });
  EXPECT_EQ(generator.read(side), eager);
  for (int replay = 0; replay < 4; ++replay) {
    if (replay == 3) generator.write(side, eager = Generator(some_key, 9));
    stream.replay(graph);
    for (const Handle& out : outputs) EXPECT_EQ(bits_of(side, out), expected(eager.next_key()));
    EXPECT_EQ(generator.read(side), eager);
  }
}

TEST_P(Gpu, ACaptureSurvivesAllocationAndRefusedWaits) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  const Handle out = side.empty(4 * count);
  const Plan plan = prepare(client(), family("normal")(), floats(out).spec());
  const auto graph = stream.capture([&] {
    side.empty(64);
    EXPECT_REJECTS(side.sync(), "wait", "capturing");
    EXPECT_REJECTS(side.read<u8>(out), "read", "capturing");
    EXPECT_REJECTS(side.create_from(std::array{1}), "write", "capturing");
    plan.on(stream.handle()).run(some_key, floats(out));
  });
  stream.replay(graph);
  EXPECT_EQ(bits_of(side, out), expected(some_key));
}

TEST_P(Gpu, AnInvalidElementFailsTheNextCallAndNothingWaitsForIt) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  const Handle std = side.create_from(std::vector<f32>(count, 1));
  const Handle out = side.empty(4 * count);
  const Distribution normal = family("normal")(0, floats(std));
  const auto graph = stream.capture([&] { fill(side, some_key, normal, floats(out)); });
  side.write(std.slice(4 * 700, 4), std::as_bytes(std::span<const f32>(std::array{-1.0F})));
  for (int replay = 0; replay < 2; ++replay) {
    stream.replay(graph);
    EXPECT_REJECTS(side.sync(), "std is -1", "element 700", "cuda:0");
  }
  EXPECT_EQ(bits_of(side, out)[700], 0x7FC00000U);

  const i64 waits = stand_in::counts().waits;
  fill(side, some_key, normal, floats(out));
  EXPECT_EQ(stand_in::counts().waits, waits);
  // As a framework would wait.
  driver().stream_synchronize(stream.handle());
  EXPECT_REJECTS(fill(side, some_key, family("normal")(), floats(out)), "element 700");
  fill(side, some_key, family("normal")(), floats(out));
  EXPECT_EQ(bits_of(side, out), expected(some_key));
}

TEST_P(Gpu, AGeneratorOnTheHostIsRefusedDuringACapture) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  const Handle out = side.empty(4 * count);
  const Plan plan = prepare(side, family("normal")(), floats(out).spec());
  Generator generator(some_key);
  stream.capture([&] {
    EXPECT_REJECTS(fill(side, generator, family("normal")(), floats(out)), "DeviceGenerator");
    EXPECT_REJECTS(plan.run(generator, floats(out)), "DeviceGenerator");
    EXPECT_REJECTS(random_normal(side, 0, 1, floats(out)), "DeviceGenerator");
    plan.run(some_key, floats(out));
  });
  EXPECT_EQ(generator.calls(), 0U);
}

TEST_P(Gpu, APlanNoticesThatItsVectorHasChanged) {
  const Handle weights = client().create_from(std::array{1.0, 2.0});
  const Handle out = client().empty(4 * count);
  const Plan plan = prepare(client(), family("categorical")(TensorRef(weights, DType::f64, {2})),
                            floats(out).spec());
  plan.run(some_key, floats(out));
  client().write(weights, std::as_bytes(std::span<const f64>(std::array{5.0})));
  EXPECT_REJECTS((plan.run(some_key, floats(out)), client().sync()), "has changed",
                 "prepare the plan again");
}

TEST_P(Gpu, AGraphOutlivesItsPlanAndGenerator) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  const std::array weights{1.0, 2.0, 4.0};
  const Distribution categorical = family("categorical")(TensorRef::of(weights));
  const std::array outputs{side.empty(4 * count), side.empty(4 * count)};
  std::shared_ptr<void> graph;
  {
    const Plan plan = prepare(side, categorical, floats(outputs[0]).spec());
    DeviceGenerator generator(side, Generator(some_key));
    graph = stream.capture([&] {
      plan.run(some_key, floats(outputs[0]));
      fill(side, generator, family("normal")(), floats(outputs[1]));
    });
  }
  stream.replay(graph);
  EXPECT_EQ(bits_of(side, outputs[0]),
            sample_bits(host(), some_key, categorical, DType::f32, {count}));
  EXPECT_EQ(bits_of(side, outputs[1]), expected(some_key));
}

TEST_P(Gpu, AGraphReadsTheLogitsOfEachReplay) {
  const Stream stream(driver(), 0);
  const Client side = client().on(stream.handle());
  constexpr f32 inf = std::numeric_limits<f32>::infinity();
  const auto from = [](const TensorRef& logits) {
    return family("categorical").bind({}, std::array{NamedParam{"logits", logits}});
  };
  const Handle logits = side.empty(4 * 5);
  const Handle out = side.empty(4 * count);
  const auto graph =
      stream.capture([&] { fill(side, some_key, from({logits, DType::f32, {5}}), floats(out)); });
  const auto replay_with = [&](const std::vector<f32>& numbers) {
    side.write(logits, std::as_bytes(std::span(numbers)));
    stream.replay(graph);
    return bits_of(side, out);
  };
  EXPECT_REJECTS(replay_with({0, 1, 2, inf, 4}), "logits[3] is inf", "element 3");
  EXPECT_REJECTS(replay_with(std::vector(5, -inf)), "logits gives no class a chance");
  EXPECT_EQ(bits_of(side, out), std::vector<u64>(count));
  for (const auto& numbers : {std::vector<f32>{0, 1, -inf, 2, 0.5}, std::vector<f32>(5, 7)}) {
    EXPECT_EQ(replay_with(numbers),
              sample_bits(host(), some_key, from(TensorRef::of(numbers)), DType::f32, {count}));
  }

  const std::vector<f32> on_host{0, 1, -inf, -inf};
  EXPECT_REJECTS(fill(side, some_key, from(TensorRef::of(on_host, {2, 2})), {out, DType::f32, {2}}),
                 "logits[1] gives no class a chance");
}

TEST_P(Gpu, RefusesWhatWouldFaultAndGoesOnWorking) {
  const Handle memory = client().empty((4 * count) + 2);
  std::vector<f32> on_host(count);
  const Distribution normal = family("normal")();
  EXPECT_REJECTS(fill(client(), some_key, normal, floats(memory.slice(2, 4 * count))),
                 "multiple of 4");
  EXPECT_REJECTS(fill(client(), some_key, normal, TensorRef::of(on_host)), "host", "cuda:0");
  EXPECT_REJECTS(client().empty(u64{1} << 50), "1125899906842624 bytes", "out of memory");
  fill(client(), some_key, normal, TensorRef(memory, DType::f32, {0}));
  EXPECT_EQ(sample_bits(client(), some_key, normal, DType::f32, {count}), expected(some_key));
}

TEST_P(Gpu, AForkedChildGetsAnErrorAndKeepsTheCpu) {
  Handle out = client().empty(4 * count);
  const Plan plan = prepare(client(), family("normal")(), floats(out).spec());
  const auto want = expected(some_key);
  EXPECT_TRUE(test::child_passed(test::start_child([&] {
    const bool refused = test::fails_with([&] { plan.run(some_key, floats(out)); }, {"forked"}) &&
                         test::fails_with([&] { client().empty(1); }, {"forked"});
    out = {};
    return refused && expected(some_key) == want;
  })));
  plan.run(some_key, floats(out));
  EXPECT_EQ(bits_of(client(), out), want);
}

TEST_P(Gpu, FillsMoreThanFourBillionElements) {
  const Client gpu = is_real() ? client() : stand_in::open(stand_in::sampling);
  constexpr i64 page = 4096;
  constexpr i64 first = i64{1} << 32;
  constexpr i64 pages = 4096;
  constexpr i64 size = first + (pages * page);
  const Distribution bits = family("bits")();
  const Handle memory = gpu.empty(size);
  const Handle end = memory.slice(first, pages * page);
  const std::vector<u8> blank(pages * page);
  gpu.write(end, std::as_bytes(std::span(blank)));
  fill(gpu, some_key, bits, TensorRef(memory, DType::u8, {size}));

  const std::vector<u8> got = gpu.read<u8>(end);
  i64 written = 0;
  for (i64 at = 0; at < pages * page; at += page) {
    if (std::equal(&got[at], &got[at] + page, blank.begin())) continue;
    if (++written > 8 && at % (63 * page) != 0) continue;
    const auto want = sample_bits(host(), some_key, bits, DType::u8, {page},
                                  {.window = Window{{size}, {first + at}}});
    ASSERT_TRUE(std::equal(want.begin(), want.end(), &got[at])) << "from 2^32 + " << at;
  }
  // That stand-in runs only the first and last cubes.
  EXPECT_GE(written, is_real() ? pages : 1);
}

TEST_P(Gpu, StridesMayReachBeyondFourGibibytes) {
  constexpr i64 stride = (i64{1} << 32) + 3;
  const Handle memory = client().empty(stride + 1);
  const Distribution bits = family("bits")();
  fill(client(), some_key, bits, TensorRef(memory, DType::u8, {2}, {-stride}, stride));
  const auto want = sample_bits(host(), some_key, bits, DType::u8, {2});
  EXPECT_EQ(client().read<u8>(memory.slice(stride, 1))[0], want[0]);
  EXPECT_EQ(client().read<u8>(memory.slice(0, 1))[0], want[1]);
}

class DeviceGenerators : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(DeviceGenerators);

TEST_P(DeviceGenerators, FollowTheHostsAndStayPutOnAnError) {
  Generator eager(Key{3, ~u64{0} - 1});
  DeviceGenerator generator(client(), eager);
  const Handle out = client().empty(4 * count);
  const TensorRef tensor(out, DType::f32, {count});
  EXPECT_REJECTS(fill(client(), generator, family("normal")(0, -1), tensor), "std");
  for (int call = 0; call < 3; ++call) {
    fill(client(), generator, family("normal")(), tensor);
    EXPECT_EQ(test::read_bits(client(), out, DType::f32),
              sample_bits(host(), eager.next_key(), family("normal")(), DType::f32, {count}));
  }
  generator.advance(client(), 10);
  EXPECT_EQ(generator.read(client()), Generator(eager.key(), 13));

  generator.next_key(client(), TensorRef(out, DType::u64, {2}));
  EXPECT_EQ(client().read<u64>(out.slice(0, 16)), (std::vector{eager.key().k, eager.key().s + 13}));
  EXPECT_EQ(generator.read(client()).calls(), 14U);
}

}  // namespace
}  // namespace randjit
