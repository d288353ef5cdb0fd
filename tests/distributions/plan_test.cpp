// Plans of foreign streams and of users' kernels, and what plans tell of their kernels.

#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/streams/stream.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using test::read_bits;

class Plans : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Plans);

TEST_P(Plans, OfAForeignStreamFillAsTheCallDoesAndCompileOnce) {
  StreamCall call{.stream = "numpy_philox", .key = {1, 2}, .distribution = "uniform"};
  const Handle planned = client().empty(800);
  const Handle plain = client().empty(800);
  const TensorRef out(planned, DType::f64, {100});
  const StreamPlan plan = prepare(client(), call, out.spec());
  const u64 before = compile_count();
  for (int turn = 0; turn < 3; ++turn) {
    plan.run(call, out);
    call.advance(fill(client(), call, TensorRef(plain, DType::f64, {100})));
    EXPECT_EQ(read_bits(client(), planned, DType::f64), read_bits(client(), plain, DType::f64));
  }
  EXPECT_EQ(compile_count(), before);
}

TEST_P(Plans, TakeAKeyInTheDevicesMemory) {
  const Key key = Key::from_seed(8);
  const Handle words = client().create_from(key.words());
  const Handle memory = client().empty(400);
  const TensorRef out(memory, DType::f32, {100});
  prepare(client(), family("normal")(), out.spec()).run(TensorRef(words, DType::u32, {4}), out);
  EXPECT_EQ(read_bits(client(), memory, DType::f32),
            test::sample_bits(client(), key, family("normal")(), DType::f32, {100}));
}

TEST_P(Plans, OfAUsersKernelRunAgainAndAgain) {
  const Kernel add{"add", [](Unit unit, Out<u32> x, Val<u32> step) {
                     x.store(unit.absolute_pos(), x.load(unit.absolute_pos()) + step);
                   }};
  const Handle memory = client().create_from(std::vector<u32>(5, 1));
  const BoundLaunch launch = add.bind(client(), {1}, {8}, TensorRef(memory, DType::u32, {5}), 10);
  launch.run();
  launch.run();
  EXPECT_EQ(client().read<u32>(memory), std::vector<u32>(5, 21));
}

TEST(KernelIds, DifferJustWhereTheKernelsDo) {
  const auto id = [](f64 std, DType dtype, i64 count, Engine engine) {
    return prepare(open_device("reference"), family("normal")(0, std),
                   TensorSpec::dense(dtype, {count}), {.engine = engine})
        .kernel_id();
  };
  const std::string usual = id(1, DType::f32, 100, Engine::philox4x32_10);
  EXPECT_EQ(usual, id(2, DType::f32, 7777, Engine::philox4x32_10));
  EXPECT_NE(usual, id(1, DType::f64, 100, Engine::philox4x32_10));
  EXPECT_NE(id(1, DType::f32, 100, Engine::philox_sfc32).find("philox_sfc32"), std::string::npos);
}

}  // namespace
}  // namespace randjit
