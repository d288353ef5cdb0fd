// A value depends on key, distribution and position alone.

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <random>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using test::sample_bits;
using Bits = std::vector<u64>;

constexpr Key key{0x243F6A8885A308D3, 0x13198A2E03707344};

/// Rejects half of its attempts and refines one element in eight, so every path is busy.
const Family busy{"busy", {finite("shift")}, [](Draws d, Value shift) {
                    const Value half_normal = d.first_accepted([](Draws attempt) {
                      return Candidate{attempt.normal(0), attempt.unit(1) < 0.5};
                    });
                    const Value refined = d.refine(
                        d.bits(0, DType::u8) < 32, half_normal,
                        [&](Draws more) { return half_normal + more.operand(0).unit(20); }, 1);
                    return refined + shift;
                  }};

std::vector<Dims> coordinates(const Dims& shape) {
  std::vector<Dims> all;
  for (i64 flat = 0; flat < element_count(shape); ++flat) {
    Dims at = shape;
    i64 rest = flat;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      at[axis] = rest % shape[axis];
    all.push_back(at);
  }
  return all;
}

i64 dot(const Dims& a, const Dims& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), i64{0});
}

/// The values at `positions`, one element at a time in the interpreter.
Bits by_definition(const Distribution& distribution, DType dtype, Engine engine,
                   const std::vector<i64>& positions) {
  return sample_bits(open_device("reference"), key, distribution, dtype, {std::ssize(positions)},
                     {.engine = engine, .index = TensorRef::of(positions)});
}

/// A box somewhere in a large tensor, with permuted, padded and reversed strides.
struct Placement {
  Dims shape;
  Dims strides;
  i64 offset = 16;
  i64 capacity = 0;
  Window window;

  explicit Placement(std::mt19937_64& random) {
    const auto below = [&](i64 limit) { return static_cast<i64>(random() % limit); };
    const std::size_t rank = below(4);
    const std::size_t long_axis = below(3);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape.push_back(axis == long_axis ? below(200) : 1 + below(3));
      window.start.push_back(below(2) * below(axis == 0 ? i64{1} << 36 : 9));
      window.global_shape.push_back(window.start[axis] + shape[axis] + (below(2) * below(9)));
    }
    std::vector<std::size_t> order(rank);
    std::iota(order.rbegin(), order.rend(), 0);
    if (rank > 1 && below(2) == 0) std::swap(order[0], order[1]);
    strides = shape;
    i64 span = below(4) == 0 ? 2 : 1;
    for (const std::size_t axis : order) {
      const bool reversed = below(5) == 0 && shape[axis] > 0;
      strides[axis] = reversed ? -span : span;
      offset += reversed ? span * (shape[axis] - 1) : 0;
      span = (span * std::max<i64>(shape[axis], 1)) + (below(2) * below(4));
    }
    offset += below(4);
    capacity = span + 40;
  }
};

class Invariance : public test::DeviceTest {
 protected:
  /// Also checks that the gaps and the guard elements at both ends are untouched.
  void expect_placed(const Distribution& distribution, DType dtype, Engine engine,
                     const Placement& placement) const {
    const Handle memory =
        client().create_from(std::vector<u8>(placement.capacity * size_of(dtype), 0xA5));
    Bits want = test::read_bits(client(), memory, dtype);
    const TensorRef out(memory, dtype, placement.shape, placement.strides, placement.offset);
    fill(client(), key, distribution, out, {.engine = engine, .window = placement.window});

    const Dims global_strides = dense_strides(placement.window.global_shape);
    const std::vector<Dims> all = coordinates(placement.shape);
    std::vector<i64> positions;
    positions.reserve(all.size());
    for (const Dims& at : all) {
      positions.push_back(dot(at, global_strides) + dot(placement.window.start, global_strides));
    }
    const Bits values = by_definition(distribution, dtype, engine, positions);
    for (std::size_t n = 0; n < all.size(); ++n)
      want[placement.offset + dot(all[n], placement.strides)] = values[n];
    ASSERT_EQ(test::read_bits(client(), memory, dtype), want)
        << distribution.family().name() << " " << name_of(dtype) << " " << name_of(engine)
        << " shape " << placement.shape.to_string() << " strides " << placement.strides.to_string()
        << " start " << placement.window.start.to_string();
  }

