// Real AArch64 machine code, under qemu, against the interpreter. RANDJIT_STRESS_FULL makes each
// processor run everything; otherwise the three share the cases out.

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/stream_examples.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

/// The baseline, a later one, and one with SVE2 and bf16 for which LLVM assumes no AES
/// instructions.
const std::array<std::string, 3> processors{"qemu:cortex-a53", "qemu:neoverse-n1",
                                            "qemu:neoverse-v2"};

class AArch64 : public test::DeviceTest {
 protected:
  static bool is_full() { return std::getenv("RANDJIT_STRESS_FULL") != nullptr; }
  bool is_my_turn() { return is_full() || processors[turn_++ % processors.size()] == GetParam(); }

  void expect_same(const Distribution& distribution, DType dtype, Engine engine) const {
    const auto on = [&](const Client& device) {
      return test::sample_bits(device, Key::from_seed(42), distribution, dtype,
                               distribution.family().example_shape(1003), {.engine = engine});
    };
    EXPECT_EQ(on(client()), on(open_device("reference")))
        << distribution.family().name() << " " << name_of(dtype) << " " << name_of(engine);
  }

 private:
  std::size_t turn_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Devices, AArch64, testing::ValuesIn(processors), test::name_from);

TEST_P(AArch64, RunsEveryFamily) {
  std::size_t count = 0;
  for (const Family& each : registered_families()) {
    const Engine in_turn = all_engines()[count++ % all_engines().size()];
    if (!is_my_turn()) continue;
    for (const Engine engine : all_engines()) {
      if (is_full() || engine == in_turn) expect_same(each.example(), each.default_dtype(), engine);
    }
    if (each.spec().outcome == Outcome::continuous) {
      expect_same(each.example(), DType::f64, Engine::philox4x32_10);
    }
  }
}

TEST_P(AArch64, RunsEveryEngineAndDtype) {
  for (const Engine engine : all_engines()) expect_same(family("bits")(), DType::u32, engine);
  for (const DType dtype : all_dtypes) {
    expect_same(is_float(dtype) ? family("normal")() : family("bernoulli")(0.3), dtype,
                Engine::philox4x32_10);
  }
  // The runner flushes these to zero unless the guard around kernels works.
  expect_same(family("uniform")(1e-42, 3e-41), DType::f32, Engine::philox4x32_10);
}

TEST_P(AArch64, RunsEveryStream) {
  for (const test::StreamExample& example : test::stream_examples()) {
    if (!is_my_turn()) continue;
    const auto on = [&](const Client& device) {
      const Handle memory = device.empty(element_count(example.shape) * size_of(example.dtype));
      fill(device, example.call, {memory, example.dtype, example.shape});
      return test::read_bits(device, memory, example.dtype);
    };
    EXPECT_EQ(on(client()), on(open_device("reference"))) << example.name;
  }
}

TEST_P(AArch64, UsesArmsAesInstructionsWhereItHasThem) {
  const std::string processor = GetParam().substr(GetParam().find(':') + 1);
  const detail::Program program =
      trace_fill(client().properties(), family("bits")(), DType::u32, Engine::ars4x32_7);
  EXPECT_EQ(detail::cpu_assembly(program, processor).find("aese") != std::string::npos,
            processor != "neoverse-v2");
}

}  // namespace
}  // namespace randjit
