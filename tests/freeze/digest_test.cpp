// Other tests show that the values are right. These show that they have not changed, on any device.

#include <fmt/format.h>

#include <set>

#include "digests/digests.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

constexpr const char* how_to_add = "; run: cmake --build build --target add_digests";

const DigestTable& table_named(const std::string& name) {
  return *std::ranges::find(digest_tables(), name, &DigestTable::name);
}

/// The same for the lines that differ only in what is passed at launch.
u64 kernel_hash(const DigestLine& line) {
  std::string kernel = line.subject;
  if (line.is_request()) {
    const Request request = Request::from_json(line.subject);
    kernel =
        Request{
            .distribution = request.distribution, .dtype = request.dtype, .engine = request.engine}
            .to_json();
  }
  return hash_of(std::as_bytes(std::span(kernel)));
}

class Digests : public DeviceTest {
 protected:
  /// Compiling takes most of the time, so beyond `cpu` and `reference` a device checks an eighth of
  /// the kernels.
  static bool is_checked(const DigestLine& line) {
    const std::string& device = GetParam();
    if (device == "cpu" || std::getenv("RANDJIT_TEST_ALL_DIGESTS") != nullptr) return true;
    return !line.is_long() && (device == "reference" || kernel_hash(line) % 8 == 0);
  }

  void expect_unchanged(const std::string& table) const {
    int checked = 0;
    for (const DigestLine& line : table_named(table).read()) {
      if (!is_checked(line)) continue;
      SCOPED_TRACE(line.subject);
      ASSERT_NE(line.digest, unknown_digest) << "the line has no digest" << how_to_add;
      EXPECT_EQ(line.compute(client()), line.digest) << "released values have changed";
      ++checked;
    }
    EXPECT_GT(checked, 0);
  }
};
RANDJIT_ON_EVERY_DEVICE(Digests);
// `cpu` has only one of these forms.
INSTANTIATE_TEST_SUITE_P(Forms, Digests, testing::Values("as:znver3", "as:x86-64-v4"), name_from);

TEST_P(Digests, OfTheNativeStream) { expect_unchanged("native"); }
TEST_P(Digests, OfExpressions) { expect_unchanged("expressions"); }
TEST_P(Digests, OfForeignStreams) { expect_unchanged("streams"); }
TEST_P(Digests, OfKeysAndDraws) { expect_unchanged("programs"); }

/// scripts/gpu-check names a device here. Each line is then a test, so that it can share them out
/// among processes and knows which of them a time-out has left.
const char* device_for_each() { return std::getenv("RANDJIT_TEST_EACH_DIGEST_ON"); }

struct NamedLine {
  std::string name;
  DigestLine line;

  friend void PrintTo(const NamedLine& each, std::ostream* out) { *out << each.name; }
};

std::vector<NamedLine> each_line() {
  std::vector<NamedLine> lines;
  if (device_for_each() == nullptr) return lines;
  for (const DigestTable& table : digest_tables()) {
    int number = 0;
    for (const DigestLine& line : table.read()) {
      lines.push_back({fmt::format("{}_{}", table.name, ++number), line});
    }
    if (number == 0) throw std::runtime_error(table.path() + " has no lines");
  }
  return lines;
}

class Digest : public testing::TestWithParam<NamedLine> {};
INSTANTIATE_TEST_SUITE_P(Each, Digest, testing::ValuesIn(each_line()),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Digest);

TEST_P(Digest, IsUnchanged) {
  std::optional<Client> client;
  try {
    client = open_test_device(device_for_each());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    GTEST_SKIP() << error.what();
  }
  const DigestLine& line = GetParam().line;
  EXPECT_EQ(line.compute(*client), line.digest) << line.subject;
}

TEST(DigestTables, CoverTheRegistries) {
  for (const DigestTable& table : digest_tables()) {
    EXPECT_EQ(table.missing(), std::vector<std::string>{}) << "these have no line" << how_to_add;
  }
}

/// Only a family's author knows its regimes, so such lines are written by hand.
TEST(DigestTables, GiveEveryFamilyItsParametersAsTensors) {
  std::set<std::string> given;
  for (const DigestLine& line : table_named("native").read()) {
    const Request request = Request::from_json(line.subject);
    for (const auto& [name, value] : request.params) {
      if (std::holds_alternative<ParamArray>(value)) given.insert(request.distribution + name);
    }
  }
  for (const Family& each : registered_families()) {
    for (const Param& param : each.spec().params) {
      const bool is_a_length = param.optional && param.rank() == 0;
      EXPECT_TRUE(is_a_length || given.contains(each.name() + param.name))
          << "no line of native.txt has a list for " << param.name << " of " << each.name();
    }
  }
}

}  // namespace
}  // namespace randjit::test
