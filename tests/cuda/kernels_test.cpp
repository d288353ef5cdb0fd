// What NVRTC makes of the emitted source, for everything in the registries.

#include <fmt/format.h>

#include <cfenv>

#include "common.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/distributions/streams/stream.hpp"
#include "support/cuda/ptx.hpp"
#include "support/stream_examples.hpp"

namespace randjit {
namespace {

using detail::compile_to_ptx;
using test::sample_bits;
using test::some_key;
using test::stream_examples;
using test::StreamExample;
using test::ptx::inexact_opcode;

/// A way to run CUDA source. Each has dtypes of its own, so that few kernels cover many.
struct Route {
  std::string device;
  std::vector<DType> preferred;
};

const std::vector<Route> routes{{"ptx:sm_75", {DType::bf16, DType::u8}},
                                {"ptx:sm_80", {DType::f16, DType::i16}},
                                {"ptx:sm_90", {}},
                                {"ptx:sm_120", {DType::f64, DType::u64}},
                                {"cuda-source", {}},
                                {"cuda", {}}};

std::vector<std::string> route_names() {
  std::vector<std::string> names(routes.size());
  std::ranges::transform(routes, names.begin(), &Route::device);
  return names;
}

class Registered : public test::DeviceTest {
 protected:
  static std::vector<DType> dtypes_for(const Family& each) {
    std::vector<DType> dtypes;
    for (const Route& route : routes) {
      if (route.device != GetParam() && GetParam() != "cuda") continue;
      const auto found =
          std::ranges::find_if(route.preferred, [&](DType dtype) { return each.supports(dtype); });
      dtypes.push_back(found != route.preferred.end() ? *found : each.default_dtype());
    }
    return dtypes;
  }

  /// Whole lines in a loop with a ragged end, then a window in which no line is aligned.
  void check(const Distribution& distribution, DType dtype, Engine engine) const {
    SCOPED_TRACE(
        fmt::format("{} {} {}", distribution.family().name(), name_of(dtype), name_of(engine)));
    const Family& each = distribution.family();
    // There are only 2^32 Sobol points.
    const i64 carry = i64{1} << (each.name() == "sobol" ? 31 : 34);
    Window shifted{each.example_shape(i64{1} << 40), {carry - 37}};
    if (each.spans_last_axis()) shifted.start.push_back(0);
    const i64 many = 9001 / element_count(each.example_shape(1));
    for (const auto& [size, window] :
         {std::pair(many, std::optional<Window>()), std::pair(i64{99}, std::optional(shifted))}) {
      const FillOptions options{.engine = engine, .window = window};
      const Dims shape = each.example_shape(size);
      ASSERT_EQ(sample_bits(client(), some_key, distribution, dtype, shape, options),
                sample_bits(host_, some_key, distribution, dtype, shape, options));
    }
    expect_exact(trace_fill(client().properties(), distribution, dtype, engine));
  }

  void check(const StreamExample& example) const {
    SCOPED_TRACE(example.name);
    const auto bits_on = [&](const Client& device) {
      const Handle out = device.empty(element_count(example.shape) * size_of(example.dtype));
      fill(device, example.call, TensorRef(out, example.dtype, example.shape));
      return test::read_bits(device, out, example.dtype);
    };
    EXPECT_EQ(bits_on(client()), bits_on(host_));
    expect_exact(example.tensor().trace(client().properties()));
  }

 private:
  /// The PTX is the one that just ran, so it comes from the disk cache.
  void expect_exact(const detail::Program& program) const {
    if (!GetParam().starts_with("ptx:")) return;
    const int gpu = test::stand_in::gpus.at(client().properties().place.ordinal).arch;
    const detail::Nvrtc& nvrtc = detail::Nvrtc::find();
    const detail::CudaTarget target{detail::choose_target(gpu, nvrtc.archs()).arch,
                                    detail::CodeFormat::ptx};
    EXPECT_EQ(inexact_opcode(nvrtc.compile(emit_cuda(program), target)), "");
  }

