// Errors, limits and the cache.

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/request.hpp"
#include "support/child.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

using Params = std::vector<NamedParam>;

void draw(std::string_view text, const Params& params = {}, DType dtype = DType::f32,
          const std::vector<Definition>& families = {}) {
  sample_bits(open_device("reference"), Key{}, parse_distribution(text, params, families), dtype,
              {2});
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Parsing, AnErrorShowsItsPlace) {
  EXPECT_REJECTS(draw("z = normal()\r\nz + lapalce(1)"),
                 "line 2, column 5: ", "did you mean laplace?", "\n  z + lapalce(1)\n      ^");
  // These two share a family, and each still points into its own text.
  EXPECT_REJECTS(draw("1+normal(0,-1)"), "column 3: normal: std is -1; it must be in [0, inf)");
  EXPECT_REJECTS(draw("1 +   normal(0, -2)"), "column 7: normal: std is -2");
}

TEST(Parsing, BadTextIsRefused) {
  const std::pair<std::string, std::string> cases[]{
      {"", "expected a value, but the expression ends here"},
      {"nromal", "did you mean normal?"},
      {"normal(0, 1", "column 12: expected a comma"},
      {"normal())", "column 9: expected an operator"},
      {"2 normal()", "column 3: expected an operator"},
      {"normal() +\n1", "the line ends"},
      {"normal()\n+ 1", "expected nothing after the result"},
      {"x = normal()", "expected a value"},
      {"normal(1.2.3)", "\"1.2.3\" is not a number"},
      {"normal(1e999)", "does not fit f64"},
      {"normal(\xe2\x88\x92"
       "1)",
       "column 8: this character is not ASCII"},
      {"normal(\"a\")", "has no meaning"},
      {"normal() > 0 && true", "the words and, or and not"},
      {"normal() ^ 2", "write a power as **"},
      {"normal(std=1, 0)", "column 15: an argument without a name"},
      {"normal(0, sd=1)", "column 11: unknown normal parameter"},
      {"1 + dirichlet([1, 2])", "must stand alone"},
      {"1 + normal(sd=1)", "column 12: unknown normal parameter \"sd\" (did you mean std?)"},
      {"1 + normal(0, mean=1)", "got mean twice"},
      {"1 + normal(0, 1, 2)", "got 3 parameters; it takes 2"},
      {"1 + gamma()", "gamma lacks alpha"},
      {"1 + normal", "add () to draw from it"},
      {"width = 1; normal(0, widht)", "column 22: unknown name \"widht\" (did you mean width?)"},
      {"1 + uniform(2, 1)", "low must be at most high"},
      {"1 + integers(0, 2.5)", "whole number"},
      {"normal() + 1 // 0", "column 14: an integer is divided by zero"},
      {"normal() + [1]", "a list stands where one value is needed"},
      {"normal([[1, 2], [3]])", "expected a list of 2"},
      {"mixture([1], [1, 2])", "1 weights and 2 components"},
      {"mixture([1, -1], [1, 2])", "weights[1] is -1"},
      {"mixture([0], [1])", "positive, finite sum"},
      {"mixture(1, 2)", "expected a list"},
      {"histogram([0, 1, 1], [1, 1])", "edges[2] is 1; it must be above"},
      {"histogram([0, 1], [1, 1])", "one for each of the 1 bins"},
      {"histogram([0, 1], [0])", "sum must be positive"},
      {"histogram([0, 1e39], [1])", "must fit the dtype"},
      {"histogram([0, normal()], [1])", "data must be plain numbers"},
      {"quantiles([0, 1], [0.1, 1])", "must run from 0 to 1"},
      {"propose(x=normal())", "needs a value and a condition"},
      {"z = normal(); propose(x=z, accept=x > 0)", "a draw made inside propose"},
      {"propose(x=normal(), accept=x > 0, max_attempts=0)", "from 1 to 65535"},
      {"propose(x=propose(y=normal(), accept=y > 0), accept=x > 1)", "10000 x 10000 attempts"},
      {"propose(x=normal(), accept=x > 0) + x", "\"x\" has no value"},
      {"stochastic_round(1.5)", "the output's is f32"},
      {"stochastic_round(1.5, f32)", "must be bf16 or f16"},
  };
  for (const auto& bad : cases) EXPECT_REJECTS(draw(bad.first), bad.second);
}

TEST(Parsing, BadParametersAreRefusedBeforeAnythingIsWritten) {
  std::vector<f32> out(4, 7);
  const Params params{{"x", TensorRef::of(out)}, {"p", Scalar(1.5)}};
  EXPECT_REJECTS(
      fill(open_device("reference"), Key{},
           parse_distribution("x * bernoulli(1 - p) / (1 - p)", params), TensorRef::of(out)),
      "column 5: bernoulli: p is -0.5");
  EXPECT_EQ(out, std::vector<f32>(4, 7));
  EXPECT_REJECTS(draw("normal() * s", {{"s", Scalar(NAN)}}), "s is nan");
  EXPECT_REJECTS(draw("normal() * 2", {{"s", Scalar(1)}}), "\"s\" is not a free name");
  EXPECT_REJECTS(draw("normal() * s", {{"s", Scalar(1)}, {"s", Scalar(2)}}), "given twice");
  EXPECT_REJECTS(draw("normal() * 2", {}, DType::i32), "dtype is i32");
  EXPECT_REJECTS(draw("poisson(2 * r)", {{"r", Scalar(1e10)}}, DType::i32), "poisson: rate is");
}

