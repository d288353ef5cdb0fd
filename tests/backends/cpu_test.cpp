#include "randjit/backends/detail/cpu.hpp"

#include <sched.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/kernel.hpp"
#include "support/child.hpp"
#include "support/process.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class Cpu : public test::DeviceTest {
 protected:
  /// Whether a launch adds `salt` and its position to each element, and does so once.
  static bool covers_once(const Client& on, CubeCount count, CubeDim dim, u32 salt = 1) {
    static const Kernel add{"add", [](Unit unit, Out<u32> out, Comptime<u32> extra) {
                              const Value i = unit.absolute_pos();
                              out.store(i, out.load(i) + cast<u32>(i) + extra.value);
                            }};
    const u64 units = count.x * count.y * count.z * dim.units();
    std::vector<u32> values(units + 100);
    add.launch(on, count, dim, TensorRef::of(values), salt);
    for (u64 i = 0; i < values.size(); ++i) {
      if (values[i] != (i < units ? i + salt : 0)) return false;
    }
    return true;
  }
  static bool large_launch_works(const Client& on, u32 salt = 1) {
    return covers_once(on, {large}, {}, salt);
  }

  static constexpr u64 large = 2'000'003;
};
INSTANTIATE_TEST_SUITE_P(Devices, Cpu, testing::Values("cpu"), test::name_from);

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

TEST_P(Cpu, ThreadsCoverEveryGridOnce) {
  for (const int threads : {0, 1, 2, 7}) {
    const Client on = client().with_threads(threads);
    EXPECT_TRUE(large_launch_works(on));
    EXPECT_TRUE(covers_once(on, {1, 300'001, 1}, {}));
    EXPECT_TRUE(covers_once(on, {43, 101, 29}, {3, 2, 2}));
    EXPECT_TRUE(covers_once(on, {100'001, 1, 1}, {3, 2, 2}));
  }
}

TEST_P(Cpu, OnlyLargeLaunchesWithSeveralCoresStartThreads) {
  const cpu_set_t all = allowed_cores();
  if (CPU_COUNT(&all) < 2) GTEST_SKIP() << "needs two cores";
  EXPECT_TRUE(test::child_passed(test::start_child([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    bool alone = covers_once(client(), {1000}, {}) && large_launch_works(client().with_threads(1));
    sched_setaffinity(0, sizeof one, &one);
    alone = alone && large_launch_works(client()) && test::thread_count() == 1;
    sched_setaffinity(0, sizeof all, &all);
    return alone && large_launch_works(client().with_threads(2)) && test::thread_count() == 2;
  })));
}

TEST_P(Cpu, ManyThreadsCompileAndLaunchAtOnce) {
  std::vector<std::jthread> threads(6);
  for (u32 n = 0; n < threads.size(); ++n) {
    threads[n] = std::jthread([this, n] {
      for (u32 round = 0; round < 4; ++round) EXPECT_TRUE(large_launch_works(client(), n + round));
    });
  }
}

TEST_P(Cpu, AChildForkedAmidCompilesAndLaunchesWorks) {
  // A fork while another thread made the test's own static kernel would strand its guard.
  ASSERT_TRUE(covers_once(client(), {1}, {}));
  const std::jthread launching([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(large_launch_works(client()));
  });
  const std::jthread compiling([&](const std::stop_token& stop) {
    for (u32 salt = 1000; !stop.stop_requested(); ++salt) {
      EXPECT_TRUE(covers_once(client(), {100}, {}, salt));
    }
  });
  for (u32 n = 0; n < 8; ++n) {
    EXPECT_TRUE(
        test::child_passed(test::start_child([&] { return large_launch_works(client(), n); })));
  }
}

TEST_P(Cpu, KernelsIgnoreTheCallersRoundingAndLeaveItAlone) {
  const Kernel third{"third", [](Unit unit, Out<f32> out) {
                       out.store(unit.absolute_pos(), out.load(unit.absolute_pos()) / 3);
                     }};
  // In a child, so that the pool's threads start under the changed mode and inherit it.
  EXPECT_TRUE(test::child_passed(test::start_child([&] {
    std::fesetround(FE_DOWNWARD);
    for (const u64 count : {u64{5}, 2 * large}) {
      std::vector<f32> values(count, 1);
      third.launch(client(), {count}, {}, TensorRef::of(values));
      if (values != std::vector(count, 0x1.555556p-2F)) return false;
    }
    volatile f32 three = 3;
    return 1 / three == 0x1.555554p-2F;
  })));
}

TEST_P(Cpu, CodeIsUnloadedWithItsLastOwner) {
  const auto get = [&](const std::string& key, const char* name) {
    return client().device().kernel(detail::KernelId(key),
                                    [&] { return detail::Builder(name, {}).finish(); });
  };
  auto held = get("held", "held");
  for (int n = 0; n < 5000; ++n) get("filler " + std::to_string(n), "filler");
  ASSERT_EQ(held.use_count(), 1);
  held->launch({});
  const u64 before = test::generated_code_size();
  held.reset();
  EXPECT_LT(test::generated_code_size(), before);
}

TEST_P(Cpu, ProcessorsAreCheckedByName) {
  EXPECT_REJECTS(open_device("cpu:pentium5"), "pentium5", "no such processor", "x86-64-v3");
  EXPECT_REJECTS(open_device("cpu:i686"), "i686", "32-bit");
#if defined(__x86_64__)
  EXPECT_REJECTS(open_device("cpu:neoverse-v2"), "cannot run", "aarch64");
  // No processor has both AMD's FMA4 and Intel's AMX.
  EXPECT_REJECTS((open_device("cpu:bdver1"), open_device("cpu:sapphirerapids")), "the host lacks");
#endif
}

TEST_P(Cpu, AssemblyUsesEachProcessorsFullWidthAndNeverContracts) {
  const Kernel square{"square", [](Unit unit, Out<f32> out) {
                        const Value x = out.load(unit.absolute_pos());
                        out.store(unit.absolute_pos(), (x * x) + x);
                      }};
  std::vector<f32> values(4);
  const detail::Program program = square.trace({}, std::array<Argument, 1>{TensorRef::of(values)});
  const std::vector<std::tuple<const char*, int, const char*>> cases{
      {"x86-64-v2", 4, "mulps\t%xmm"},
      {"x86-64-v3", 8, "vmulps\t%ymm"},
      {"skylake-avx512", 16, "vmulps\t%zmm"},
      {"neoverse-v2", 4, "fmul\tv"}};
  for (const auto& [processor, lanes, multiply] : cases) {
    EXPECT_EQ(detail::cpu_target(processor).lanes, lanes);
    const std::string text = detail::cpu_assembly(program, processor);
    EXPECT_NE(text.find(multiply), std::string::npos) << processor;
    for (const char* fused : {"fmadd", "fmla"}) EXPECT_EQ(text.find(fused), std::string::npos);
  }
}

}  // namespace
}  // namespace randjit