  void expect_run(const Distribution& distribution, DType dtype, Engine engine, i64 start,
                  i64 count) const {
    std::vector<i64> positions(count);
    std::iota(positions.begin(), positions.end(), start);
    const FillOptions options{.engine = engine, .window = Window{{max_elements}, {start}}};
    ASSERT_EQ(sample_bits(client(), key, distribution, dtype, {count}, options),
              by_definition(distribution, dtype, engine, positions))
        << distribution.family().name() << " " << name_of(dtype) << " " << name_of(engine)
        << " from " << start;
  }
};
RANDJIT_ON_EVERY_DEVICE(Invariance);

TEST_P(Invariance, AnyBoxWithAnyStrides) {
  std::mt19937_64 random(1);
  for (int n = 0; n < 60; ++n) {
    const Placement placement(random);
    expect_placed(family("bits")(), n % 2 == 0 ? DType::u32 : DType::u8, Engine::philox4x32_10,
                  placement);
    if (n < 10) expect_placed(busy(0.5), DType::f32, Engine::philox4x32_7, placement);
  }
}

TEST_P(Invariance, EveryEngineAndWidthAcrossCounterCarries) {
  for (const Engine engine : all_engines()) {
    for (const DType dtype : {DType::u16, DType::u32, DType::u64}) {
      for (const int bit : {31, 32, 33, 34, 35, 40, 59}) {
        expect_run(family("bits")(), dtype, engine, (i64{1} << bit) - 70, 141);
      }
    }
    expect_run(family("bits")(), DType::u32, engine, 5000, 9000);
    expect_run(busy(0), DType::f64, engine, max_elements - 301, 301);
  }
}

TEST_P(Invariance, RowsThatCrossSegmentsAtDifferentPlaces) {
  std::mt19937_64 random(2);
  Placement placement(random);
  placement.shape = {5, 100};
  placement.strides = {101, 1};
  placement.offset = 3;
  placement.capacity = 600;
  placement.window = {{9, (i64{1} << 31) - 17}, {1, 0}};
  expect_placed(family("normal")(), DType::f32, Engine::philox4x32_10, placement);
}

TEST_P(Invariance, TransposedBoxesWhoseRowsKeepStep) {
  std::mt19937_64 random(3);
  Placement placement(random);
  placement.shape = {70, 2, 19};
  placement.strides = {1, 1500, 75};
  placement.offset = 3;
  placement.capacity = 3000;
  // The second box crosses a segment in the middle of its longest axis, and the third does twice.
  for (const Window& window : {Window{{70, 2, 32}, {0, 0, 0}},
                               Window{{i64{1} << 40, 3, 48}, {((i64{5} << 31) / 144) - 37, 1, 27}},
                               Window{{999, 2, i64{1} << 22}, {220, 0, 5}}}) {
    placement.window = window;
    expect_placed(family("bits")(), DType::u8, Engine::philox4x32_10, placement);
    expect_placed(family("normal")(), DType::f32, Engine::ars4x32_7, placement);
    expect_placed(family("gamma")(1.1), DType::f32, Engine::philox_sfc32, placement);
    expect_placed(busy(0.5), DType::f32, Engine::philox4x32_7, placement);
  }
}

TEST_P(Invariance, TransposedBoxesWhoseRowsAreStaggered) {
  std::mt19937_64 random(4);
  Placement placement(random);
  placement.shape = {37, 2, 141};
  placement.strides = {1, 5700, 40};
  placement.offset = 3;
  placement.capacity = 11400;
  // The last box crosses a segment, which staggered groups cannot.
  for (const Window& window :
       {Window{{37, 2, 141}, {0, 0, 0}}, Window{{i64{1} << 40, 3, 151}, {i64{1} << 35, 1, 6}},
        Window{{i64{1} << 40, 3, 151}, {((i64{1} << 31) / 453) - 9, 1, 6}}}) {
    placement.window = window;
    expect_placed(family("bits")(), DType::u8, Engine::ars4x32_7, placement);
    expect_placed(family("normal")(), DType::f64, Engine::philox4x32_10, placement);
    expect_placed(busy(0.5), DType::f32, Engine::philox4x32_7, placement);
  }
}

