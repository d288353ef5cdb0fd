// `draw` in a user's kernel, against what a fill stores.

#include "randjit/distributions/draw.hpp"

#include <numeric>

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

const Key key = Key::from_seed(42);
constexpr CubeDim dim{256};
constexpr i64 count = 512;

class Draw : public test::DeviceTest {
 protected:
  using Bytes = std::vector<u8>;

  /// At the positions from `first` on.
  Bytes filled(const Distribution& distribution, DType dtype, u64 first = 0, Engine engine = {},
               const Key& from = key) const {
    std::vector<u64> positions(count);
    std::iota(positions.begin(), positions.end(), first);
    Bytes bytes(count * size_of(dtype));
    fill(open_device("reference"), from, distribution,
         {bytes.data(), TensorSpec::dense(dtype, {count})},
         {.engine = engine, .index = TensorRef::of(positions)});
    return bytes;
  }

  template <class... Args>
  Bytes drawn(const Kernel& kernel, DType dtype, const Args&... args) const {
    const Handle out = client().create_from(Bytes(count * size_of(dtype)));
    kernel.launch(client(), {count / dim.x}, dim, TensorRef(out, dtype, {count}), args...);
    return client().read<u8>(out);
  }
};
RANDJIT_ON_EVERY_DEVICE(Draw);

TEST_P(Draw, TalliesWhatAFillGives) {
  const Kernel tally{
      "tally", [](Unit unit, KeyArg key, Out<u32> counts) {
        SharedMemory bins(DType::u32, 64);
        const Value k = draw(family("poisson"), key, unit.absolute_pos(), DType::u32, {4.0});
        bins.atomic_add(min(k, 63), 1);
        sync_cube();
        when(unit.unit_pos() < 64,
             [&] { counts.atomic_add(unit.unit_pos(), bins.load(unit.unit_pos())); });
      }};
  std::vector<u32> want(64);
  const Handle counts = client().create_from(want);
  tally.launch(client(), CubeCount{100}, CubeDim{256}, key, TensorRef(counts, DType::u32, {64}));

  std::vector<u32> values(25600);
  fill(open_device("reference"), key, family("poisson")(4.0), TensorRef::of(values));
  for (const u32 value : values) ++want[std::min(value, 63U)];
  EXPECT_EQ(client().read<u32>(counts), want);
}

TEST_P(Draw, GivesEveryFamilysValues) {
  for (const Family& each : registered_families()) {
    if (each.spec().event) continue;
    const DType dtype = each.default_dtype();
    const Kernel kernel{"each", [&](Unit unit, Output out, KeyArg own, Val<u64> first) {
                          const Value at = unit.absolute_pos();
                          out.store(at, draw(each.example(), own, at + first, dtype));
                        }};
    EXPECT_EQ(drawn(kernel, dtype, key, 1001), filled(each.example(), dtype, 1001)) << each.name();
  }
}

TEST_P(Draw, TakesAnyPositionWithEveryEngine) {
  for (const Engine engine : all_engines()) {
    const Kernel kernel{
        "far", [&](Unit unit, Out<f32> out, KeyArg own, Val<u64> first) {
          const Value at = unit.absolute_pos();
          when(at < out.len(), [&] {
            out.store(at, draw(family("normal"), own, first + at, DType::f32, {}, engine));
          });
        }};
    for (const u64 first : {u64{0}, (u64{1} << 34) - 301, (u64{1} << 60) - 99, ~u64{100}}) {
      EXPECT_EQ(drawn(kernel, DType::f32, key, first),
                filled(family("normal")(), DType::f32, first, engine))
          << name_of(engine) << " from " << first;
    }
  }
}

TEST_P(Draw, TakesParametersAndKeysOfEveryKind) {
  std::vector<f32> rates(count);
  std::iota(rates.begin(), rates.end(), 0.0F);
  const Kernel own_rate{
      "own_rate", [](Unit unit, Out<i32> out, KeyArg own) {
        const Value at = count - 1 - unit.absolute_pos();
        out.store(at, draw(family("poisson"), own, cast<i32>(at), DType::i32, {cast<f32>(at)}));
      }};
  EXPECT_EQ(drawn(own_rate, DType::i32, key),
            filled(family("poisson")(TensorRef::of(rates)), DType::i32));

  constexpr std::string_view text = "shift + scale * gamma(2.5) * rademacher()";
  const Kernel mixed{"mixed", [&](Unit unit, Out<f64> out, KeyArg own, Val<f64> scale) {
                       const Value at = unit.absolute_pos();
                       out.store(at, draw(text, fold_in(own, -3), at, DType::f64,
                                          {{"scale", scale}, {"shift", 0.1}}));
                     }};
  const std::array<NamedParam, 2> params{{{"scale", 0.3}, {"shift", 0.1}}};
  const Bytes want =
      filled(parse_distribution(text, params), DType::f64, 0, {}, key.fold_in(~u64{2}));
  EXPECT_EQ(drawn(mixed, DType::f64, key, 0.3), want);
  const Handle words = client().create_from(std::array{key.k, key.s});
  EXPECT_EQ(drawn(mixed, DType::f64, TensorRef(words, DType::u64, {2}), 0.3), want);
  EXPECT_EQ(drawn(mixed, DType::f64, TensorRef(words, DType::u32, {4}), 0.3), want);
  EXPECT_REJECTS(drawn(mixed, DType::f64, 42, 0.3), "argument 1", "is a number; it must be a key");
  EXPECT_REJECTS(drawn(mixed, DType::f64, TensorRef(words, DType::u32, {3}), 0.3),
                 "four u32 or two u64");
}

TEST_P(Draw, FailsOnlyWhereABadParameterIsUsed) {
  const Kernel scaled{
      "scaled", [](Unit unit, Out<f32> out, KeyArg own, Val<f32> scale, Val<u64> from) {
        const Value at = unit.absolute_pos();
        when(at >= from,
             [&] { out.store(at, draw(family("normal"), own, at, DType::f32, {0, scale})); });
      }};
  EXPECT_EQ(drawn(scaled, DType::f32, key, 2, 0), filled(family("normal")(0, 2), DType::f32));
  EXPECT_NO_THROW(drawn(scaled, DType::f32, key, -1, count));
  EXPECT_REJECTS(drawn(scaled, DType::f32, key, -1, count - 1), "std is -1", "511");

  const auto traced = [&](const Distribution& distribution) {
    drawn({"bad", [&](Unit, Output out,
                      KeyArg own) { out.store(0, draw(distribution, own, 0, DType::f32)); }},
          DType::f32, key);
  };
  std::vector<f32> array{1, 2};
  EXPECT_REJECTS(traced(family("normal")(0, -1)), "std is -1");
  EXPECT_REJECTS(traced(family("normal")(TensorRef::of(array))), "mean is a tensor", "load");
  EXPECT_REJECTS(traced(family("dirichlet")(TensorRef::of(array))), "dirichlet", "single numbers");
}

TEST_P(Draw, LeavesAKernelAllOfItsSharedMemory) {
  const Kernel full{"full", [](Unit unit, Out<f32> out, KeyArg own) {
                      SharedMemory all(DType::f32, portable_shared_bytes / 4);
                      const Value at = unit.absolute_pos();
                      all.store(at, draw(family("uniform"), own, at, DType::f32));
                      out.store(at, all.load(at));
                    }};
  EXPECT_EQ(drawn(full, DType::f32, key), filled(family("uniform")(), DType::f32));
}

}  // namespace
}  // namespace randjit
