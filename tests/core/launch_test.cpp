#include <numeric>

#include "randjit/backends/devices.hpp"
#include "randjit/core/kernel.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class Launch : public test::DeviceTest {
 protected:
  Handle counting(std::size_t count, u32 first = 0) const {
    std::vector<u32> values(count);
    std::iota(values.begin(), values.end(), first);
    return client().create_from(values);
  }

  template <class... Args>
  void run(const Kernel& kernel, u64 units, const Args&... args) const {
    const CubeDim dim = CubeDim::for_units(client(), units);
    kernel.launch(client(), cube_count_elemwise(client(), units, dim), dim, args...);
  }
};
RANDJIT_ON_EVERY_DEVICE(Launch);

const Kernel copy{"copy", [](Unit unit, Input from, Output to, Comptime<int> width) {
                    to.store_line(unit.absolute_pos(), from.load_line(unit.absolute_pos(), width));
                  }};

TEST_P(Launch, ScalesWithARunTimeArgument) {
  const Kernel scale{"scale", [](Unit unit, In<f32> x, Out<f32> y, Val<f32> a) {
                       const Value i = unit.absolute_pos();
                       when(i < y.len(), [&] { y.store(i, a * x.load(i)); });
                     }};
  std::vector<f32> values(1000);
  std::iota(values.begin(), values.end(), 0.0F);
  const Handle x = client().create_from(values);
  const Handle y = client().empty(x.size());
  for (const f32 a : {2.0F, -0.5F}) {
    run(scale, 1000, TensorRef(x, DType::f32, {1000}), TensorRef(y, DType::f32, {1000}), a);
    const auto got = client().read<f32>(y);
    for (std::size_t i = 0; i < got.size(); ++i) ASSERT_EQ(got[i], a * values[i]) << i;
  }
}

TEST_P(Launch, AVariableMayBeSetUnderTheClosingBoundCheck) {
  const Kernel square{"square", [](Unit unit, Out<u32> out) {
                        const Value i = unit.absolute_pos();
                        Var sum(DType::u32, 1);
                        when(i < out.len(), [&] {
                          sum = sum + cast<u32>(i * i);
                          out.store(i, sum);
                        });
                      }};
  const Handle out = counting(300, 0);
  run(square, 300, TensorRef(out, DType::u32, {300}));
  const auto got = client().read<u32>(out);
  for (u32 i = 0; i < 300; ++i) ASSERT_EQ(got[i], (i * i) + 1) << i;
}

TEST_P(Launch, PositionsFollowCubeclInThreeDimensions) {
  const Kernel positions{"positions", [](Unit unit, Out<u64> out) {
                           Line line{unit.unit_pos(), unit.cube_pos(), unit.cube_dim(),
                                     unit.cube_count()};
                           for (const Axis axis : {Axis::x, Axis::y, Axis::z}) {
                             line.insert(line.end(), {unit.cube_pos(axis), unit.unit_pos(axis)});
                           }
                           out.store_line(unit.absolute_pos(), line);
                         }};
  const Handle out = client().empty(15 * 6 * 8 * 10 * sizeof(u64));
  positions.launch(client(), {3, 2, 4}, {5, 3, 2}, TensorRef(out, DType::u64, {15 * 6 * 8 * 10}));
  std::vector<u64> want;
  for (u64 z = 0; z < 8; ++z) {
    for (u64 y = 0; y < 6; ++y) {
      for (u64 x = 0; x < 15; ++x) {
        want.insert(want.end(), {(z % 2 * 3 + y % 3) * 5 + x % 5, (z / 2 * 2 + y / 3) * 3 + x / 5,
                                 30, 24, x / 5, x % 5, y / 3, y % 3, z / 2, z % 2});
      }
    }
  }
  EXPECT_EQ(client().read<u64>(out), want);
}

TEST_P(Launch, StrayLoadsGiveZeroAndStrayStoresVanish) {
  for (const int width : {1, 3, 4}) {
    const Handle from = counting(400, 1);
    const Handle to = counting(400, 1000);
    run(copy, 400, TensorRef(from, DType::u32, {70}), TensorRef(to, DType::u32, {301}), width);
    const auto got = client().read<u32>(to);
    for (u32 i = 0; i < 400; ++i) ASSERT_EQ(got[i], i < 70 ? i + 1 : i < 301 ? 0 : 1000 + i) << i;
  }
}

TEST_P(Launch, LinesOfEverySizeAndWidthKeepTheirOrder) {
  constexpr i64 bytes = 8 * 16 * 70;
  std::vector<u8> source(bytes);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<u8>(i * 7 + i / 256);
  const Handle from = client().create_from(source);
  for (const DType dtype : {DType::u8, DType::bf16, DType::f32, DType::i64}) {
    for (const int width : {1, 2, 3, 4, 8, 16}) {
      const Handle to = client().create_from(std::vector<u8>(bytes));
      const i64 count = bytes / size_of(dtype);
      run(copy, ceil_div(count, width), TensorRef(from, dtype, {count}),
          TensorRef(to, dtype, {count}), width);
      EXPECT_EQ(client().read<u8>(to), source) << name_of(dtype) << " x" << width;
    }
  }
}

