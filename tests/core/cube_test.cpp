// Units that cooperate. Expected values are worked out on the host, from the documented orders.

#include <numeric>
#include <random>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/ir.hpp"
#include "randjit/core/kernel.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class Cubes : public test::DeviceTest {
 protected:
  /// What a kernel `(unit, in, out)` leaves in an output that starts as `out`.
  template <class T, class R>
  std::vector<R> run(const Kernel& kernel, CubeCount count, CubeDim dim, const std::vector<T>& in,
                     const std::vector<R>& out) const {
    const Handle from = client().create_from(in);
    const Handle to = client().create_from(out);
    kernel.launch(client(), count, dim, TensorRef(from, dtype_of<T>(), {std::ssize(in)}),
                  TensorRef(to, dtype_of<R>(), {std::ssize(out)}));
    return client().read<R>(to);
  }

  /// A function of each unit's element, in two cubes.
  template <class T>
  std::vector<T> each(const std::vector<T>& in, std::function<Value(Unit, Value)> function) const {
    const Kernel kernel{"each", [&](Unit unit, Input from, Output to) {
                          const Value at = unit.absolute_pos();
                          to.store(at, cast(to.dtype(), function(unit, from.load(at))));
                        }};
    return run(kernel, {2}, {static_cast<u32>(in.size() / 2)}, in, in);
  }
};
RANDJIT_ON_EVERY_DEVICE(Cubes);

template <class T>
std::vector<T> noise(std::size_t count) {
  std::mt19937 random(7);
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>(static_cast<i32>(random() % 2000001) - 1000000) / 7;
  return values;
}

/// Calls `visit` with the start and the length of each plane of two cubes.
void for_each_plane(std::size_t elements, FunctionRef<void(std::size_t, std::size_t)> visit) {
  const std::size_t units = elements / 2;
  for (const std::size_t cube : {std::size_t{0}, units}) {
    for (std::size_t first = 0; first < units; first += 32)
      visit(cube + first, std::min<std::size_t>(32, units - first));
  }
}

TEST_P(Cubes, APlaneAddsFloatsInTheDocumentedOrder) {
  for (const std::size_t units : {64, 45}) {
    const auto in = noise<f32>(2 * units);
    const auto got = each(in, [](Unit, Value x) { return plane_sum(x); });
    for_each_plane(in.size(), [&](std::size_t first, std::size_t length) {
      std::vector<f32> lanes(&in[first], &in[first] + length);
      for (std::size_t distance = 16; distance != 0; distance /= 2) {
        for (std::size_t n = 0; n < distance && n + distance < length; ++n)
          lanes[n] += lanes[n + distance];
      }
      for (std::size_t n = 0; n < length; ++n) ASSERT_EQ(got[first + n], lanes[0]) << first + n;
    });
  }
}

TEST_P(Cubes, PlanesScanCompareVoteAndShuffle) {
  const auto in = noise<i64>(2 * 75);
  const auto inclusive = each(in, [](Unit, Value x) { return plane_inclusive_sum(x); });
  const auto exclusive = each(in, [](Unit, Value x) { return plane_exclusive_sum(x); });
  const auto spread = each(in, [](Unit, Value x) { return plane_max(x) - plane_min(x); });
  const auto ballot = each(in, [](Unit, Value x) { return plane_ballot(x > 0); });
  const auto votes = each(in, [](Unit, Value x) {
    return cast<u32>(plane_any(x > 135000)) + (2 * cast<u32>(plane_all(x > -135000)));
  });
  const auto shuffled = each(in, [](Unit, Value x) { return plane_shuffle(x, x); });
  const auto broadcast = each(in, [](Unit, Value x) { return plane_broadcast(x, 12); });
  for_each_plane(in.size(), [&](std::size_t first, std::size_t length) {
    const std::span lanes(&in[first], length);
    const auto at = [&](std::size_t lane) { return lane < length ? lanes[lane] : 0; };
    const auto [least, most] = std::ranges::minmax(lanes);
    i64 bits = 0;
    for (std::size_t n = 0; n < length; ++n) bits |= i64{lanes[n] > 0} << n;
    i64 sum = 0;
    for (std::size_t n = 0; n < length; ++n) {
      EXPECT_EQ(exclusive[first + n], sum);
      sum += lanes[n];
      EXPECT_EQ(inclusive[first + n], sum);
      EXPECT_EQ(spread[first + n], most - least);
      EXPECT_EQ(ballot[first + n], bits);
      EXPECT_EQ(votes[first + n], i64{most > 135000} + (2 * i64{least > -135000}));
      EXPECT_EQ(shuffled[first + n], at(lanes[n] & 31));
      EXPECT_EQ(broadcast[first + n], at(12));
    }
  });
}

