#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "randjit/backends/detail/caching_device.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/detail/disk_cache.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/kernel.hpp"
#include "support/child.hpp"
#include "support/devices.hpp"
#include "support/suite.hpp"

namespace randjit::detail {
namespace {

namespace fs = std::filesystem;

/// Counts traces and compiles, and runs nothing.
class CountingDevice final : public CachingDevice {
 public:
  using CachingDevice::CachingDevice;

  std::shared_ptr<const Executable> get(const std::string& key, const std::string& name) {
    return kernel(KernelId(key), [&] {
      ++traces;
      Program program;
      program.name = "randjit_" + name;
      return program;
    });
  }

  std::atomic<int> traces = 0;
  std::atomic<int> compiles = 0;
  std::function<void(const Program&)> on_compile = [](const Program&) {};

 private:
  struct Nothing final : Executable {
    void launch(const Launch&) const override {}
    bool can_fail() const override { return false; }
  };
  std::shared_ptr<const Executable> compile(const Source& source) override {
    on_compile(source.program());
    ++compiles;
    return std::make_shared<Nothing>();
  }
  const DeviceProperties& properties() const override { return properties_; }
  Handle allocate(std::size_t) override { return {}; }
  void write(void*, std::span<const std::byte>, const Queue&) override {}
  void read(const void*, std::span<std::byte>, const Queue&) override {}
  void sync(const Queue&) override {}

  DeviceProperties properties_;
};

TEST(MemoryCache, TracesOncePerKeyAndCompilesOncePerProgram) {
  CountingDevice device;
  const auto first = device.get("a", "same");
  EXPECT_EQ(device.get("a", "same"), first);
  EXPECT_EQ(device.get("b", "same"), first);
  EXPECT_NE(device.get("c", "other"), first);
  EXPECT_EQ(device.traces, 3);
  EXPECT_EQ(device.compiles, 2);
}

TEST(MemoryCache, DropsTheLeastRecentlyUsedButNotWhatIsHeld) {
  CountingDevice device(6);
  const std::weak_ptr cold = device.get("cold", "cold");
  const auto held = device.get("held", "held");
  for (int n = 0; n < 20; ++n) {
    device.get("hot", "hot");
    device.get(std::to_string(n), std::to_string(n));
  }
  EXPECT_EQ(device.traces, 23);
  EXPECT_TRUE(cold.expired());
  EXPECT_EQ(held.use_count(), 1);
}

TEST(MemoryCache, RacingThreadsCompileOnceWhileOtherKeysGoAhead) {
  CountingDevice device;
  std::latch entered(1);
  std::latch other_done(1);
  device.on_compile = [&](const Program& program) {
    if (program.name != "randjit_slow") return;
    entered.count_down();
    other_done.wait();
  };
  std::vector<std::jthread> threads(8);
  for (auto& thread : threads) thread = std::jthread([&] { device.get("slow", "slow"); });
  entered.wait();
  device.get("quick", "quick");
  other_done.count_down();
  threads.clear();
  EXPECT_EQ(device.compiles, 2);
}

TEST(MemoryCache, AFailedCompileIsTriedAgain) {
  CountingDevice device;
  device.on_compile = [](const Program&) { reject("not today"); };
  EXPECT_REJECTS(device.get("a", "a"), "not today");
  device.on_compile = [](const Program&) {};
  EXPECT_NE(device.get("a", "a"), nullptr);
}

class DiskCache : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "randjit-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    folder_ = root_ / "nested/cache";
    set("RANDJIT_CACHE_DIR", folder_);
    set("RANDJIT_CACHE_BYTES", "");
  }
  void TearDown() override {
    for (const auto& [name, value] : saved_) setenv(name.c_str(), value.c_str(), 1);
    fs::remove_all(root_);
  }

  void set(const char* name, const std::string& value) {
    const char* before = getenv(name);
    saved_.try_emplace(name, before != nullptr ? before : "");
    setenv(name, value.c_str(), 1);
  }

  /// Whether the entry had to be built. Either way it must come back whole.
  static bool builds(const std::string& name) {
    std::string payload = name + std::string(1000, '\0') + name;
    bool built = false;
    const auto got = cached_on_disk({"version 1", name}, [&] { return built = true, payload; });
    if (got != payload) throw std::runtime_error("wrong payload");
    return built;
  }

  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  fs::path root_;
  fs::path folder_;

 private:
  std::map<std::string, std::string> saved_;
};

TEST_F(DiskCache, StoresPrivatelyAndFindsByEveryPartOfTheIdentity) {
  EXPECT_TRUE(builds("a"));
  EXPECT_FALSE(builds("a"));
  EXPECT_TRUE(builds("b"));
  EXPECT_EQ(cached_on_disk({"version 2", "a"}, [] { return "newer"; }), "newer");
  EXPECT_EQ(cached_on_disk({"version ", "1a"}, [] { return "cut elsewhere"; }), "cut elsewhere");
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms{0700});
  for (const fs::path& file : files()) EXPECT_EQ(fs::status(file).permissions(), fs::perms{0600});
}