TEST_P(Invariance, TransposedOutputsWithTensorsAndInPlace) {
  std::vector<f32> numbers(40 * 20);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const Handle shifts = client().create_from(numbers);
  const Handle keys = client().create_from(std::vector{key});
  const auto expect_like_dense = [&](const Handle& memory, const TensorRef& shift) {
    const Bits dense = sample_bits(client(), key, busy(shift), DType::f32, {40, 20});
    fill(client(), TensorRef(keys, DType::u64, {2}), busy(shift),
         TensorRef(memory, DType::f32, {20, 40}).transposed());
    const Bits got = test::read_bits(client(), memory, DType::f32);
    for (std::size_t n = 0; n < got.size(); ++n) {
      ASSERT_EQ(got[(n % 20 * 40) + (n / 20)], dense[n]) << shift.strides().to_string() << n;
    }
  };
  for (const Dims& shape : {Dims{40, 20}, Dims{40, 1}, Dims{20}}) {
    expect_like_dense(client().create_from(numbers), TensorRef(shifts, DType::f32, shape));
  }
  expect_like_dense(shifts, TensorRef(shifts, DType::f32, {20, 40}).transposed());
}

/// By the interpreter, one element at a time.
i64 first_invalid(const Distribution& distribution) {
  std::vector<i64> positions(5000);
  std::iota(positions.begin(), positions.end(), 0);
  try {
    test::sample_bits(open_device("reference"), key, distribution, DType::f32,
                      {std::ssize(positions)}, {.index = TensorRef::of(positions)});
  } catch (const detail::InvalidElement& failure) {
    return static_cast<i64>(failure.element());
  }
  return std::ssize(positions);
}

TEST_P(Invariance, RejectionLoopsHoweverTheyAreArranged) {
  const auto coin = [](Draws d, Value bias, u32 loop, u32 most) {
    const auto attempt = [&](Draws more) { return Candidate{more.unit(0), more.unit(1) < bias}; };
    return d.first_accepted(attempt, loop, most);
  };
  const auto expect_same = [&](const std::function<Value(Draws, Value)>& sampler) {
    const Family loops{
        "loops", {finite("bias")}, [=](Draws d, Value bias) { return sampler(d, bias); }};
    expect_run(loops(0.4), DType::f32, Engine::philox4x32_7, 5, 1500);
  };
  for (const u32 most : {1, 2, 3}) {
    const Family capped{
        "capped", {finite("bias")}, [=](Draws d, Value bias) { return coin(d, bias, 0, most); }};
    const Distribution seldom_fails = capped(1 - std::pow(0.002, 1.0 / most));
    const i64 first = first_invalid(seldom_fails);
    expect_run(seldom_fails, DType::f32, Engine::philox4x32_10, 0, first);
    EXPECT_REJECTS(test::sample_bits(client(), key, seldom_fails, DType::f32, {first + 1}),
                   "max_attempts", fmt::format("element {}", first));
  }
  // One loop feeds another.
  expect_same([&](Draws d, Value bias) { return coin(d, bias + coin(d, bias, 0, 99), 1, 99); });
  // A first attempt is made from a guess, and fails where the exact value would pass.
  expect_same([&](Draws d, Value bias) {
    const Value guess =
        d.seldom(d.unit(0) < 0.3, bias, [&] { return bias + coin(d, bias, 1, 99); });
    return coin(d, d.refine(d.unit(1) < 0.1, guess, [&](Draws) { return guess + 1; }, 2), 0, 99);
  });
  // Each attempt leaves something to the next, and then to a loop whose attempts do not.
  expect_same([&](Draws d, Value bias) {
    Var sum(bias);
    const Value last = d.first_accepted([&](Draws more) {
      sum = sum + more.unit(0);
      return Candidate{sum.get(), sum > 1};
    });
    return last + coin(d, sum - 0.5, 1, 99);
  });
  // An attempt reads the draws around its loop, and a loop on those.
  expect_same([&](Draws d, Value bias) {
    const auto attempt = [&](Draws more) {
      const Value outer = d.unit(0) + d.operand(0).normal(0) + more.operand(0).unit(0);
      return Candidate{outer, more.unit(0) < bias};
    };
    return d.first_accepted(attempt) + d.unit(0);
  });
  expect_same([&](Draws d, Value bias) {
    return d.first_accepted(
        [&](Draws more) { return Candidate{coin(d, more.unit(1), 1, 9999), more.unit(0) < bias}; });
  });
  // Attempts share a variable, on a path that first attempts leave out.
  expect_same([&](Draws d, Value bias) {
    Var detours(bias);
    return d.first_accepted([&](Draws more) {
      const Value detour =
          more.seldom(more.unit(1) < 0.5, bias, [&] { return detours = detours + 1, bias; });
      return Candidate{detours + detour, more.unit(0) < bias};
    });
  });
  // One loop is entered twice.
  expect_same([&](Draws d, Value bias) {
    Var sum(bias);
    repeat(constant(DType::u32, 2), [&](Value) { sum = sum + (0.5 * coin(d, sum, 0, 99)); });
    return sum.get();
  });
}

