#include "support/random_program.hpp"

#include <bitset>

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/device.hpp"
#include "support/suite.hpp"

// For a longer run, or one program: RANDJIT_TEST_PROGRAMS=5000 RANDJIT_TEST_SEED=100 core_test

namespace randjit {
namespace {

using detail::Op;
using test::setting;
using test::Teamwork;

constexpr u64 usual_programs = 12;

std::vector<std::string> compiling_devices() {
  std::vector<std::string> devices = test::suite_devices();
  std::erase(devices, "reference");
  devices.insert(devices.end(),
                 {"as:x86-64-v4", "as:znver3", "as:neoverse-v2", "qemu:neoverse-n1"});
#if defined(__x86_64__)
  devices.emplace_back("cpu:x86-64-v3");
#endif
  // NVRTC has another optimiser for the newest GPUs.
  devices.insert(devices.end(), {"ptx:sm_120", "cuda-source"});
  return devices;
}

class RandomPrograms : public test::DeviceTest {};
INSTANTIATE_TEST_SUITE_P(Devices, RandomPrograms, testing::ValuesIn(compiling_devices()),
                         test::name_from);

void expect_the_interpreters_bits(const Client& client, u64 seed, Teamwork teamwork = {}) {
  const std::string difference = first_difference(client, random_program(seed, teamwork));
  EXPECT_TRUE(difference.empty()) << "seed " << seed << ": " << difference;
}

void expect_them_of_many(const Client& client, Teamwork teamwork) {
  const u64 first = setting("RANDJIT_TEST_SEED", 0);
  const u64 count = setting("RANDJIT_TEST_PROGRAMS", usual_programs);
  for (u64 seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    expect_the_interpreters_bits(client, seed, teamwork);
  }
}

TEST_P(RandomPrograms, GiveTheInterpretersBits) { expect_them_of_many(client(), Teamwork::none); }

TEST_P(RandomPrograms, GiveThemWhenUnitsCooperate) {
  if (GetParam() == "cuda-source") GTEST_SKIP() << "it has no cubes; tests/pocl builds this source";
  expect_them_of_many(client(), Teamwork::planes);
}

// NVRTC misplaces this load unless the index is hidden from it. It gets smaller kernels right.
TEST_P(RandomPrograms, LoadALineWhoseIndexWrapsIntoBounds) {
  std::vector<DType> types(all_dtypes.begin(), all_dtypes.end());
  std::erase_if(types, is_quarter);
  const test::RandomProgram made = random_program(3669, Teamwork::none, types);
  ASSERT_NE(to_string(made.program).find("load x4 $10 %58, 2:u64, %73, 257:u32"), std::string::npos)
      << "the generator has changed, so this seed is another program";
  EXPECT_EQ(first_difference(client(), made), "");
}

class OtherProcessors : public test::DeviceTest {};
INSTANTIATE_TEST_SUITE_P(Devices, OtherProcessors, testing::Values("cpu"), test::name_from);

TEST_P(OtherProcessors, CompileRandomPrograms) {
  const u64 first = setting("RANDJIT_TEST_SEED", 0);
  for (u64 seed = first; seed < first + setting("RANDJIT_TEST_PROGRAMS", 4); ++seed) {
    const detail::Program program = test::random_program(seed).program;
    for (const char* processor : {"x86-64-v4", "neoverse-v2"}) {
      EXPECT_NO_THROW(cpu_assembly(program, processor)) << processor << ", seed " << seed;
    }
  }
}

TEST(RandomProgram, TheUsualOnesUseEveryOperationAndType) {
  std::bitset<static_cast<std::size_t>(Op::each_unit)> operations;
  // The tests of invalid elements cover it.
  operations.set(static_cast<std::size_t>(Op::fail));
  // Its result depends on timing. The tests of Ctrl-C cover it.
  operations.set(static_cast<std::size_t>(Op::interrupted));
  std::bitset<all_dtypes.size()> types;
  for (u64 n = 0; n < 2 * usual_programs; ++n) {
    const detail::Program program =
        random_program(n / 2, n % 2 == 0 ? Teamwork::none : Teamwork::planes).program;
    program.walk(program.body, [&](detail::Id id) {
      operations.set(static_cast<std::size_t>(program[id].op));
      types.set(static_cast<std::size_t>(program[id].type));
    });
  }
  EXPECT_TRUE(operations.all()) << operations;
  EXPECT_TRUE(types.all()) << types;
}

}  // namespace
}  // namespace randjit
