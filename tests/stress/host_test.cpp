// Hosts with unusual settings, or short of something.

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <locale>
#include <thread>

#include "common.hpp"
#include "randjit/core/error.hpp"
#include "support/paths.hpp"
#include "support/spawn.hpp"

namespace randjit::test {
namespace {

namespace fs = std::filesystem;
using Host = Stress;

/// Decimals that round either way, subnormal numbers, integers that no double holds, tables, folded
/// constants and errors.
constexpr std::array delicate_requests{
    R"j({"distribution": "uniform", "params": {"low": 0.1, "high": 0.7}, "dtype": "f64"})j",
    R"j({"distribution": "uniform(0.1, 0.7) * (1 / 3) + exp(0.3)", "dtype": "f64"})j",
    R"j({"distribution": "normal", "params": {"mean": 1234.7, "std": 0.3}, "dtype": "bf16"})j",
    R"j({"distribution": "uniform", "params": {"low": 1e-42, "high": 3e-41}})j",
    R"j({"distribution": "uniform", "params": {"low": 1e-320, "high": 3e-311}, "dtype": "f64"})j",
    R"j({"distribution": "uniform(1e-320, 3e-311) * 0.3", "dtype": "f64"})j",
    R"j({"distribution": "normal", "params": {"mean": 9007199254740993}, "dtype": "f64"})j",
    R"j({"distribution": "normal([9007199254740993, 18014398509481987], 1)", "shape": 2, "dtype": "f64"})j",
    R"j({"distribution": "normal", "params": {"mean": [1e-310, 9007199254740993], "std": 1e-310}, "shape": 2, "dtype": "f64"})j",
    R"j({"distribution": "categorical", "params": {"weights": [1e-310, 3e-310, 7e-310]}})j",
    R"j({"distribution": "categorical(logits=[0.1, 0.7, -0.3])"})j",
    R"j({"distribution": "multivariate_normal([0.1, 0.2], [[0.7, 0.1], [0.1, 0.3]])", "shape": [9, 2], "dtype": "f64"})j",
    R"j({"distribution": "f(0.7)", "families": {"f": {"params": ["a", "b=1e-310"], "constraints": ["b > 0"], "expression": "uniform() * a * b"}}, "dtype": "f64"})j",
    R"j({"distribution": "uniform", "stream": "jax_threefry", "params": {"minval": 0.1, "maxval": 0.7}})j",
    R"j({"distribution": "normal", "stream": "cubek", "params": {"mean": 1e-40, "std": 1e-40}})j",
    R"j({"distribution": "normal", "params": {"std": -1234.5e-320}})j",
    R"j({"distribution": "normal", "params": {"std": "nan"}})j",
    R"j({"distribution": "normal(0, 1e308 * 10 - 1 / 0)"})j",
    R"j({"distribution": "normal", "shape": 1e-320})j",
};

/// For each request its saved form and its values, or else its error, a byte or an element a word.
std::vector<u64> outcomes(const Client& client) {
  std::vector<u64> words;
  const auto keep = [&](const auto& items) {
    words.insert(words.end(), items.begin(), items.end());
    words.push_back(~u64{0});
  };
  int filled = 0;
  for (const char* text : delicate_requests) {
    try {
      Request request = Request::from_json(text);
      request.shape = request.shape.value_or(Dims{40});
      keep(request.to_json());
      keep(bits_of(client, request));
      ++filled;
    } catch (const Error& error) {
      keep(std::string(error.what()));
    }
  }
  EXPECT_EQ(filled, std::ssize(delicate_requests) - 4);
  return words;
}

/// Every family, first set up and traced under whatever the host has set.
std::vector<u64> examples() {
  const Client client = open_device("reference");
  std::vector<u64> words;
  for (const Family& each : registered_families()) {
    const DType dtype = each.supports(DType::f64) ? DType::f64 : each.default_dtype();
    const auto bits = sample_bits(client, Key{}, each.example(), dtype, each.example_shape(8));
    words.insert(words.end(), bits.begin(), bits.end());
  }
  return words;
}

/// With a cold start both times, the library must do after `change` just what it does without it.
void expect_no_effect(const std::vector<std::pair<const char*, std::function<void()>>>& changes) {
  setenv("RANDJIT_CACHE_BYTES", "0", 1);
  const auto plain = from_child([] { return outcomes(open_device("reference")); });
  const auto plain_examples = from_child([] { return examples(); });
  for (const auto& [name, change] : changes) {
    EXPECT_TRUE(holds_in_child([&, &change = change] {
      change();
      EXPECT_EQ(outcomes(open_device("cpu")), plain);
      EXPECT_EQ(examples(), plain_examples);
    })) << name;
  }
}

void flush_subnormals() {
  std::fenv_t modes{};
  std::fegetenv(&modes);
#if defined(__x86_64__)
  modes.__mxcsr |= 0x8040;
#else
  modes.__fpcr |= 1U << 24;
#endif
  std::fesetenv(&modes);
}

TEST_F(Host, FloatingPointModesChangeNothing) {
  expect_no_effect({
      {"downward", [] { std::fesetround(FE_DOWNWARD); }},
      {"upward", [] { std::fesetround(FE_UPWARD); }},
      {"flush to zero", flush_subnormals},
      {"traps", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW); }},
  });
}