TEST_P(Invariance, EveryRegisteredFamily) {
  for (const Family& each : registered_families()) {
    const DType dtype = each.default_dtype();
    if (!each.spans_last_axis()) {
      expect_run(each.example(), dtype, Engine::philox4x32_10, (i64{1} << 34) - 201, 403);
      continue;
    }
    const Dims shape = each.example_shape(41);
    if (each.name() == "sobol") {
      // It has 2^32 points and takes no index, so each is compared with a window of its own.
      Window points{each.example_shape(i64{1} << 32), {(i64{1} << 31) - 20, 0}};
      const Bits together =
          sample_bits(client(), key, each.example(), dtype, shape, {.window = points});
      Bits alone;
      for (; alone.size() < together.size(); ++points.start[0]) {
        std::ranges::copy(sample_bits(open_device("reference"), key, each.example(), dtype,
                                      each.example_shape(1), {.window = points}),
                          std::back_inserter(alone));
      }
      EXPECT_EQ(together, alone);
      continue;
    }
    const Window window{each.example_shape(i64{1} << 40), {(i64{1} << 34) - 20, 0}};
    std::vector<i64> positions(element_count(shape));
    std::iota(positions.begin(), positions.end(), window.start[0] * shape[1]);
    EXPECT_EQ(sample_bits(client(), key, each.example(), dtype, shape, {.window = window}),
              by_definition(each.example(), dtype, Engine::philox4x32_10, positions))
        << each.name();
  }
}

TEST_P(Invariance, ParametersAsScalarsConstantsAndTensors) {
  const Bits want = sample_bits(client(), key, busy(0.1), DType::f32, {3, 50});
  EXPECT_EQ(sample_bits(client(), key, busy(Constant{0.1}), DType::f32, {3, 50}), want);
  const Handle tenths = client().create_from(std::vector<f64>(150, 0.1));
  for (const TensorRef& shift :
       {TensorRef(tenths, DType::f64, {3, 50}), TensorRef(tenths, DType::f64, {3, 1}),
        TensorRef(tenths, DType::f64, {50, 3}).transposed()}) {
    EXPECT_EQ(sample_bits(client(), key, busy(shift), DType::f32, {3, 50}), want)
        << shift.strides().to_string();
  }
  const Handle in_place = client().create_from(std::vector<f32>(150, 0.1F));
  const TensorRef out(in_place, DType::f32, {3, 50});
  fill(client(), key, busy(out), out);
  EXPECT_EQ(test::read_bits(client(), in_place, DType::f32), want);
}

TEST_P(Invariance, KeysInMemoryAndInBatches) {
  const std::vector<Key> keys = key.split(3);
  const Handle memory = client().create_from(keys);
  for (const i64 length : {2, 70}) {
    Bits want;
    for (const Key& each : keys) {
      const Bits row = sample_bits(client(), each, family("normal")(), DType::f32, {length});
      want.insert(want.end(), row.begin(), row.end());
    }
    EXPECT_EQ(sample_bits(client(), TensorRef(memory, DType::u64, {3, 2}), family("normal")(),
                          DType::f32, {3, length}),
              want);
    want.resize(length);
    EXPECT_EQ(sample_bits(client(), TensorRef(memory, DType::u32, {4}), family("normal")(),
                          DType::f32, {length}),
              want);
  }
}

}  // namespace
}  // namespace randjit
