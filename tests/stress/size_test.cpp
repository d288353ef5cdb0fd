// Long lives and large tensors.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>

#include "common.hpp"

/// The sanitizers' own count, where one of them has replaced malloc.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace randjit::test {
namespace {

using Growth = Stress;
using Large = Stress;

u64 heap_size() {
  if (!sanitizer.empty()) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

struct Peak {
  u64 heap = 0;
  u64 code = 0;
  u64 resident = 0;
  std::ptrdiff_t handles = 0;
};

Peak peak_over(u32 begin, u32 end, FunctionRef<void(u32)> step) {
  Peak peak;
  const u32 between_looks = std::max((end - begin) / 200, 1U);
  for (u32 n = begin; n < end; ++n) {
    step(n);
    if (n % between_looks != 0) continue;
    peak = {std::max(peak.heap, heap_size()), std::max(peak.code, generated_code_size()),
            std::max(peak.resident, bytes_reported("VmRSS:")),
            std::max(peak.handles, thread_count() + descriptor_count())};
  }
  fmt::print("steps {} to {}: at most {} KiB of heap, {} KiB of code, {} KiB resident\n", begin,
             end, peak.heap >> 10, peak.code >> 10, peak.resident >> 10);
  return peak;
}

/// The first `settling` steps fill the caches. The rest may add only `slack` bytes to the heap.
void expect_to_level_off(u32 settling, u32 steps, u64 slack, FunctionRef<void(u32)> step) {
  const Peak early = peak_over(0, settling, step);
  const Peak late = peak_over(settling, steps, step);
  EXPECT_GT(early.heap, 0U);
  EXPECT_LE(late.heap, early.heap + slack);
  EXPECT_LE(late.code, early.code);
  EXPECT_LE(late.handles, early.handles);
}

TEST_F(Growth, StopsOverAMillionLaunches) {
  const Client client = open_device("cpu");
  std::array<f32, 16> values{};
  std::array<f64, 3> weights{1, 2, 3};
  const TensorRef out = TensorRef::of(values);
  const Plan plan = prepare(client, family("uniform")(), out.spec());
  const u32 launches = sanitizer.empty() ? 1'000'000 : 20'000;
  expect_to_level_off(launches / 10, launches, 4096, [&](u32 n) {
    const Key key = Key::from_seed(n);
    weights[0] = n;
    switch (n % 8) {
      case 0: return fill(client, key, family("categorical")(TensorRef::of(weights)), out);
      case 1: return prepare(client, family("uniform")(0, n), out.spec()).run(key, out);
      case 2:
        return void(
            fill(client, {.stream = "jax_threefry", .seed = n, .distribution = "uniform"}, out));
      case 3:
        return fill(client, key, parse_distribution("uniform() * a", {{{"a", Scalar(n)}}}), out);
      case 4: return fill(client, key, family("uniform")(0, n), out.box({0}, {2 + (n % 13)}));
      default: return plan.run(key, out);
    }
  });
}

TEST_F(Growth, StopsOverDistinctKernels) {
  // The short form fills the cache with cheap entries between kernels, so that it turns over
  // sooner.
  const bool full = std::getenv("RANDJIT_STRESS_FULL") != nullptr;
  const u32 kernels = full ? 10'000 : 500;
  const u64 disk_limit = full ? 4 << 20 : 100'000;
  setenv("RANDJIT_CACHE_BYTES", std::to_string(disk_limit).c_str(), 1);
  const Client client = open_device("cpu");
  const u64 before = compile_count();
  expect_to_level_off(kernels * 3 / 10, kernels, 16384, [&](u32 n) {
    EXPECT_TRUE(salted_kernel_works(client, 1000 + n));
    crowd_cache(client, full ? 0 : 30);
  });
  EXPECT_GE(compile_count() - before, kernels);
  u64 on_disk = 0;
  for (const auto& file : std::filesystem::directory_iterator(cache_)) on_disk += file.file_size();
  fmt::print("{} KiB on disk\n", on_disk >> 10);
  EXPECT_LE(on_disk, disk_limit);
  EXPECT_GT(on_disk, disk_limit / 2);
}

TEST_F(Growth, StopsOverDistinctExpressions) {
  const Client client = open_device("reference");
  const u64 before = compile_count();
  const u32 texts = sanitizer.empty() ? 10'000 : 3'500;
  expect_to_level_off(2'500, texts, 100'000, [&](u32 n) {
    std::array<i64, 1> value{};
    fill(client, Key{}, parse_distribution(fmt::format("rademacher() + {}", 10'000 + n)),
         TensorRef::of(value));
    EXPECT_EQ(std::abs(value[0] - 10'000 - n), 1);
  });
  EXPECT_GE(compile_count() - before, texts);
}

constexpr i64 two_to_32 = i64{1} << 32;

/// Compares the `box` of `whole` at `start` with the interpreter's fill of that window alone.
void expect_window(const Distribution& distribution, const TensorRef& whole, const Dims& start,
                   const Dims& box) {
  const auto expected = sample_bits(open_device("reference"), Key{}, distribution, whole.dtype(),
                                    box, {.window = Window{whole.shape(), start}});
  const TensorRef part = whole.box(start, box);
  const i64 size = size_of(part.dtype());
  std::vector<u64> found(part.size());
  for (i64 n = 0; n < part.size(); ++n) {
    const i64 offset = (n / box[1] * part.strides()[0]) + (n % box[1] * part.strides()[1]);
    std::memcpy(&found[n], static_cast<const std::byte*>(part.data()) + (offset * size), size);
  }
  EXPECT_EQ(found, expected) << distribution.family().name() << " at " << start.to_string()
                             << " with strides " << whole.strides().to_string();
}

TEST_F(Large, ATensorOfOverTwoToThe32ElementsMatchesItsWindows) {
  constexpr i64 count = two_to_32 + 1'000'003;
  constexpr i64 guard = 64;
  if (bytes_reported("MemAvailable:", "/proc/meminfo") < 2 * count)
    GTEST_SKIP() << "needs 8 GiB free";
  if (!sanitizer.empty()) GTEST_SKIP() << "the sanitizers do not see into kernels";
  const Client client = open_device("cpu");
  const Handle memory = client.empty(count + guard);
  auto* bytes = static_cast<u8*>(memory.data());
  std::memset(bytes + count, 0xA5, guard);
  const Distribution bits = family("bits")();
  const TensorRef whole(memory, DType::u8, {1, count});
  fill(client, Key{}, bits, whole);

  for (const i64 at : {i64{500}, two_to_32 / 2, two_to_32, count - 500}) {
    expect_window(bits, whole, {0, at - 500}, {1, 1000});
  }
  std::vector<u8> window(1'000'003);
  for (i64 start = 0; start < count; start += std::ssize(window)) {
    window.resize(std::min(std::ssize(window), count - start));
    fill(client.with_threads(1), Key{}, bits, TensorRef::of(window),
         {.window = Window{{count}, {start}}});
    ASSERT_EQ(std::memcmp(window.data(), bytes + start, window.size()), 0) << "at " << start;
  }
  EXPECT_EQ(std::count(bytes + count, bytes + count + guard, 0xA5), guard);
}

TEST_F(Large, OffsetsPastTwoToThe32ReachTheRightElements) {
  // Only the pages that are touched take memory.
  constexpr std::size_t bytes = std::size_t{40} << 30;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) GTEST_SKIP() << "needs 40 GiB of address space";
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  const Handle memory(std::shared_ptr<void>(pages, [](void* all) { munmap(all, bytes); }), bytes,
                      Place::host());
  const Client client = open_device("cpu");
  const Dims shape{3, 301};
  constexpr i64 row = two_to_32 + 5;
  constexpr i64 column = (two_to_32 / 150) + 7;
  const std::array<std::pair<Dims, i64>, 4> layouts{
      {{{row, 1}, 0}, {{-row, 2}, 2 * row}, {{1, column}, 0}, {{1, -column}, 300 * column}}};
  for (const auto& [strides, offset] : layouts) {
    const TensorRef out(memory, DType::f32, shape, strides, offset);
    // The second of these retries some elements, and stores them one by one.
    for (const Distribution& distribution : {family("uniform")(1, 2), family("gamma")(1.5)}) {
      fill(client, Key{}, distribution, out);
      expect_window(distribution, out, {0, 0}, shape);
    }
    // Read back as a parameter, those values must act as a dense copy of them does.
    std::vector<f32> copy(out.size());
    fill(client, Key{}, family("gamma")(1.5), TensorRef::of(copy, shape));
    const auto with_high = [&](const TensorRef& high) {
      return sample_bits(client, Key{}, family("uniform")(0, high), DType::f32, shape);
    };
    EXPECT_EQ(with_high(out), with_high(TensorRef::of(copy, shape)));
  }
}

}  // namespace
}  // namespace randjit::test
