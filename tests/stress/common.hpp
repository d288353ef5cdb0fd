#pragma once

#include <filesystem>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"
#include "support/child.hpp"
#include "support/process.hpp"
#include "support/sample.hpp"

namespace randjit::test {

/// `address`, `thread`, or empty in an ordinary build.
inline constexpr std::string_view sanitizer = RANDJIT_SANITIZE;

/// Gives each test an empty disk cache of its own.
class Stress : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::filesystem::path scratch_;
  std::filesystem::path cache_;
};

/// The bit patterns of the whole tensor.
std::vector<u64> bits_of(const Client& client, const Request& request);

/// Uses every part of the library that keeps something for later calls, and returns what it made.
std::vector<u64> use_everything(const Client& client);

/// Whether a kernel that no other `salt` shares stores the right values in `count` elements.
bool salted_kernel_works(const Client& client, u32 salt, u64 count = 3);

/// Pushes `entries` older ones out of the device's cache, for the price of one compile.
void crowd_cache(const Client& client, int entries);

/// What `compute` returns in a forked process. This one stays as it was, with nothing set up.
std::vector<u64> from_child(FunctionRef<std::vector<u64>()> compute);

/// Calls `action`, which may throw, at this thread's `n`th `operator new` from now on.
/// Zero cancels it.
void at_allocation(u64 n, void (*action)());

}  // namespace randjit::test
