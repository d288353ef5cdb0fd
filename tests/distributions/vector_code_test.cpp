// The shape of the CPU's code, including for processors that this machine is not.

#include "randjit/backends/detail/cpu.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class VectorCode : public test::DeviceTest {
 protected:
  detail::Program dense(const char* name, DType dtype,
                        Engine engine = Engine::philox4x32_10) const {
    return trace_fill(client().properties(), family(name).example(), dtype, engine);
  }
};
INSTANTIATE_TEST_SUITE_P(Devices, VectorCode, testing::Values("cpu"), test::name_from);

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

TEST_P(VectorCode, AContiguousOutputNeverBecomesAScatter) {
  for (const int lanes : {4, 8, 16}) {
    for (const Engine engine : all_engines()) {
      for (const DType dtype : {DType::bf16, DType::f32, DType::f64}) {
        EXPECT_FALSE(
            has(emit_llvm(dense("normal", dtype, engine), {.lanes = lanes}).text, "scatter"))
            << name_of(engine) << " " << name_of(dtype) << " " << lanes;
      }
    }
  }
  // Retried elements do lie apart, which shows that the search above can find something.
  EXPECT_TRUE(has(emit_llvm(dense("gamma", DType::f32), {}).text, "scatter"));
}

TEST_P(VectorCode, EachInstructionSetGetsItsFullWidth) {
  const detail::Program normal = dense("normal", DType::f32);
  for (const auto& [processor, root] : {std::pair{"x86-64-v3", "vsqrtps\t%ymm"},
                                        {"skylake-avx512", "vsqrtps\t%zmm"},
                                        {"neoverse-v2", "fsqrt\tv"}}) {
    EXPECT_TRUE(has(cpu_assembly(normal, processor), root)) << processor;
  }
}

TEST_P(VectorCode, PhiloxMultipliesOnceWhereMultipliesAreScarce) {
  const detail::Program bits = dense("bits", DType::u32);
  EXPECT_TRUE(has(cpu_assembly(bits, "znver3"), "vpmulld"));
  EXPECT_FALSE(has(cpu_assembly(bits, "skylake"), "vpmulld"));
  EXPECT_FALSE(has(cpu_assembly(bits, "neoverse-n1"), "\tmul\tv"));
}

TEST_P(VectorCode, OnlyKernelsThatOutrunMemoryBypassTheCaches) {
  const auto streams = [&](const char* name, Engine engine) {
    return has(cpu_assembly(dense(name, DType::f32, engine), "znver3"), "vmovnt");
  };
  EXPECT_TRUE(streams("uniform", Engine::ars4x32_7));
  EXPECT_FALSE(streams("normal", Engine::philox4x32_10));
}

TEST_P(VectorCode, AFillThatBypassesTheCachesMatchesItsWindows) {
  constexpr i64 count = (i64{9} << 20) + 77;
  const FillOptions whole{.engine = Engine::ars4x32_7};
  const Handle memory = client().empty((count + 4) * sizeof(u32));
  // Aligned to a cache line, to 16 bytes, and too little for such stores.
  for (const int offset : {0, 4, 1}) {
    u32* const first = static_cast<u32*>(memory.data()) + offset;
    std::fill_n(first, count, 0);
    const std::span<u32> words(first, count);
    fill(client(), Key{1, 2}, family("bits")(), TensorRef::of(words), whole);
    std::vector<u32> part(count / 2);
    for (const i64 start : {i64{0}, count / 4, count - (count / 2)}) {
      fill(client(), Key{1, 2}, family("bits")(), TensorRef::of(part),
           {.engine = whole.engine, .window = Window{{count}, {start}}});
      EXPECT_TRUE(std::ranges::equal(part, words.subspan(start, part.size()))) << start;
    }
  }
}

TEST_P(VectorCode, EachProcessorGetsItsWidestAesInstruction) {
  const detail::Program bits = dense("bits", DType::u32, Engine::ars4x32_7);
  for (const auto& [processor, round] : {std::pair{"x86-64-v3", "mix_blocks"},
                                         {"skylake", "vaesenclast\t%xmm"},
                                         {"znver3", "vaesenclast\t%ymm"},
                                         {"icelake-server", "vaesenclast\t%zmm"},
                                         {"neoverse-n1", "aesmc\tv"}}) {
    EXPECT_TRUE(has(cpu_assembly(bits, processor), round)) << processor;
  }
}

TEST_P(VectorCode, AesBlocksAreTakenApartOnlyWhereWordsMeet) {
  const auto is_transposed = [&](const char* name) {
    const detail::CpuTarget target{.aes = detail::CpuTarget::Aes::x86};
    return has(emit_llvm(dense(name, DType::f32, Engine::ars4x32_7), target).text,
               "<i32 0, i32 4, i32 1, i32 5>");
  };
  EXPECT_FALSE(is_transposed("uniform"));
  EXPECT_FALSE(is_transposed("exponential"));
  EXPECT_TRUE(is_transposed("normal"));
}

}  // namespace
}  // namespace randjit