  Client host_ = test::host();
};
INSTANTIATE_TEST_SUITE_P(Devices, Registered, testing::ValuesIn(route_names()), test::name_from);

TEST_P(Registered, FamiliesGiveTheCpusBits) {
  for (const Family& each : registered_families()) {
    for (const DType dtype : dtypes_for(each)) check(each.example(), dtype, Engine::philox4x32_10);
  }
}

TEST_P(Registered, EnginesGiveTheCpusBits) {
  for (const Engine engine : all_engines()) check(family("bits")(), DType::u32, engine);
}

TEST_P(Registered, StreamsGiveTheCpusBits) {
  // There are many, so each runs on sm_90, on a GPU, and on one of the other routes.
  const std::array others{"ptx:sm_75", "ptx:sm_80", "ptx:sm_120", "cuda-source"};
  std::size_t turn = 0;
  for (const StreamExample& example : stream_examples()) {
    const bool drawn = GetParam() == others[turn++ % others.size()];
    if (drawn || GetParam() == "ptx:sm_90" || GetParam() == "cuda") check(example);
  }
}

class Compiler : public test::NeedsNvrtc {
 protected:
  /// The PTX of a kernel that sets `*x` to an expression.
  static std::string ptx_of(std::string_view expression) {
    return compile_to_ptx(
        fmt::format("extern \"C\" __global__ void k(float* x) {{ *x = {}; }}", expression),
        "sm_90");
  }
};

TEST_F(Compiler, NeverContractsOrApproximates) {
  const std::string ptx = ptx_of("x[1] * x[2] + sqrtf(x[3]) / x[4]");
  EXPECT_EQ(inexact_opcode(ptx), "");
  EXPECT_EQ(ptx.find("fma"), std::string::npos);
}

TEST_F(Compiler, FoldsInTheDefaultRoundingMode) {
  // Unique, so that no earlier result comes from the disk.
  const std::string expression = fmt::format("sqrtf(2.0f) /* {} */", time(nullptr));
  std::fesetround(FE_UPWARD);
  const std::string ptx = ptx_of(expression);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_NE(ptx.find(std::to_string(0x3FB504F3)), std::string::npos) << ptx;
}

TEST_F(Compiler, ReportsBadSourceAndUnknownArchitectures) {
  EXPECT_REJECTS(ptx_of("nonsense"), "NVRTC", "\"nonsense\" is undefined");
  EXPECT_REJECTS(compile_to_ptx("", "sm_91"), "architecture", "sm_91", "sm_90");
}

TEST_F(Compiler, BothChecksOfPtxCatchAnApproximation) {
  const std::string ptx = ptx_of("__sinf(*x)");
  EXPECT_EQ(inexact_opcode(ptx), "sin.approx.f32");
  EXPECT_REJECTS(test::ptx::Module{ptx}, "does not know", "sin.approx.f32");
}

TEST(PtxCheck, PassesOverAFunctionOnlyIfNothingCallsIt) {
  const std::string function = "\n.func unused() { ret; }";
  EXPECT_EQ(test::ptx::Module(".entry k() { ret; }" + function).entry(), "k");
  EXPECT_REJECTS(test::ptx::Module(".entry k() { call.uni unused, (); }" + function), "call.uni");
  EXPECT_REJECTS(test::ptx::Module(function + ".entry k() { ret; }"), ".func");
}

TEST(PtxCheck, CatchesFlushingAndContractibleOpcodes) {
  for (const std::string opcode : {"add.f32", "mul.f64", "fma.rn.ftz.f32", "div.full.f32"}) {
    const std::string ptx = ".entry k() { .reg .f32 %f<2>; " + opcode + " %f1, %f0, %f0; }";
    EXPECT_EQ(inexact_opcode(ptx), opcode);
    EXPECT_REJECTS(test::ptx::Module{ptx}, opcode);
  }
}

}  // namespace
}  // namespace randjit