TEST(Parsing, BadFamiliesAreRefusedWithTheirPath) {
  const auto call = [](const Definition& family) { draw("f(2, 1)", {}, DType::f32, {family}); };
  EXPECT_REJECTS(call({"f", {"low", "high"}, {"low < high"}, "uniform(low, high)"}),
                 R"(f needs "low < high", and low is 2, and high is 1)");
  EXPECT_REJECTS(call({"f", {"a", "b"}, {}, "a + c"}), "families.f.expression, line 1, column 5");
  EXPECT_REJECTS(call({"f", {"a", "b"}, {"a"}, "b"}), "families.f.constraints[0]", "a condition");
  EXPECT_REJECTS(call({"f", {"a", "b c"}, {}, "a"}), "families.f.params[1]");
  EXPECT_REJECTS(call({"f", {"a", "b"}, {}, "f(b, a)"}), "calls itself");
}

TEST(Parsing, LimitsHoldAndAreReachable) {
  draw(repeated("(", 60) + "normal()" + repeated(")", 60));
  draw("normal()" + repeated(" + 1", 3990));
  draw("0" + repeated(" + uniform(1, 2)", 256));
  for (const auto* opener : {"(", "-", "not ", "2 ** ", "[", "abs(", "1 if 1 else "}) {
    EXPECT_REJECTS(draw(repeated(opener, 50'000) + "1"), "nesting is limited to 64");
  }
  EXPECT_REJECTS(draw("normal()" + repeated(" + 1", 4001)), "limited to 4000 operations");
  EXPECT_REJECTS(draw("0" + repeated(" + normal()", 257)), "limited to 256 draws");
  EXPECT_REJECTS(draw(repeated(" ", 1 << 20) + "1"), "the limit is 1048576");
  std::vector<Definition> doubling{{"f0", {"x"}, {}, "x + x"}};
  for (int n = 1; n <= 60; ++n) {
    doubling.push_back({fmt::format("f{}", n), {"x"}, {}, fmt::format("f{0}(x) + f{0}(x)", n - 1)});
  }
  EXPECT_REJECTS(draw("f60(normal())", {}, DType::f32, doubling), "limited to 50000 terms");
}

TEST(Parsing, ASweepCompilesOnce) {
  const std::vector<Definition> families{{"half", {"scale"}, {}, "abs(normal(0, scale))"}};
  const auto sweep = [&](Scalar value) {
    const std::string text =
        fmt::format("mixture([{0}, 1], [normal(-{0}, 2 * s), half({0})]) + integers(0, 10 * {0})",
                    value.to_string());
    draw(text, {{"s", value}}, DType::f32, families);
  };
  sweep(1);
  const u64 before = compile_count();
  for (const Scalar value : {Scalar(2), Scalar(0.5), Scalar(1e6)}) sweep(value);
  EXPECT_EQ(compile_count(), before);
  draw("normal() * 3");
  EXPECT_EQ(compile_count(), before + 1);
}

TEST(Parsing, TheCacheKeepsWhatIsInUseAndDropsTheRest) {
  const auto id = [](int n) {
    return parse_distribution(fmt::format("normal() + {}", n)).family().id();
  };
  const u64 hot = id(0);
  const u64 cold = id(1);
  for (int n = 2; n < 1600; ++n) {
    id(n);
    ASSERT_EQ(id(0), hot);
  }
  EXPECT_NE(id(1), cold);
}

TEST(Parsing, AChildForkedDuringParsesCanParse) {
  parse_distribution("normal() + 1");
  std::atomic<bool> stop = false;
  std::thread busy([&] {
    while (!stop) parse_distribution("normal() + 1");
  });
  for (int n = 0; n < 20; ++n) {
    EXPECT_TRUE(child_passed(
        start_child([] { return parse_distribution("normal(1, 2) + 2").params().size() == 2; })));
  }
  stop = true;
  busy.join();
}

TEST(Parsing, FamiliesAndTensorsRoundTripThroughJson) {
  std::vector<i16> columns{1, 2, 3, 4, 5, -6};
  const Request request{.distribution = "f(x)",
                        .params = {{"x", OwnedTensor{Handle::borrow(columns.data(), 12),
                                                     {DType::i16, {2, 3}, {1, 2}}}}},
                        .families = {{"f", {"a", "b=2"}, {"a < 9"}, "z = a * b # \"twice\"\nz"}}};
  const Request read = Request::from_json(request.to_json());
  EXPECT_EQ(read.families, request.families);
  EXPECT_EQ(read.to_json(), request.to_json());
  EXPECT_NE(request.to_json().find(R"("x":[[1,3,5],[2,4,-6]])"), std::string::npos);
  EXPECT_REJECTS(
      Request::from_json(R"({"distribution": "f", "families": {"f": {"params": ["a", 1]}}})"),
      R"(families."f".params[1] is 1)");
  EXPECT_REJECTS(
      Request::from_json(R"({"distribution": "f", "families": {"f": {"expresion": "1"}}})"),
      "did you mean expression?");
}

}  // namespace
}  // namespace randjit::test
