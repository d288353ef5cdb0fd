#include "random_program.hpp"

#include <bitset>

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/device.hpp"
#include "support/suite.hpp"

// For a longer run, or one program: RANDJIT_TEST_PROGRAMS=5000 RANDJIT_TEST_SEED=100 core_test

namespace randjit {
namespace {

using detail::Op;
using detail::Parameter;
using Buffers = std::vector<std::vector<u64>>;

constexpr u64 usual_programs = 12;

u64 setting(const char* name, u64 otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// What each buffer holds after a launch.
Buffers run(const Client& client, const test::RandomProgram& made, u64 seed) {
  std::vector<Handle> handles(made.arguments.size());
  std::vector<u64> words;
  for (std::size_t n = 0; n < handles.size(); ++n) {
    const bool scalar = made.program.parameters[n].kind == Parameter::Kind::scalar;
    if (!scalar) handles[n] = client.create_from(made.arguments[n]);
    words.push_back(scalar ? made.arguments[n][0] : std::bit_cast<u64>(handles[n].data()));
  }
  client.device()
      .kernel("random program " + std::to_string(seed), [&] { return made.program; })
      ->launch({words, made.count, client.queue()});
  Buffers buffers;
  for (const Handle& handle : handles) {
    buffers.push_back(handle.size() != 0 ? client.read<u64>(handle) : std::vector<u64>());
  }
  return buffers;
}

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

void expect_the_interpreters_bits(const Client& client, u64 seed) {
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  const test::RandomProgram made = test::random_program(seed);
  const Buffers want = run(open_device("reference"), made, seed);
  const Buffers got = run(client, made, seed);
  for (std::size_t n = 0; n < want.size(); ++n) {
    const auto [wanted, found] = std::ranges::mismatch(want[n], got[n]);
    ASSERT_TRUE(wanted == want[n].end())
        << "buffer $" << n << " at byte " << 8 * (wanted - want[n].begin()) << " holds " << std::hex
        << *found << " and not " << *wanted << " after\n"
        << to_string(made.program);
  }
}

TEST_P(RandomPrograms, GiveTheInterpretersBits) {
  const u64 first = setting("RANDJIT_TEST_SEED", 0);
  const u64 count = setting("RANDJIT_TEST_PROGRAMS", usual_programs);
  for (u64 seed = first; seed < first + count && !HasFailure(); ++seed) {
    expect_the_interpreters_bits(client(), seed);
  }
}

// NVRTC misplaces this load unless the index is hidden from it. It gets smaller kernels right.
TEST_P(RandomPrograms, LoadALineWhoseIndexWrapsIntoBounds) {
  constexpr u64 seed = 3669;
  ASSERT_NE(
      to_string(test::random_program(seed).program).find("load x4 $10 %58, 2:u64, %73, 257:u32"),
      std::string::npos)
      << "the generator has changed, so this seed is another program";
  expect_the_interpreters_bits(client(), seed);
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
  std::bitset<static_cast<std::size_t>(Op::item) + 1> operations;
  std::bitset<all_dtypes.size()> types;
  for (u64 seed = 0; seed < usual_programs; ++seed) {
    const detail::Program program = test::random_program(seed).program;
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