TEST_P(Launch, ViewsAreRowMajorWhateverTheStrides) {
  const Handle from = counting(200);
  const auto seen_through = [&](const TensorRef& view) {
    const Handle to = client().empty(view.size() * sizeof(u32));
    run(copy, view.size(), view, TensorRef(to, DType::u32, view.shape()), 2);
    return client().read<u32>(to);
  };
  using Words = std::vector<u32>;
  const TensorRef matrix(from, DType::u32, {2, 3});
  EXPECT_EQ(seen_through(matrix.transposed()), (Words{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(seen_through(matrix.box({0, 1}, {2, 2})), (Words{1, 2, 4, 5}));
  EXPECT_EQ(seen_through(TensorRef(from, DType::u32, {5}, {-3}, 20)), (Words{20, 17, 14, 11, 8}));
  EXPECT_EQ(seen_through(TensorRef(from, DType::u32, {2, 1}).broadcast_to({2, 3})),
            (Words{0, 0, 0, 1, 1, 1}));
  EXPECT_EQ(seen_through(TensorRef(from, DType::u32, {}, {}, 9)), (Words{9}));

  const Handle to = counting(6, 50);
  run(copy, 6, matrix, TensorRef(to, DType::u32, {3, 2}).transposed(), 1);
  EXPECT_EQ(client().read<u32>(to), (Words{0, 3, 1, 4, 2, 5}));
}

TEST_P(Launch, DivergentLoopsEndPerUnit) {
  const Kernel collatz{"collatz", [](Unit unit, Out<u32> out) {
                         Var n(cast<u32>(unit.absolute_pos()) + 1);
                         Var steps(DType::u32, 0);
                         loop_while([&] { return n != 1; },
                                    [&] {
                                      when((n & 1) == 0, [&] { n = n / 2; },
                                           [&] { n = 3 * n + 1; });
                                      steps = steps + 1;
                                    });
                         out.store(unit.absolute_pos(), steps);
                       }};
  const Handle out = counting(97);
  run(collatz, 97, TensorRef(out, DType::u32, {97}));
  const auto got = client().read<u32>(out);
  EXPECT_EQ(std::vector(got.begin(), got.begin() + 9),
            (std::vector<u32>{0, 1, 7, 2, 5, 8, 16, 3, 19}));
  EXPECT_EQ(got[26], 111U);
  EXPECT_EQ(got[96], 118U);
}

TEST_P(Launch, UncheckedGridStrideLoopCoversEachElementOnce) {
  const Kernel bump{"bump", [](Unit unit, Out<u32> out) {
                      Var i(unit.absolute_pos());
                      loop_while([&] { return i < out.len(); },
                                 [&] {
                                   out.store(i, out.load(i) + 5);
                                   i = i + unit.cube_count() * unit.cube_dim();
                                 });
                    }};
  const Handle out = counting(1010);
  bump.launch_unchecked(client(), {3}, {50}, TensorRef(out, DType::u32, {1003}));
  const auto got = client().read<u32>(out);
  for (u32 i = 0; i < got.size(); ++i) ASSERT_EQ(got[i], i < 1003 ? i + 5 : i) << i;
}

TEST_P(Launch, OnlyComptimeArgumentsCompileAgain) {
  const Kernel add{"add", [](Unit unit, Out<u32> out, Val<u32> a, Comptime<u32> b) {
                     out.store(unit.absolute_pos(), a + b.value + 0x5EED);
                   }};
  const Handle out = counting(64);
  const u64 before = compile_count();
  add.launch(client(), {1}, {32}, TensorRef(out, DType::u32, {32}), 1, 10);
  add.launch(client(), {2}, {32}, TensorRef(out, DType::u32, {64}), 2, 10);
  EXPECT_EQ(compile_count(), before + 1);
  add.launch(client(), {2}, {32}, TensorRef(out, DType::u32, {64}), 2, 20);
  EXPECT_EQ(compile_count(), before + 2);
  EXPECT_EQ(client().read<u32>(out), std::vector<u32>(64, 22 + 0x5EED));
}

TEST_P(Launch, BadLaunchesAreRefusedBeforeAnythingIsWritten) {
  const Kernel set{"set",
                   [](Unit unit, Out<u32> out, Val<u32> a) { out.store(unit.absolute_pos(), a); }};
  const Handle memory = counting(4);
  const TensorRef out(memory, DType::u32, {4});
  EXPECT_REJECTS(set.launch(client(), {1}, {4}, out), "1 arguments", "takes 2");
  EXPECT_REJECTS(set.launch(client(), {1}, {4}, out, -1), "argument 1", "-1", "u32");
  EXPECT_REJECTS(set.launch(client(), {1}, {4}, out, out), "argument 1", "must be a number");
  EXPECT_REJECTS(set.launch(client(), {1}, {4}, TensorRef(memory, DType::f32, {4}), 1), "f32",
                 "u32");
  EXPECT_REJECTS(set.launch(client(), {1}, {0}, out, 1), "cube dim is (0, 1, 1)");
  EXPECT_REJECTS(set.launch(client(), {1}, {64, 64}, out, 1), "cube dim is (64, 64, 1)");
  EXPECT_REJECTS(set.launch(client(), {1ULL << 62, 4}, {4}, out, 1), "cube count");
  EXPECT_REJECTS(set.launch(client(), {1}, {4}, TensorRef(memory, DType::u32, {4}, {0}), 1),
                 "overlap");
  set.launch(client(), {0}, {4}, out, 9);
  EXPECT_EQ(client().read<u32>(memory), (std::vector<u32>{0, 1, 2, 3}));
}

TEST_P(Launch, CubeCountsAreExactWhereFloatsAreNot) {
  for (const u64 units : {0ULL, 1ULL, 17'334'273ULL, (1ULL << 33) + 1, (1ULL << 50) + 1}) {
    const CubeDim dim = CubeDim::for_units(client(), units);
    const CubeCount count = cube_count_elemwise(client(), units, dim);
    const u64 launched = count.x * count.y * count.z * dim.units();
    EXPECT_GE(launched, units);
    EXPECT_LT(launched, units + count.y * count.z * dim.units());
  }
}

}  // namespace
}  // namespace randjit
