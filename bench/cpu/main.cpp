// randjit beside MKL VSL and a plain store loop. docs/performance.md explains the columns.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "mkl.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::bench {
namespace {

constexpr i64 in_cache = i64{1} << 14;
constexpr i64 in_memory = i64{1} << 26;
constexpr Key key = Key::from_seed(42);

struct Row {
  std::string name;
  Distribution distribution;
  DType dtype;
};

std::vector<Row> rows() {
  return {
      {"bits_u32", family("bits")(), DType::u32},
      {"uniform_f32", family("uniform")(), DType::f32},
      {"uniform_f64", family("uniform")(), DType::f64},
      {"normal_f32", family("normal")(), DType::f32},
      {"normal_f64", family("normal")(), DType::f64},
      {"normal_bf16", family("normal")(), DType::bf16},
      {"bernoulli", family("bernoulli")(0.3), DType::boolean},
      {"exponential_f32", family("exponential")(), DType::f32},
      {"gamma_2.5", family("gamma")(2.5), DType::f32},
      {"gamma_0.3", family("gamma")(0.3), DType::f32},
      {"beta_2_5", family("beta")(2, 5), DType::f32},
      {"integers_i32", family("integers")(0, 1000), DType::i32},
      {"poisson_4", family("poisson")(4), DType::i32},
      {"poisson_100", family("poisson")(100), DType::i32},
      {"binomial_100", family("binomial")(100, 0.3), DType::i32},
      {"truncated_normal", family("truncated_normal")(0, 1, -2, 2), DType::f32},
  };
}

const Handle& memory() {
  static const Handle handle = open_device().empty(in_memory * sizeof(f64));
  return handle;
}

Contender planned(std::string name, const Row& row, const TensorRef& out, int threads,
                  const FillOptions& options = {}) {
  const Plan plan =
      prepare(open_device().with_threads(threads), row.distribution, out.spec(), options);
  return {std::move(name), [=] { plan.run(key, out); }};
}

void against_mkl(benchmark::State& state, const Row& row, i64 count) {
  const TensorRef out(memory(), row.dtype, {count});
  std::vector<Contender> contenders{planned("randjit", row, out, 1)};
  for (Contender& peer : mkl_contenders(row.name, count, out.data()))
    contenders.push_back(std::move(peer));
  contenders.push_back({"store", [&] {
                          // Not one repeated byte, or this would be a memset.
                          using Chunk = std::array<u32, 4>;
                          std::fill_n(static_cast<Chunk*>(out.data()),
                                      count * size_of(row.dtype) / sizeof(Chunk),
                                      Chunk{1, 2, 3, 4});
                          benchmark::ClobberMemory();
                        }});
  race(state, count, contenders);
}

void engines(benchmark::State& state, const Row& row, i64 count) {
  const TensorRef out(memory(), row.dtype, {count});
  std::vector<Contender> contenders;
  for (const Engine engine : all_engines()) {
    contenders.push_back(planned(std::string(name_of(engine)), row, out, 1, {.engine = engine}));
  }
  race(state, count, contenders);
}

void two_threads(benchmark::State& state, const Row& row, i64 count) {
  const TensorRef out(memory(), row.dtype, {count});
  race(state, count, {planned("two", row, out, 2), planned("one", row, out, 1)});
}

void layouts(benchmark::State& state, const Row& row, i64 count) {
  const TensorRef out(memory(), row.dtype, {count / 1024, 1024});
  const TensorRef transposed = TensorRef(memory(), row.dtype, {1024, count / 1024}).transposed();
  const Window columns{{count / 1024, 4096}, {0, 1024}};
  race(state, count,
       {planned("dense", row, out, 1), planned("shard", row, out, 1, {.window = columns}),
        planned("transposed", row, transposed, 1)});
}

/// Tracing, emitting, compiling and loading. Each pass renames the family, so no cache knows it.
void compile(benchmark::State& state, const Row& row) {
  static int serial = 0;
  f64 best = std::numeric_limits<f64>::infinity();
  while (state.KeepRunning()) {
    FamilySpec spec = row.distribution.family().spec();
    spec.name += std::to_string(serial++);
    const auto params = row.distribution.params();
    const Distribution fresh = Family(spec).bind({params.begin(), params.end()});
    const auto start = std::chrono::steady_clock::now();
    prepare(open_device(), fresh, TensorSpec::dense(row.dtype, {in_cache}));
    const std::chrono::duration<f64, std::milli> taken = std::chrono::steady_clock::now() - start;
    state.counters.try_emplace("first_ms", taken.count());
    best = std::min(best, taken.count());
  }
  state.counters["best_ms"] = best;
}

void register_all() {
  using Body = void (*)(benchmark::State&, const Row&, i64);
  const auto add = [](std::string_view group, Body body, const Row& row, i64 count) {
    benchmark::RegisterBenchmark(fmt::format("{}/{}/{}", group, row.name, count).c_str(), body, row,
                                 count)
        ->Iterations(count > in_cache ? 7 : 300);
  };
  for (const Row& row : rows()) {
    benchmark::RegisterBenchmark(("compile/" + row.name).c_str(), compile, row)->Iterations(5);
    for (const i64 count : {i64{16}, in_cache, in_memory}) add("fill", against_mkl, row, count);
    if (row.name != "bits_u32" && row.name != "normal_f32") continue;
    for (const i64 count : {in_cache, in_memory}) add("engines", engines, row, count);
    add("threads", two_threads, row, in_memory);
    add("layouts", layouts, row, in_memory / 4);
  }
}

}  // namespace
}  // namespace randjit::bench

int main(int argc, char** argv) try {
  setenv("RANDJIT_CACHE_BYTES", "0", 1);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", randjit::open_device().properties().description);
  benchmark::AddCustomContext("mkl", randjit::bench::mkl_kernels());
  randjit::bench::register_all();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
