#pragma once

#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/cuda/stand_in.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {

inline constexpr Key some_key{0x452821E638D01377, 0xBE5466CF34E90C6C};

/// The CPU, or the interpreter in a build without it.
inline Client host() { return open_device(list_devices().front().available ? "cpu" : "reference"); }

/// A fixture that skips where NVRTC is missing.
class NeedsNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      detail::Nvrtc::find();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace randjit::test