TEST_F(DiskCache, DamagedEntriesAreRebuiltAndReplaced) {
  builds("other");
  const fs::path other = root_ / "other";
  fs::rename(files().at(0), other);
  builds("a");
  const fs::path entry = files().at(0);
  const std::vector<std::function<void()>> damages{
      [&] { fs::resize_file(entry, 0); },
      [&] { fs::resize_file(entry, 500); },
      [&] { std::fstream(entry).seekp(700).put('x'); },
      [&] { fs::rename(other, entry); },
      [&] { fs::permissions(entry, fs::perms{0666}); },
  };
  for (const auto& damage : damages) {
    damage();
    EXPECT_TRUE(builds("a"));
    EXPECT_FALSE(builds("a"));
  }
}

TEST_F(DiskCache, SixteenColdProcessesAllSucceed) {
  std::vector<pid_t> children(16);
  for (pid_t& child : children) {
    child = test::start_child([] {
      for (int n = 0; n < 20; ++n) builds(std::to_string(n));
      return true;
    });
  }
  for (const pid_t child : children) EXPECT_TRUE(test::child_passed(child));
  EXPECT_EQ(files().size(), 20U);
  EXPECT_FALSE(builds("19"));
}

TEST_F(DiskCache, AReadOnlyFolderIsStillRead) {
  // Root writes anywhere, so it runs this as an ordinary user.
  constexpr uid_t nobody = 65534;
  const bool is_root = geteuid() == 0;
  if (is_root && chown(root_.c_str(), nobody, nobody) != 0) GTEST_SKIP() << "no user but root";
  EXPECT_TRUE(test::child_passed(test::start_child([&] {
    if (is_root && setuid(nobody) != 0) return false;
    builds("a");
    fs::permissions(folder_, fs::perms{0500});
    return !builds("a") && builds("b") && builds("b");
  })));
  fs::permissions(folder_, fs::perms{0700});
}

TEST_F(DiskCache, AFolderThatOthersCanWriteOrThatCannotExistIsNotUsed) {
  builds("a");
  fs::permissions(folder_, fs::perms{0777});
  EXPECT_TRUE(builds("a"));
  set("RANDJIT_CACHE_DIR", files().at(0) / "under a file");
  EXPECT_TRUE(builds("a"));
  EXPECT_TRUE(builds("a"));
}

TEST_F(DiskCache, ANewDeviceFindsALastingKeysKernelWithoutTracing) {
  try {
    cpu_target("");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const Kernel kernel{"seven", [](Unit unit, Out<u32> out) { out.store(unit.absolute_pos(), 7); }};
  const auto traces = [&](bool lasts, const char* processor = "x86-64-v3") {
    std::vector<u32> out(3);
    bool traced = false;
    detail::KernelId id("seven");
    if (lasts) id.mark_lasting();
    const auto executable =
        test::open_test_device(std::string("as:") + processor).device().kernel(id, [&] {
          traced = true;
          return kernel.trace({2}, std::array<Argument, 1>{TensorRef::of(out)});
        });
    const std::array<u64, 5> arguments{std::bit_cast<u64>(out.data()), 3, 3, 3, 1};
    executable->launch({arguments, {1}, {}});
    EXPECT_EQ(out, (std::vector<u32>{7, 7, 0}));
    return traced;
  };
  EXPECT_TRUE(traces(true));
  EXPECT_FALSE(traces(true));
  EXPECT_TRUE(traces(false));
  EXPECT_TRUE(traces(false));
  // Either of its two entries may be evicted alone.
  ASSERT_EQ(files().size(), 2U);
  for (const fs::path& file : files()) {
    fs::remove(file);
    EXPECT_TRUE(traces(true));
  }
  EXPECT_TRUE(traces(true, "x86-64-v4"));
}

TEST_F(DiskCache, EvictsTheLeastRecentlyUsedAndNothingElse) {
  set("RANDJIT_CACHE_BYTES", "3500");
  builds("hot");
  std::ofstream(folder_ / "notes.txt") << std::string(5000, 'x');
  for (int n = 0; n < 6; ++n) {
    for (const fs::path& file : files()) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
    }
    EXPECT_FALSE(builds("hot"));
    builds(std::to_string(n));
  }
  EXPECT_EQ(files().size(), 4U);
  EXPECT_TRUE(fs::exists(folder_ / "notes.txt"));
  EXPECT_FALSE(builds("5"));
  EXPECT_TRUE(builds("0"));
}

TEST_F(DiskCache, SettingsMoveItAndTurnItOff) {
  set("RANDJIT_CACHE_BYTES", "0");
  builds("a");
  EXPECT_TRUE(fs::is_empty(root_));
  set("RANDJIT_CACHE_BYTES", "1GB");
  EXPECT_REJECTS(builds("a"), "RANDJIT_CACHE_BYTES", "1GB", "number of bytes");

  set("RANDJIT_CACHE_BYTES", "");
  set("RANDJIT_CACHE_DIR", "");
  fs::create_directory(root_ / "home");
  set("HOME", root_ / "home");
  set("XDG_CACHE_HOME", root_ / "xdg");
  builds("a");
  EXPECT_FALSE(fs::is_empty(root_ / "xdg/randjit"));
  set("XDG_CACHE_HOME", "");
  builds("a");
  EXPECT_FALSE(fs::is_empty(root_ / "home/.cache/randjit"));
  set("HOME", "");
  EXPECT_TRUE(builds("a"));
}

}  // namespace
}  // namespace randjit::detail
