// Other tests show that the values are right. These show that they have not changed, on any device.

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <set>

#include "randjit/distributions/registry.hpp"
#include "support/paths.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class Digests : public test::DeviceTest {
 protected:
  /// The line of the digest file for 1,000 draws of a family's example.
  std::string line_for(const Family& of, DType dtype, Engine engine) const {
    const auto bits = test::sample_bits(client(), Key::from_seed(42), of.example(), dtype,
                                        of.example_shape(1000), {.engine = engine});
    return fmt::format("{} {} {} {:016x}", of.name(), name_of(dtype), name_of(engine),
                       XXH3_64bits(bits.data(), bits.size() * sizeof(u64)));
  }
};
// The other devices are compared with these two family by family.
INSTANTIATE_TEST_SUITE_P(Devices, Digests, testing::Values("reference", "cpu", "cuda"),
                         test::name_from);

TEST_P(Digests, OfEveryFamilyAndEngineAreAsCommitted) {
  std::set<std::string> committed;
  std::ifstream file(test::source_path("tests/vectors/native_digests.txt"));
  for (std::string line; std::getline(file, line);) committed.insert(line);
  const auto expect = [&](const Family& of, DType dtype, Engine engine) {
    const std::string line = line_for(of, dtype, engine);
    EXPECT_TRUE(committed.contains(line)) << "not in native_digests.txt: " << line;
  };
  for (const Family& each : registered_families()) {
    expect(each, each.default_dtype(), Engine::philox4x32_10);
    if (each.spec().outcome == Outcome::continuous) expect(each, DType::f64, Engine::philox4x32_10);
  }
  for (const Engine engine : all_engines()) expect(family("normal"), DType::bf16, engine);
}

}  // namespace
}  // namespace randjit