/// Builds a locale in the build folder, unless it is there already.
bool generate_locale(const std::string& name) {
  const std::string folder = binary_path("locales");
  const std::string path = folder + "/" + name;
  fs::create_directories(folder);
  setenv("LOCPATH", folder.c_str(), 1);
  return fs::exists(path + "/LC_NUMERIC") ||
         program_succeeds({"localedef", "-f", "UTF-8", "-i", name, path});
}

TEST_F(Host, LocalesChangeNothing) {
  // Turkish has decimal commas and a dotless i. The decimal mark of Pashto takes two bytes.
  if (!generate_locale("tr_TR") || !generate_locale("ps_AF")) {
    GTEST_SKIP() << "needs localedef and Debian's locales package";
  }
  const auto use = [](const char* name) {
    std::locale::global(std::locale(name));
    EXPECT_STRNE(std::localeconv()->decimal_point, ".");
  };
  expect_no_effect({{"tr_TR", [&] { use("tr_TR"); }}, {"ps_AF", [&] { use("ps_AF"); }}});
}

void set_limit(int resource, u64 most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min<u64>(most, limit.rlim_max);
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

std::ptrdiff_t files_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST_F(Host, WithoutAHomeFolderKernelsRunAndNoneIsMade) {
  EXPECT_TRUE(holds_in_child([&] {
    fs::current_path(scratch_);
    clearenv();
    EXPECT_TRUE(salted_kernel_works(open_device("cpu"), 1));
    setenv("HOME", (scratch_ / "nonexistent").c_str(), 1);
    EXPECT_TRUE(salted_kernel_works(open_device("cpu"), 2));
  }));
  EXPECT_EQ(files_in(scratch_), 0);
}

TEST_F(Host, LimitsOnFilesOnlyStopTheDiskCache) {
  const std::array<std::pair<int, u64>, 3> limits{
      {{RLIMIT_FSIZE, 0}, {RLIMIT_FSIZE, 100}, {RLIMIT_NOFILE, 0}}};
  for (const auto& [resource, most] : limits) {
    // UBSan's check of virtual calls opens a pipe.
    if (resource == RLIMIT_NOFILE && !sanitizer.empty()) continue;
    EXPECT_TRUE(holds_in_child([&, resource = resource, most = most] {
      std::signal(SIGXFSZ, SIG_DFL);
      set_limit(resource, most);
      EXPECT_TRUE(salted_kernel_works(open_device("cpu"), 3));
    })) << resource
        << " at " << most;
    EXPECT_EQ(files_in(cache_), 0);
  }
}

TEST_F(Host, AFullDiskKeepsTheEntriesThatFitted) {
  const auto mount_small_disk = [&] {
    return unshare(CLONE_NEWNS) == 0 &&
           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("tmpfs", scratch_.c_str(), "tmpfs", 0, "size=12k") == 0;
  };
  if (!child_passed(start_child(mount_small_disk))) GTEST_SKIP() << "may not mount a tmpfs";
  EXPECT_TRUE(holds_in_child([&] {
    ASSERT_TRUE(mount_small_disk());
    const auto run_all = [] {
      for (u32 salt = 10; salt < 16; ++salt)
        EXPECT_TRUE(salted_kernel_works(open_device("cpu"), salt));
    };
    EXPECT_TRUE(holds_in_child(run_all));
    EXPECT_EQ(fs::space(cache_).available, 0U);
    EXPECT_EQ(files_in(cache_), 3);
    run_all();
  }));
}

TEST_F(Host, ASignalAtAnyPointOfACompileLeavesTheCacheUsable) {
  const auto works = [] { return salted_kernel_works(open_device("cpu"), 20); };
  // The entry is written after LLVM's last allocation, and before the loader's first.
  const auto leaves_a_file = [&](u64 allocation, void (*stop)()) {
    fs::remove_all(cache_);
    EXPECT_FALSE(child_passed(start_child([&] {
      std::signal(SIGINT, SIG_DFL);
      return at_allocation(allocation, stop), works(), false;
    })));
    const bool left = fs::exists(cache_) && files_in(cache_) != 0;
    EXPECT_TRUE(child_passed(start_child(works))) << "stopped at allocation " << allocation;
    return left;
  };
  const auto kill = [] { std::raise(SIGKILL); };
  const auto interrupt = [] { std::raise(SIGINT); };
  u64 before = 0;
  u64 after = 1 << 20;
  while (before + 1 < after) {
    const u64 middle = (before + after) / 2;
    (leaves_a_file(middle, kill) ? after : before) = middle;
  }
  ASSERT_LT(after, 1U << 20);
  for (u64 n = before; n < before + 8; ++n) leaves_a_file(n, n % 2 == 0 ? +kill : +interrupt);
}

/// Whether `work` ran. The only errors allowed say that memory ran out.
bool had_enough_memory(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return false;
  }
}

