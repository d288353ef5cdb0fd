// Many threads at once, and a fork or an exit among them.

#include <fmt/format.h>

#include <atomic>
#include <latch>
#include <semaphore>
#include <thread>

#include "common.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/random.hpp"
#include "randjit/distributions/reduce.hpp"

namespace randjit::test {
namespace {

using namespace std::chrono_literals;
using Threads = Stress;
using Fork = Stress;
using Exit = Stress;
using Sanitizer = Stress;

constexpr u64 enough_for_threads = 1'000'000;

/// One thread's work. It reuses some kernels, shares some with its neighbour, and has some alone.
std::vector<u64> churn(const Client& client, u32 thread, bool evicts) {
  std::vector<u64> made = use_everything(client);
  made.push_back(Request::from_json(R"({"distribution": "bits", "seed": 1e3})").seed);
  const auto keep = [&](const std::vector<u64>& bits) {
    made.insert(made.end(), bits.begin(), bits.end());
  };
  for (u32 round = 0; round < 4; ++round) {
    const Key key = Key::from_seed(thread).fold_in(round);
    const Family& of =
        registered_families()[((thread / 2 * 4) + round) % registered_families().size()];
    keep(sample_bits(client, key, of.example(), of.default_dtype(), of.example_shape(9)));
    const Plan plan = prepare(client, family("uniform")(), TensorSpec::dense(DType::f32, {9}));
    if (evicts) {
      EXPECT_TRUE(salted_kernel_works(client, (thread * 4) + round));
      EXPECT_TRUE(salted_kernel_works(client, round, enough_for_threads));
      crowd_cache(client, 100);
      for (int n = 0; n < 40; ++n)
        parse_distribution(fmt::format("uniform() + {}.{}{}", thread, round, n));
    }
    const Handle memory = client.empty(9 * sizeof(f32));
    plan.run(key, {memory, DType::f32, {9}});
    keep(read_bits(client, memory, DType::f32));
  }
  return made;
}

TEST_F(Threads, SixteenCompileFillAndEvictAtOnce) {
  constexpr u64 disk_limit = 50'000;
  setenv("RANDJIT_CACHE_BYTES", std::to_string(disk_limit).c_str(), 1);
  std::array<std::vector<u64>, 16> made;
  {
    std::latch start(made.size());
    std::vector<std::jthread> threads;
    for (u32 n = 0; n < made.size(); ++n) {
      threads.emplace_back([&, n] {
        start.arrive_and_wait();
        made[n] = churn(open_device("cpu"), n, true);
      });
    }
  }
  for (u32 n = 0; n < made.size(); ++n)
    EXPECT_EQ(made[n], churn(open_device("reference"), n, false));

  // Both caches did evict.
  u64 on_disk = 0;
  for (const auto& file : std::filesystem::directory_iterator(cache_)) on_disk += file.file_size();
  EXPECT_LE(on_disk, disk_limit);
  EXPECT_GT(on_disk, 0U);
  const u64 before = compile_count();
  use_everything(open_device("cpu"));
  EXPECT_GT(compile_count(), before);
}

TEST_F(Threads, ShareAPlanAndThePoolWhileItsCoresChange) {
  const Client client = open_device("cpu");
  const Dims shape{enough_for_threads + 3};
  const Plan plan = prepare(client, family("bits")(), TensorSpec::dense(DType::u32, shape));
  std::vector<u32> expected(shape[0]);
  fill(client.with_threads(1), Key{}, family("bits")(), TensorRef::of(expected));
  std::vector<std::jthread> threads;
  for (int n = 0; n < 16; ++n) {
    threads.emplace_back([&, n] {
      if (n % 4 == 0) {
        cpu_set_t cores{};
        sched_getaffinity(0, sizeof cores, &cores);
        CPU_CLR(sched_getcpu(), &cores);
        sched_setaffinity(0, sizeof cores, &cores);
      }
      for (int round = 0; round < 4; ++round) {
        std::vector<u32> values(shape[0]);
        plan.run(Key{}, TensorRef::of(values));
        EXPECT_TRUE(values == expected);
      }
    });
  }
}

TEST_F(Threads, ReduceAndCooperateAtOnce) {
  const Client client = open_device("cpu");
  const Kernel count_units{"count_units", [](Unit unit, Out<u32> total) {
                             SharedMemory of_cube(DType::u32, 1);
                             of_cube.atomic_add(0, 1);
                             sync_cube();
                             when(unit.unit_pos() == 0,
                                  [&] { total.atomic_add(0, of_cube.load(0)); });
                           }};
  const auto mean_on = [](const Client& where) {
    return estimate(where, Key{}, family("normal")(), 4 * enough_for_threads).results[0][0].mean;
  };
  std::array<f64, 8> means{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(means.size());
    for (f64& mean : means) {
      threads.emplace_back([&] {
        mean = mean_on(client);
        std::array<u32, 1> total{};
        count_units.launch(client, CubeCount{20'000}, CubeDim{256}, TensorRef::of(total));
        EXPECT_EQ(total[0], 20'000U * 256);
      });
    }
  }
  for (const f64 mean : means) EXPECT_EQ(mean, mean_on(client.with_threads(1)));
}

std::counting_semaphore<> paused(0);

/// Leaves time for a fork, which goes ahead unless the library holds it back.
void pause_for_fork() {
  paused.release();
  std::this_thread::sleep_for(20ms);
}

TEST_F(Fork, AtAnyPointOfAnotherThreadsFirstCallsLeavesAWorkingChild) {
  const auto work = [] { return use_everything(open_device("cpu")); };
  const std::vector<u64> expected = from_child(work);
  for (u64 n = 1; n < 30'000 && !HasFailure(); n += (n / 2) + 1) {
    EXPECT_TRUE(holds_in_child([&] {
      const std::jthread other([&] {
        at_allocation(n, pause_for_fork);
        EXPECT_EQ(work(), expected);
        paused.release();
      });
      paused.acquire();
      EXPECT_TRUE(child_passed(start_child([&] { return work() == expected; })));
    })) << "forked at allocation "
        << n;
  }
}

/// Launches a kernel that calls `on_trace` while it is traced.
void trace_with(FunctionRef<void()> on_trace) {
  const Kernel kernel{"traced", [&](Unit, Out<u32> out) { on_trace(), out.store(0, 7); }};
  std::array<u32, 1> values{};
  kernel.launch(open_device("cpu"), {1}, {}, TensorRef::of(values));
  EXPECT_EQ(values[0], 7U);
}

TEST_F(Fork, WaitsForATraceThatGoesOnToParseAndSeed) {
  EXPECT_TRUE(holds_in_child([] {
    const std::jthread tracing(
        [] { trace_with([] { pause_for_fork(), parse_distribution("uniform"), seed(1); }); });
    paused.acquire();
    EXPECT_TRUE(
        child_passed(start_child([] { return salted_kernel_works(open_device("cpu"), 1); })));
  }));
}

TEST_F(Fork, FromInsideATraceDoesNotWaitForItself) {
  EXPECT_TRUE(holds_in_child([] {
    trace_with([] { EXPECT_TRUE(child_passed(start_child([] { return true; }))); });
    EXPECT_TRUE(
        child_passed(start_child([] { return salted_kernel_works(open_device("cpu"), 1); })));
  }));
}

TEST_F(Fork, ChildrenNeverRepeatEachOthersDraws) {
  const auto draw = [] {
    std::vector<u64> words(2);
    fill(open_device("reference"), family("bits")(), TensorRef::of(words));
    return words;
  };
  EXPECT_TRUE(holds_in_child([&] {
    draw();
    EXPECT_NE(from_child(draw), from_child(draw));
    seed(1);
    const std::array in_turn{draw(), draw()};
    seed(1);
    EXPECT_EQ((std::array{from_child(draw), from_child(draw)}), in_turn);
  }));
}

std::array<std::atomic<u32>, 3> rounds_done;

void wait_for_rounds(u32 more) {
  for (const std::atomic<u32>& done : rounds_done) {
    for (const u32 goal = done + more; done < goal;) std::this_thread::sleep_for(1ms);
  }
}

/// A stream's last flush comes after every destructor and exit handler of the process.
void hold_exit_open() {
  const auto write = [](void*, const char*, std::size_t size) {
    wait_for_rounds(3);
    return static_cast<ssize_t>(size);
  };
  std::fputc('x', fopencookie(nullptr, "w", {nullptr, write, nullptr, nullptr}));
}

TEST_F(Exit, LeavesOtherThreadsAbleToCompileAndFillToTheEnd) {
  setenv("RANDJIT_CACHE_BYTES", "0", 1);
  EXPECT_TRUE(holds_in_child([] {
    const std::vector<u64> expected = use_everything(open_device("reference"));
    for (u32 n = 0; n < rounds_done.size(); ++n) {
      std::thread([n, expected] {
        for (;; ++rounds_done[n]) {
          const Client client = open_device("cpu");
          if (!salted_kernel_works(client, (rounds_done[n] * 3) + n, enough_for_threads) ||
              use_everything(client) != expected) {
            _exit(1);
          }
        }
      }).detach();
    }
    wait_for_rounds(1);
    hold_exit_open();
    std::exit(0);
  }));
}

// A clean run means something only if a fault in the library's own code would have failed it.

TEST_F(Sanitizer, ReportsAPlantedRace) {
  if (sanitizer != "thread") GTEST_SKIP() << "needs the tsan preset";
  const auto share_a_generator = [] {
    const Client client = open_device("cpu");
    const Distribution bits = family("bits")();
    const Plan plan = prepare(client, bits, TensorSpec::dense(DType::u32, {1}));
    Generator unguarded(Key{});
    std::atomic<int> turn = 0;  // Relaxed, so that it orders nothing.
    const auto work = [&](int mine) {
      std::array<u32, 1> value{};
      while (turn.load(std::memory_order_relaxed) != mine) std::this_thread::yield();
      plan.run(unguarded, TensorRef::of(value));
      turn.fetch_add(1, std::memory_order_relaxed);
      while (turn.load(std::memory_order_relaxed) != 2) std::this_thread::yield();
    };
    std::thread other(work, 1);
    work(0);
    other.join();
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(share_a_generator(), "data race");
}

TEST_F(Sanitizer, ReportsAPlantedOverrunLeakAndUndefinedValue) {
  if (sanitizer != "address") GTEST_SKIP() << "needs the asan preset";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::vector<ParamValue> one{Scalar(0.0)};
  EXPECT_DEATH(family("normal").validate({one.data(), 2}, DType::f32), "heap-buffer-overflow");
  const auto leak = [] {
    for (int n = 0; n < 100; ++n) new Handle(open_device("reference").empty(64));
    std::exit(0);
  };
  EXPECT_DEATH(leak(), "detected memory leaks");
  Domain domain;
  std::memset(&domain.includes_low, 7, 1);
  EXPECT_DEATH(domain.to_string(), "not a valid value for type");
}

}  // namespace
}  // namespace randjit::test
