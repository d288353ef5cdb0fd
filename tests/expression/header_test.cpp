// Exported headers, built by real compilers, against the library's bits.

#include "randjit/codegen/detail/header.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/detail/element.hpp"
#include "randjit/distributions/expression.hpp"
#include "support/cuda/ptx.hpp"
#include "support/paths.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

struct Case {
  std::string text;
  DType dtype;
  Engine engine = Engine::philox4x32_10;
  /// The header is made with s = 1, and called with this.
  std::optional<f64> s{};
};

const std::vector<Case> cases{
    {"normal(1, 0.3)", DType::f32},
    {"normal() * s + 0.1 + uniform() / 4", DType::f32, Engine::philox4x32_7, 0.7},
    {"s * (-log1p(-uniform())) ** (1 / s) + s", DType::f64, Engine::threefry2x32_20, 1.7},
    {"s * normal()", DType::f32, Engine::ars4x32_7, 1.7},
    {"s * normal()", DType::f64, Engine::philox_sfc32, 1.7},
    {"x = 0\nfor t in range(5) { x += s * normal() }\nx", DType::f32, Engine::philox4x32_10, 1.7},
    {"poisson(gamma(2.5, scale=s))", DType::i32, Engine::philox4x32_10, 9},
    {"normal(0, s) > 0", DType::i8, Engine::philox4x32_10, -1},
    {"bernoulli(0.3)", DType::boolean, Engine::taus_lcg},
    {"integers(-5, 3 * 2**61)", DType::i64},
    {"uniform(-1, 1) * 2 ** uniform(-28, 20)", DType::f16},
    {"mixture([1, 2], [f16(quantiles([0, 1e-5, 9])), propose(x=uniform(), accept=x > 0.5)])",
     DType::bf16},
};

constexpr u64 count = 128;
constexpr Key key{0x0123456789abcdef, 77};
constexpr i64 first = (i64{1} << 40) - 50;

Distribution distribution_of(const Case& which, f64 s) {
  const std::vector<NamedParam> params{{"s", Scalar(s)}};
  return parse_distribution(which.text, std::span(params).first(which.s ? 1 : 0));
}

/// Writes the headers, and `run.cpp`, whose function `run` stores each case's bits in turn.
void write_sources(const std::string& folder) {
  std::string includes;
  std::string stores;
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const Case& which = cases[n];
    const auto element =
        detail::trace_element(distribution_of(which, 1), which.dtype, which.engine);
    std::ofstream(fmt::format("{}/case{}.h", folder, n))
        << emit_header(element.program, element.params);
    includes += fmt::format("#define RANDJIT_NAMESPACE case{0}\n#include \"case{0}.h\"\n", n);
    stores +=
        fmt::format("    put(out + {} + i, case{}::sample({{{}ull, {}}}, {} + i{}));\n", n * count,
                    n, key.k, key.s, first, which.s ? fmt::format(", s[{}]", n) : "");
  }
  std::ofstream(folder + "/run.cpp") << fmt::format(R"({}
#ifndef __CUDACC__
#define __device__
#define __global__
#endif
template <class T>
__device__ void put(unsigned long long* to, T value) {{
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  *to = bits;
}}
extern "C" __global__ void run(unsigned long long* out, const double* s) {{
  for (unsigned long long i = 0; i < {}; ++i) {{
{}  }}
}}
)",
                                                    includes, count, stores);
}

class HostMemory final : public ptx::Memory {
  std::byte* at(u64 address, std::size_t /*size*/) override {
    return std::bit_cast<std::byte*>(address);
  }
};

class Header : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string compiler = GetParam().substr(0, GetParam().find(' '));
    std::filesystem::create_directories(folder_);
    if (!succeeds(compiler + " --version > version.txt"))
      GTEST_SKIP() << compiler << " is not on PATH";
    write_sources(folder_);
    for (const Case& which : cases) arguments_.push_back(which.s.value_or(0));
  }

  void TearDown() override {
    if (!HasFailure()) std::filesystem::remove_all(folder_);
  }

  bool succeeds(const std::string& command) const {
    return std::system(fmt::format("cd '{}' && {}", folder_, command).c_str()) == 0;
  }

  void run_on_host() {
    ASSERT_TRUE(succeeds(GetParam() + " -Wall -Wextra -Werror -shared -fPIC run.cpp -o run.so"));
    void* library = dlopen((folder_ + "/run.so").c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    reinterpret_cast<void (*)(u64*, const f64*)>(dlsym(library, "run"))(bits_.data(),
                                                                        arguments_.data());
  }

  /// There may be no GPU, so nvcc's PTX is interpreted.
  void run_as_ptx() {
    ASSERT_TRUE(succeeds("nvcc -x cu -c -keep -Werror all-warnings run.cpp"));
    std::string text;
    std::getline(std::ifstream(folder_ + "/run.ptx"), text, '\0');
    EXPECT_EQ(ptx::inexact_opcode(text), "");
    HostMemory memory;
    const std::array addresses{std::bit_cast<u64>(bits_.data()),
                               std::bit_cast<u64>(arguments_.data())};
    ptx::Module(text).run_cube({0, 0, 0}, {1, 1, 1}, CubeDim::single(), addresses, memory);
  }

  std::string folder_ = binary_path(fmt::format("header-test-{}", getpid()));
  std::vector<f64> arguments_;
  std::vector<u64> bits_ = std::vector<u64>(cases.size() * count);
};

TEST_P(Header, GivesTheLibrarysBits) {
  ASSERT_NO_FATAL_FAILURE(GetParam() == "nvcc" ? run_as_ptx() : run_on_host());
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const Case& which = cases[n];
    // The library refuses a bad number, and the header gives the sentinel.
    const std::vector<u64> expected =
        which.s == -1
            ? std::vector<u64>(count, 0x80)
            : sample_bits(open_device("reference"), key, distribution_of(which, arguments_[n]),
                          which.dtype, {count},
                          {.engine = which.engine, .window = Window{{2 * first}, {first}}});
    EXPECT_EQ(std::vector(&bits_[n * count], bits_.data() + ((n + 1) * count)), expected)
        << which.text;
  }
}

// Contraction is on by default, and happens once the target has an fma instruction.
INSTANTIATE_TEST_SUITE_P(Compilers, Header,
                         testing::Values("g++ -std=c++11", "g++ -O2 -march=native",
                                         "clang++-19 -O2 -march=native", "nvcc"),
                         name_from);

TEST(HeaderText, ANameCannotLeaveItsComment) {
  const Family family{
      "x */ y", {finite("*/ evil(); /*\n")}, [](Draws d, Value a) { return a + d.unit(0); }};
  const auto element = detail::trace_element(family(1), DType::f32, Engine::philox4x32_10);
  const std::string text = emit_header(element.program, element.params);
  EXPECT_EQ(text.find("evil()"), std::string::npos);
  EXPECT_EQ(text.find("x */"), std::string::npos);
}

}  // namespace
}  // namespace randjit::test