/// Runs `work` under one cap after another, from no room to plenty, each in a new process.
void expect_to_survive_caps(FunctionRef<std::vector<u64>()> work, bool on_new_thread) {
  const std::vector<u64> expected = from_child(work);
  constexpr u64 plenty = 256 << 20;
  for (u64 room = 0; room < 2 * plenty; room += (room * 2 / 3) + (256 << 10)) {
    const auto attempt = [&] {
      set_limit(RLIMIT_AS, bytes_reported("VmSize:") + room);
      std::vector<u64> bits;
      const bool ran = had_enough_memory([&] { bits = work(); });
      set_limit(RLIMIT_AS, RLIM_INFINITY);
      EXPECT_TRUE(ran ? room != 0 : room < plenty);
      EXPECT_EQ(ran ? bits : work(), expected);
    };
    // Capped before its first allocation, a thread gets no heap and maps a page for each one.
    const auto attempt_without_a_heap = [&] {
      set_limit(RLIMIT_AS, bytes_reported("VmSize:") + room + (16 << 20));
      std::thread(attempt).join();
    };
    EXPECT_TRUE(holds_in_child([&] { on_new_thread ? attempt_without_a_heap() : attempt(); }))
        << room << " bytes of room, on a new thread: " << on_new_thread;
  }
}

TEST_F(Host, AMemoryCapGivesAnErrorAndLiftingItMendsAll) {
  if (!sanitizer.empty()) GTEST_SKIP() << "the sanitizers cannot run under a cap";
  setenv("RANDJIT_CACHE_BYTES", "0", 1);
  const auto compile = [] {
    return bits_of(open_device("cpu"), {.distribution = "gamma(2.5)", .shape = Dims{9}});
  };
  expect_to_survive_caps(compile, false);
  expect_to_survive_caps(compile, true);

  std::string text = R"({"distribution": "normal", "params": {"mean": [1)";
  for (int n = 0; n < 200'000; ++n) text += ",1";
  text += "]}}";
  expect_to_survive_caps(
      [&] { return std::vector<u64>{Request::from_json(text).to_json().size()}; }, false);
}

TEST_F(Host, AnyOneAllocationMayFail) {
  const auto work = [] { return use_everything(open_device("reference")); };
  const auto expected = from_child(work);
  for (u64 n = 1; n < 20'000; n += (n / 16) + 1) {
    EXPECT_TRUE(holds_in_child([&] {
      at_allocation(n, [] { throw std::bad_alloc(); });
      had_enough_memory([&] { work(); });
      at_allocation(0, nullptr);
      EXPECT_EQ(work(), expected);
    })) << "allocation "
        << n;
  }
}

TEST_F(Host, WhenNoThreadCanStartTheCallerWorksAlone) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "needs two cores";
  EXPECT_TRUE(holds_in_child([] {
    // The limit does not bind root.
    constexpr uid_t nobody = 65534;
    ASSERT_TRUE(geteuid() != 0 || setuid(nobody) == 0);
    set_limit(RLIMIT_NPROC, 0);
    EXPECT_TRUE(salted_kernel_works(open_device("cpu").with_threads(2), 1, 4'000'000));
    EXPECT_EQ(thread_count(), 1);
    set_limit(RLIMIT_NPROC, RLIM_INFINITY);
    EXPECT_TRUE(salted_kernel_works(open_device("cpu").with_threads(2), 1, 4'000'000));
    EXPECT_GT(thread_count(), 1);
  }));
}

}  // namespace
}  // namespace randjit::test