TEST_P(Cubes, APlanesLeastIsNanIfAnyIs) {
  for (const std::size_t lane : {0, 17}) {
    auto in = noise<f64>(64);
    in[lane] = NAN;
    const auto got = each(in, [](Unit, Value x) { return plane_min(x); });
    EXPECT_TRUE(std::isnan(got[5]));
    EXPECT_EQ(got[40], std::ranges::min(std::span(in).subspan(32)));
  }
}

TEST_P(Cubes, ATreeInALoopSumsEachCube) {
  const Kernel tree{"tree", [](Unit unit, In<i32> in, Out<i32> sums) {
                      SharedMemory partial(DType::i32, 128);
                      const Value own = unit.unit_pos();
                      partial.store(own, in.load(unit.absolute_pos()));
                      Var stride(DType::u64, 64);
                      loop_while([&] { return stride > 0; },
                                 [&] {
                                   sync_cube();
                                   when(own < stride, [&] {
                                     partial.store(own,
                                                   partial.load(own) + partial.load(own + stride));
                                   });
                                   stride = stride / 2;
                                 });
                      when(own == 0, [&] { sums.store(unit.cube_pos(), partial.load(0)); });
                    }};
  const auto in = noise<i32>(300);
  const auto got = run(tree, {3}, {128}, in, std::vector<i32>(3));
  for (int cube = 0; cube < 3; ++cube) {
    EXPECT_EQ(got[cube], std::reduce(&in[128 * cube], in.data() + std::min(128 * (cube + 1), 300)));
  }
}

TEST_P(Cubes, TransposeTilesOnTwoAxes) {
  const Kernel transpose{"transpose", [](Unit unit, In<f32> in, Out<f32> out) {
                           SharedMemory tile(DType::f32, 36);
                           const Value x = unit.unit_pos(Axis::x);
                           const Value y = unit.unit_pos(Axis::y);
                           tile.store((y * 6) + x, in.load(unit.absolute_pos()));
                           sync_cube();
                           const Value row = (unit.cube_pos(Axis::x) * 6) + y;
                           out.store((row * 12) + (unit.cube_pos(Axis::y) * 6) + x,
                                     tile.load((x * 6) + y));
                         }};
  const auto in = noise<f32>(12 * 18);
  const auto got = run(transpose, {3, 2}, {6, 6}, in, in);
  for (int n = 0; n < 12 * 18; ++n) ASSERT_EQ(got[n], in[(n % 12 * 18) + (n / 12)]) << n;
}

TEST_P(Cubes, SharedMemoryStartsAsZerosAndDropsStrays) {
  const auto got = each(std::vector<i32>(80, 5), [](Unit unit, Value x) {
    SharedMemory memory(DType::i32, 30);
    const Value index = cast<i32>(unit.unit_pos()) - 4;
    memory.atomic_add(index, x);
    sync_cube();
    return memory.load(index);
  });
  for (int n = 0; n < 80; ++n) EXPECT_EQ(got[n], n % 40 >= 4 && n % 40 < 34 ? 5 : 0) << n;
}

TEST_P(Cubes, AtomicsCombineAllUnits) {
  const Kernel all{"all", [](Unit unit, Input in, Output out) {
                     const Value x = in.load(unit.absolute_pos());
                     out.atomic_add(0, x);
                     out.atomic_min(1, x);
                     out.atomic_max(2, x);
                     out.atomic_and(3, x | 0x55);
                     out.atomic_or(4, x & 0x33);
                     out.atomic_xor(5, x);
                     out.atomic_add(6, x);
                   }};
  const auto check = [&]<class T>(T) {
    const auto numbers = noise<i64>(960);
    const std::vector<T> in(numbers.begin(), numbers.end());
    std::vector<T> want{3, 1000, 1000, static_cast<T>(-1), 0, 9};
    const auto got = run(all, {10}, {96}, in, want);
    for (const T x : in) {
      want = {T(want[0] + x),          std::min(want[1], x),    std::max(want[2], x),
              T(want[3] & (x | 0x55)), T(want[4] | (x & 0x33)), T(want[5] ^ x)};
    }
    EXPECT_EQ(got, want);
  };
  check(u32{});
  check(i32{});
  check(u64{});
  check(i64{});
}

