#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>

#include "randjit/core/error.hpp"
#include "randjit/core/function_ref.hpp"
#include "support/devices.hpp"

namespace randjit::test {

/// A fixture whose tests run once on each device, and skip where it is unavailable.
/// Derive a suite from it and give that to `RANDJIT_ON_EVERY_DEVICE`.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      client_ = open_test_device(GetParam());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }
  const Client& client() const { return *client_; }

 private:
  std::optional<Client> client_;
};

/// A string parameter as a test's name.
inline std::string name_from(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

/// Whether `action` throws an Error whose message has every one of `parts`.
inline testing::AssertionResult fails_with(FunctionRef<void()> action,
                                           std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view part : parts) {
      if (message.find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << "\"" << message << "\" lacks \"" << part << "\"";
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace randjit::test

#define RANDJIT_ON_EVERY_DEVICE(Suite)                                                        \
  INSTANTIATE_TEST_SUITE_P(Devices, Suite, testing::ValuesIn(randjit::test::suite_devices()), \
                           randjit::test::name_from)

/// `EXPECT_REJECTS(statement, "part of the message", ...)`
#define EXPECT_REJECTS(statement, ...) \
  EXPECT_TRUE(randjit::test::fails_with([&] { statement; }, {__VA_ARGS__}))
