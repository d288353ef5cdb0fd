// A window that is moved by counts on the device gives the bits of the window where it ends up.

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {
namespace {

constexpr Key key = Key::from_seed(11);

class Shifts : public DeviceTest {
 protected:
  template <class T>
  TensorRef tensor(const std::vector<T>& values) {
    return {kept_.emplace_back(client().create_from(values)), dtype_of<T>(), {std::ssize(values)}};
  }

  std::vector<u64> bits(const Distribution& distribution, DType dtype, const Dims& shape,
                        const FillOptions& options, bool transposed = false) const {
    const Handle memory = client().empty(element_count(shape) * size_of(dtype));
    Dims reversed = shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      reversed[axis] = shape[shape.size() - 1 - axis];
    }
    fill(client(), key, distribution,
         transposed ? TensorRef(memory, dtype, reversed).transposed()
                    : TensorRef(memory, dtype, shape),
         options);
    return read_bits(client(), memory, dtype);
  }

  /// Reaches `start` from the origin by going too far and coming back.
  void expect_same(const Distribution& distribution, DType dtype, const Dims& shape,
                   const Dims& global, const Dims& start, bool transposed = false) {
    const std::size_t rank = shape.size();
    std::vector<i64> too_far(start.begin(), start.end());
    for (i64& count : too_far) count += 6;
    const FillOptions shifted{
        .window = Window{global, Dims::filled(rank, 0)},
        .shifts = {{tensor(too_far), Dims::filled(rank, 1)},
                   {tensor(std::vector<i32>(rank, -2)), Dims::filled(rank, 3)}}};
    EXPECT_EQ(bits(distribution, dtype, shape, shifted, transposed),
              bits(distribution, dtype, shape, {.window = Window{global, start}}, transposed))
        << distribution.family().name() << " at " << start.to_string();
  }

 private:
  std::vector<Handle> kept_;
};
RANDJIT_ON_EVERY_DEVICE(Shifts);

TEST_P(Shifts, MoveGroupsInEveryLayout) {
  const Distribution uniform = family("uniform")();
  expect_same(uniform, DType::f32, {1024}, {5000}, {1027});
  expect_same(uniform, DType::f32, {100}, {i64{1} << 40}, {(i64{1} << 33) - 37});
  expect_same(uniform, DType::f32, {5, 32}, {20, 128}, {7, 33});
  for (const i64 column : {0, 3, 8}) {
    expect_same(uniform, DType::f32, {17, 3, 8}, {40, 5, 16}, {9, 1, column}, true);
  }
  expect_same(uniform, DType::f32, {17, 9}, {40, 21}, {9, 5}, true);
  expect_same(family("gamma")(0.7), DType::f32, {301}, {1000}, {402});
}

TEST_P(Shifts, MoveDrawsAndTheirComponents) {
  const TensorRef weights = tensor<f32>({1, 2, 3, 4, 5});
  expect_same(family("categorical")(weights), DType::i32, {50}, {200}, {77});
  expect_same(family("permutation")(), DType::i32, {3, 4}, {9, 10}, {5, 3});
  expect_same(family("permutation")(), DType::i32, {3, 20}, {9, 100}, {5, 33});
  const TensorRef cov(tensor<f32>({2, 1, 0, 1, 2, 1, 0, 1, 2}).extent(), DType::f32, {3, 3});
  expect_same(family("multivariate_normal")(tensor<f32>({10, 20, 30}), cov), DType::f32, {4, 2},
              {9, 3}, {2, 1});
}

TEST_P(Shifts, AreReadByEachRunOfAPlan) {
  const TensorRef counts = tensor<i32>({0});
  const Distribution uniform = family("uniform")();
  const Handle memory = client().empty(40 * sizeof(f32));
  const TensorRef out(memory, DType::f32, {40});
  const Plan plan = prepare(client(), uniform, out.spec(),
                            {.window = Window{{200}, {1}}, .shifts = {{counts, {40}}}});
  const std::array<i32, 1> three{3};
  client().write(counts.extent(), std::as_bytes(std::span(three)));
  plan.run(key, out);
  EXPECT_EQ(read_bits(client(), memory, DType::f32),
            bits(uniform, DType::f32, {40}, {.window = Window{{200}, {121}}}));
}

TEST_P(Shifts, FailTheLaunchIfTheyLeaveTheGlobalShape) {
  const auto shift = [&](i64 count) {
    bits(family("uniform")(), DType::f32, {40},
         {.window = Window{{200}, {0}}, .shifts = {{tensor<i64>({count}), {16}}}});
  };
  EXPECT_NO_THROW(shift(10));
  EXPECT_REJECTS(shift(11), "starts at 176 on axis 0", "from 0 to 160");
  EXPECT_REJECTS(shift(-1), "starts at -16 on axis 0");
  // The product wraps to zero.
  EXPECT_REJECTS(shift(i64{1} << 60), "times 16 takes the window out of the global shape");
}

TEST_P(Shifts, MustSuitTheWindow) {
  const auto with = [&](const FillOptions& options) {
    bits(family("uniform")(), DType::f32, {4}, options);
  };
  const Window window{{8}, {0}};
  const Shift good{tensor<i32>({1}), {1}};
  EXPECT_REJECTS(with({.shifts = {good}}), "without a window");
  EXPECT_REJECTS(with({.window = window, .shifts = {good, good, good}}), "at most 2");
  EXPECT_REJECTS(with({.window = window, .shifts = {{tensor<f32>({1}), {1}}}}), "i32 or i64");
  EXPECT_REJECTS(with({.window = window, .shifts = {{good.counts, {1, 1}}}}), "output's 1 axes");
}

}  // namespace
}  // namespace randjit::test