TEST_P(Cubes, LinesTakeArithmetic) {
  const Kernel lines{"lines", [](Unit unit, In<f32> in, Out<f32> out) {
                       const Line x = in.load_line(unit.absolute_pos(), 4);
                       const Line y = select(x > 0, fma(x, 2, x), -x / 4) + line_sum(floor(x));
                       out.store_line(unit.absolute_pos(), clamp(y, -50000, max(x, y)));
                     }};
  const auto in = noise<f32>(64);
  const auto got = run(lines, {1}, {16}, in, in);
  for (int n = 0; n < 64; ++n) {
    const auto whole = [&](int lane) { return std::floor(in[(n & ~3) + lane]); };
    const f32 sum = (whole(0) + whole(2)) + (whole(1) + whole(3));
    const f32 y = (in[n] > 0 ? std::fma(in[n], 2.0F, in[n]) : -in[n] / 4) + sum;
    EXPECT_EQ(got[n], std::min(std::max(y, -50000.0F), std::max(in[n], y))) << n;
  }
}

TEST_P(Cubes, RefuseWhatCannotRunBeforeAnyStore) {
  const Handle memory = client().create_from(std::vector<u32>(4, 7));
  const auto launch = [&](CubeDim dim, std::function<void(Unit, Output)> body) {
    const Kernel kernel{"bad", [&](Unit unit, Out<u32> out) {
                          out.store(unit.absolute_pos(), 0);
                          body(unit, out);
                        }};
    kernel.launch(client(), {2}, dim, TensorRef(memory, DType::u32, {4}));
  };
  EXPECT_REJECTS(
      launch({64}, [](Unit unit, Output out) { when(unit.absolute_pos() < out.len(), sync_cube); }),
      "sync_cube", "randjit_bad", "may differ between the units of a cube");
  EXPECT_REJECTS(
      launch({64}, [](Unit unit, Output) { repeat(unit.plane_pos(), [](Value) { sync_cube(); }); }),
      "sync_cube");
  EXPECT_REJECTS(launch({64},
                        [](Unit unit, Output out) {
                          when(unit.unit_pos() < 16, [&] { out.store(0, plane_sum(out.load(0))); });
                        }),
                 "plane operation", "units of a plane");
  EXPECT_REJECTS(launch({64}, [](Unit, Output) { SharedMemory(DType::f64, 6145).store(0, 1); }),
                 "49160 bytes of shared memory", "allows 49152");
  EXPECT_REJECTS(launch({64}, [](Unit, Output) { SharedMemory(DType::f64, -1); }), "length of -1");
  EXPECT_REJECTS(launch({64}, [](Unit, Output) { SharedMemory(DType::f32, 1).atomic_add(0, 1); }),
                 "atomic_add", "f32", "u32, i32, u64 or i64");
  EXPECT_REJECTS(launch({2048}, [](Unit, Output) { sync_cube(); }), "(2048, 1, 1)", "1024");
  EXPECT_REJECTS(launch({1}, [](Unit, Output out) { out.load_line(0, 2) + out.load_line(0, 3); }),
                 "lines of 2 and 3");
  EXPECT_EQ(client().read<u32>(memory), std::vector<u32>(4, 7));
}

bool traces(CubeDim dim, std::function<void(Unit, Output)> body) {
  std::vector<u32> memory(1);
  const Kernel kernel{"k", [&](Unit unit, Out<u32> out) { body(unit, out); }};
  return !test::fails_with(
      [&] { kernel.trace(dim, std::array<Argument, 1>{TensorRef::of(memory)}); }, {"may differ"});
}

