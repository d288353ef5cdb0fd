// How a GPU's units share out rows, groups and retries. None of it may change a bit.

#include "common.hpp"
#include "randjit/core/detail/ir.hpp"
#include "randjit/distributions/expression.hpp"

namespace randjit {
namespace {

using test::read_bits;
using test::sample_bits;
using test::some_key;

class Schedule : public test::DeviceTest {
 protected:
  /// `width` columns from the middle of each row.
  void check_shard(const Distribution& distribution, DType dtype, i64 rows, i64 width,
                   Engine engine = Engine::philox4x32_10) const {
    const FillOptions options{.engine = engine, .window = Window{{rows, 3 * width}, {0, width}}};
    EXPECT_EQ(sample_bits(client(), some_key, distribution, dtype, {rows, width}, options),
              sample_bits(test::host(), some_key, distribution, dtype, {rows, width}, options))
        << distribution.family().name() << ", " << rows << " x " << width;
  }
};
INSTANTIATE_TEST_SUITE_P(Devices, Schedule, testing::Values("ptx", "cuda"), test::name_from);

TEST_P(Schedule, RowsOfAnyLengthShareCubes) {
  for (const auto& [rows, width] : {std::pair(300, 64), {700, 17}, {65, 264}, {2, 9001}, {3, 16}}) {
    check_shard(family("normal")(), DType::bf16, rows, width);
  }
  check_shard(family("bits")(), DType::u32, 5, 300, Engine::taus_lcg);
}

TEST_P(Schedule, RetriesAreGatheredOverPasses) {
  // On the stand-in's one multiprocessor, the first two fill a batch and start another.
  check_shard(family("gamma")(1.0), DType::f32, 1, 300'001);
  check_shard(family("gamma")(1.0), DType::f32, 2000, 201);
  check_shard(family("poisson")(30), DType::i64, 33, 201);
}

TEST_P(Schedule, GatheredRetriesKeepTheirInputsInPlace) {
  const auto bits_on = [](const Client& device) {
    std::vector<f32> shapes(9001);
    for (std::size_t n = 0; n < shapes.size(); ++n) shapes[n] = 0.5F + static_cast<f32>(n % 3);
    const Handle memory = device.create_from(shapes);
    const TensorRef x(memory, DType::f32, {std::ssize(shapes)});
    fill(device, some_key, family("gamma")(x), x);
    return read_bits(device, memory, DType::f32);
  };
  EXPECT_EQ(bits_on(client()), bits_on(test::host()));
}

TEST_P(Schedule, AGroupIsOneStore) {
  const Distribution masked = parse_distribution("where(bernoulli(0.9), 2.5, 0)");
  for (const auto& [distribution, dtype] : {std::pair(masked, DType::f32),
                                            {masked, DType::f64},
                                            {family("rademacher")(), DType::i64},
                                            {family("categorical").example(), DType::i64}}) {
    const detail::Program program = trace_fill(client().properties(), distribution, dtype);
    int widest = 0;
    program.walk(program.body, [&](detail::Id id) {
      if (program[id].op == detail::Op::store) widest = std::max<int>(widest, program[id].width);
    });
    EXPECT_EQ(widest * size_of(dtype), 16);
    check_shard(distribution, dtype, 1, 1001);
  }
}

using Sizes = test::NeedsNvrtc;

TEST_F(Sizes, ShareOneKernelFromALoneRowToManyShortOnes) {
  const Client client = test::stand_in::open(test::stand_in::sm_90);
  const auto loads_after = [&](i64 rows, i64 width) {
    const auto bits_on = [&](const Client& device) {
      const Handle means = device.create_from(std::vector<f32>(rows, 3));
      const Distribution normal = family("normal")(TensorRef(means, DType::f32, {rows, 1}), 1);
      return sample_bits(device, some_key, normal, DType::f32, {rows, width});
    };
    EXPECT_EQ(bits_on(client), bits_on(test::host()));
    return test::stand_in::counts().ptx_loads;
  };
  const i64 loads = loads_after(8, 500);
  EXPECT_EQ(loads_after(1, 20'000), loads);
  EXPECT_EQ(loads_after(500, 16), loads);
}

}  // namespace
}  // namespace randjit
