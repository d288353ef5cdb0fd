// randjit's prepared plans: every distribution with every engine, and some layouts and streams.

#include <fmt/format.h>

#include <cmath>

#include "contender.hpp"
#include "covariance.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"

namespace randjit::bench {
namespace {

struct Subject {
  std::string text;
  std::vector<DType> dtypes{DType::f32};
  i64 width = 0;
  /// What stands for a long `text` in names.
  std::string label{};
};

std::string categorical_of(int classes) {
  std::string weights = "1";
  for (int n = 2; n <= classes; ++n) weights += fmt::format(", {}", n);
  return fmt::format("categorical([{}])", weights);
}

std::vector<Subject> subjects() {
  return {{"bits", {DType::u32, DType::u64}},
          {"uniform", {DType::f32, DType::f64, DType::bf16}},
          {"normal", {DType::f32, DType::f64, DType::bf16}},
          {"bernoulli(0.3)", {DType::boolean}},
          {"bernoulli", {DType::boolean}},
          {"integers(0, 1000)", {DType::i32, DType::i64}},
          {"integers(0, 1000000000000)", {DType::i64}},
          {"rademacher", {DType::i64}},
          {"exponential", {DType::f32, DType::f64}},
          {"laplace"},
          {"weibull(1.5)"},
          {"cauchy"},
          {"rayleigh"},
          {"lognormal"},
          {"gumbel"},
          {"logistic"},
          {"pareto(3)"},
          {"triangular(0, 1, 3)"},
          {"truncated_normal(0, 1, -2, 2)"},
          {"von_mises(0, 4)"},
          {"inverse_gaussian(1, 3)"},
          {"power(3)"},
          {"noncentral_chi_square(5, 2)"},
          {"noncentral_f(5, 10, 2)"},
          {"gamma(2.5)", {DType::f32, DType::f64}},
          {"gamma(0.3)"},
          {"log_gamma(2.5)"},
          {"beta(2, 5)"},
          {"chi_square(5)"},
          {"student_t(5)"},
          {"fisher_f(5, 10)"},
          {"geometric(0.3)", {DType::i32, DType::i64}},
          {"poisson(4)", {DType::i32}},
          {"poisson(100)", {DType::i32}},
          {"binomial(100, 0.3)", {DType::i32}},
          {"negative_binomial(5, 0.3)", {DType::i32, DType::i64}},
          {"hypergeometric(300, 700, 100)", {DType::i32, DType::i64}},
          {"zipf(2)", {DType::i64}},
          {"logseries(0.6)", {DType::i64}},
          {"multivariate_hypergeometric([30, 20, 40, 10], 35)",
           {DType::i64},
           4,
           "multivariate_hypergeometric of 4"},
          {categorical_of(4), {DType::i64}, 0, "categorical of 4"},
          {categorical_of(8), {DType::i32}, 0, "categorical of 8"},
          {categorical_of(1000), {DType::i32}, 0, "categorical of 1000"},
          {"dirichlet([1, 2, 3, 4])", {DType::f32}, 4, "dirichlet of 4"},
          {"multinomial(20, [1, 2, 3, 4])", {DType::i32, DType::i64}, 4, "multinomial(20) of 4"},
          {"sobol", {DType::f64}, 64, "sobol of 64"},
          {"permutation", {DType::i64}, 8, "permutation of 8"},
          {"permutation", {DType::i64}, 0, "permutation of the whole"}};
}

Fill planned(const Client& client, const Distribution& distribution, const TensorRef& out,
             const FillOptions& options) {
  // A new key each time, or the processor would learn which elements are rejected.
  return [plan = prepare(client, distribution, out.spec(), options), out, seed = u64{0}]() mutable {
    plan.run(Key::from_seed(seed++), out);
  };
}

auto prepare_text(const std::string& text, Engine engine = FillOptions().engine) {
  return [=](const Client& client, const TensorRef& out) {
    return planned(client, parse_distribution(text), out, {.engine = engine});
  };
}

auto prepare_multivariate_normal(i64 length, Engine engine) {
  return [=](const Client& client, const TensorRef& out) -> Fill {
    const auto cov = std::make_shared<std::vector<f64>>(covariance(length));
    const TensorRef matrix = TensorRef::of(*cov, {length, length});
    return [cov, fill = planned(client, family("multivariate_normal")(0, matrix), out,
                                {.engine = engine})] { fill(); };
  };
}

std::string subject_name(std::string_view label, DType dtype) {
  return fmt::format("{} {}", label, name_of(dtype));
}

void add_layouts(Contenders& all, const std::string& text, DType dtype) {
  const auto add = [&](const char* way, auto layout) {
    all.push_back({subject_name(text, dtype), "randjit layout", way, layout, prepare_text(text)});
  };
  add("transposed", [=](i64 elements) {
    const i64 rows = i64{1} << (std::bit_width(static_cast<u64>(elements)) / 2);
    return TensorSpec{
        dtype, {std::max<i64>(elements / rows, 1), rows}, {1, std::max<i64>(elements / rows, 1)}};
  });
  // Its rows start at different places in a block.
  add("transposed, odd side", [=](i64 elements) {
    const i64 side = static_cast<i64>(std::sqrt(elements)) | 1;
    return TensorSpec{dtype, {side, side}, {1, side}};
  });
  add("stride of 2", [=](i64 elements) { return TensorSpec{dtype, {elements}, {2}}; });
  add("column shard", dense(dtype, 1024));
  all.back().prepare = [=](const Client& client, const TensorRef& out) {
    return planned(client, parse_distribution(text), out,
                   {.window = Window{{out.shape()[0], 8192}, {0, 2048}}});
  };
}

/// `fields` are those of a JSON request.
void add_stream(Contenders& all, const std::string& way, const char* text, DType dtype,
                const std::string& fields = "") {
  const auto prepare_stream = [=](const Client& client, const TensorRef& out) -> Fill {
    const auto tensor = std::make_shared<RequestedTensor>(Request::from_json(
        fmt::format(R"({{"stream": "{}", "distribution": "{}", "dtype": "{}", "shape": [{}]{}}})",
                    way.substr(0, way.find(' ')), text, name_of(dtype), out.size(), fields)));
    return [tensor, plan = tensor->prepare(client, out, {0})] { plan.run(); };
  };
  all.push_back({subject_name(text, dtype), "randjit stream", way, dense(dtype), prepare_stream});
}

}  // namespace

void add_ours(Contenders& all, const std::string& device) {
  const auto add = [&](std::string_view label, DType dtype, i64 width, auto prepare_on) {
    for (const Engine engine : all_engines()) {
      all.push_back({subject_name(label, dtype), "randjit " + device, std::string(name_of(engine)),
                     dense(dtype, width), prepare_on(engine), device});
    }
  };
  for (const Subject& subject : subjects()) {
    for (const DType dtype : subject.dtypes) {
      add(subject.label.empty() ? subject.text : subject.label, dtype, subject.width,
          [&](Engine engine) { return prepare_text(subject.text, engine); });
    }
  }
  for (const auto length : normal_lengths) {
    for (const DType dtype : {DType::f32, DType::f64}) {
      add(fmt::format("multivariate_normal of {}", length), dtype, length,
          [&](Engine engine) { return prepare_multivariate_normal(length, engine); });
    }
  }
}

void add_layouts_and_streams(Contenders& all) {
  add_layouts(all, "bits", DType::u32);
  for (const char* text : {"uniform", "normal", "gamma(2.5)"}) add_layouts(all, text, DType::f32);

  const std::string words = "[81985529216486895, 18364758544493064720]";
  const std::string h100 = R"(, "options": {"gpu": "H100"})";
  add_stream(all, "jax_threefry", "bits", DType::u32);
  add_stream(all, "jax_threefry", "normal", DType::f32);
  add_stream(all, "xla Philox", "bits", DType::u32, R"(, "state": )" + words);
  add_stream(all, "xla Threefry", "bits", DType::u32,
             R"(, "options": {"algorithm": "THREE_FRY"}, "state": )" + words);
  add_stream(all, "pallas_philox", "bits", DType::u32, R"(, "options": {"flat_index": true})");
  add_stream(all, "flash_philox", "bits", DType::u32);
  add_stream(all, "curand_host", "uniform", DType::f32);
  add_stream(all, "torch_cuda", "uniform", DType::f32, h100);
  add_stream(all, "torch_cuda", "normal", DType::f32, h100);
  add_stream(all, "cubek", "uniform", DType::f32);
  add_stream(all, "numpy_philox", "uniform", DType::f64, R"(, "key": )" + words);
}

}  // namespace randjit::bench