TEST(Uniformity, SeesThroughPositions) {
  using Condition = std::function<Value(Unit, Output)>;
  const auto for_cube = [](CubeDim dim, const Condition& condition) {
    return traces(dim, [&](Unit unit, Output out) { when(condition(unit, out), sync_cube); });
  };
  const auto for_plane = [](CubeDim dim, const Condition& condition) {
    return traces(dim, [&](Unit unit, Output out) {
      when(condition(unit, out),
           [&] { out.atomic_add(0, plane_ballot(out.len() > unit.unit_pos())); });
    });
  };
  const Condition by_cube = [](Unit unit, Output out) { return unit.cube_pos() < out.len(); };
  const Condition by_load = [](Unit unit, Output out) { return out.load(unit.cube_pos()) == 1; };
  const Condition by_row = [](Unit unit, Output out) {
    return unit.absolute_pos() / 32 < out.len();
  };
  const Condition first = [](Unit unit, Output) { return unit.unit_pos() < 32; };
  const Condition by_vote = [](Unit unit, Output) { return plane_any(unit.absolute_pos() == 70); };
  for (const CubeDim dim : {CubeDim{96}, CubeDim{256}, CubeDim{32, 4}}) {
    EXPECT_TRUE(for_cube(dim, by_cube) && for_cube(dim, by_load));
    for (const Condition& condition : {by_row, first, by_vote}) {
      EXPECT_TRUE(for_plane(dim, condition));
      EXPECT_FALSE(for_cube(dim, condition));
    }
  }
  EXPECT_FALSE(for_plane({48}, by_row));
  EXPECT_FALSE(for_plane({16, 4}, by_row));
  EXPECT_TRUE(for_cube({32}, by_vote));
  // A variable differs once any unit may have set it alone, even further down a loop.
  EXPECT_FALSE(traces({64}, [](Unit unit, Output) {
    Var left(DType::u32, 3);
    loop_while([&] { return left > 0; },
               [&] {
                 sync_cube();
                 when(unit.unit_pos() == 0, [&] { left = left - 1; });
               });
  }));
}

void on_reference(CubeCount count, std::function<void(Unit, Output)> body) {
  std::vector<u32> memory(200);
  Kernel("racy", [&](Unit unit, Val<u32>, Out<u32> out) {
    body(unit, out);
  }).launch(open_device("reference"), count, {64}, 0, TensorRef::of(memory));
}

TEST(Races, AreReportedWithBothUnitsAndTheElement) {
  EXPECT_REJECTS(on_reference({1},
                              [](Unit unit, Output out) {
                                const Value bin = 100 + (unit.unit_pos() % 50);
                                out.store(bin, out.load(bin) + 1);
                              }),
                 "randjit_racy has a race", "unit 0 of cube 0 writes element 100 of argument 1",
                 "unit 50 of cube 0 reads it");
  EXPECT_REJECTS(on_reference({1},
                              [](Unit unit, Output out) {
                                SharedMemory memory(DType::u32, 64);
                                memory.store(unit.unit_pos(), 1);
                                out.store(unit.unit_pos(), memory.load(63 - unit.unit_pos()));
                              }),
                 "unit 63 of cube 0 writes element 63 of shared memory 0", "unit 0 of cube 0 reads",
                 "sync_cube");
  // A barrier orders one cube's units, and not the cubes.
  EXPECT_REJECTS(on_reference({2},
                              [](Unit unit, Output out) {
                                when(unit.absolute_pos() == 0, [&] { out.store(3, 0); });
                                sync_cube();
                                out.atomic_add(3, 1);
                              }),
                 "unit 0 of cube 0 writes element 3", "of cube 1 applies atomic_add to it");
  EXPECT_REJECTS(on_reference({1},
                              [](Unit, Output out) {
                                out.atomic_add(0, 1);
                                out.atomic_max(0, 9);
                              }),
                 "atomic_max", "atomic_add");
}

TEST(Races, LeaveOutEqualStores) {
  EXPECT_NO_THROW(on_reference({2}, [](Unit, Output out) { out.store(0, 1); }));
  EXPECT_REJECTS(
      on_reference({2}, [](Unit unit, Output out) { out.store(0, cast<u32>(unit.cube_pos())); }),
      "race");
}

}  // namespace
}  // namespace randjit
