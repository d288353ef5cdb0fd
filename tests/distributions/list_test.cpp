// Lists of tensors, against a fill of each.

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/fill_list.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using test::read_bits;

constexpr Key key = Key::from_seed(19);
constexpr std::array<i64, 7> lengths{701, 0, 1, 2500, 15, 64, 700};

class Lists : public test::DeviceTest {
 protected:
  /// Each is odd in its alignment, and has guards around it.
  std::vector<Handle> memory_for(DType dtype) const {
    std::vector<Handle> memory;
    memory.reserve(lengths.size());
    for (const i64 length : lengths)
      memory.push_back(
          client().create_from(std::vector<u8>(((2 * length) + 16) * size_of(dtype), 0x3F)));
    return memory;
  }
  /// The last is strided, and so is filled alone.
  static TensorRef view(const std::vector<Handle>& memory, DType dtype, std::size_t n) {
    return {memory[n], dtype, {lengths[n]}, {n + 1 == lengths.size() ? 2 : 1}, static_cast<i64>(n)};
  }

  using Binder = FunctionRef<Distribution(std::size_t, std::span<const TensorRef>)>;

  void expect_as_fills(const std::vector<DType>& dtypes, const KeySource& source, Engine engine,
                       Binder bind) const {
    std::array<std::vector<std::vector<Handle>>, 2> memory;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const DType dtype : dtypes) memory[side].push_back(memory_for(dtype));
      std::vector<std::vector<TensorRef>> outs(lengths.size());
      std::vector<Distribution> distributions;
      distributions.reserve(lengths.size());
      std::vector<ListItem> items;
      for (std::size_t n = 0; n < lengths.size(); ++n) {
        for (std::size_t k = 0; k < dtypes.size(); ++k)
          outs[n].push_back(view(memory[side][k], dtypes[k], n));
        items.push_back({&distributions.emplace_back(bind(n, outs[n])), outs[n]});
        if (side == 0)
          fill(client(), key.fold_in(n), distributions[n], outs[n], {.engine = engine});
      }
      if (side == 1) fill_list(client(), source, items, {.engine = engine});
    }
    for (std::size_t k = 0; k < dtypes.size(); ++k) {
      for (std::size_t n = 0; n < lengths.size(); ++n) {
        EXPECT_EQ(read_bits(client(), memory[1][k][n], dtypes[k]),
                  read_bits(client(), memory[0][k][n], dtypes[k]))
            << "result " << k << " of item " << n;
      }
    }
  }
};
RANDJIT_ON_EVERY_DEVICE(Lists);

TEST_P(Lists, GiveEachItemItsKeyAndItsNumbers) {
  expect_as_fills({DType::f32}, key, Engine::philox_sfc32, [](std::size_t n, auto /*outs*/) {
    return family("gamma")(0.3 * static_cast<f64>(n + 1));
  });
  expect_as_fills({DType::bf16}, key, Engine::philox4x32_10, [](std::size_t n, auto /*outs*/) {
    return family("uniform")(-0.1, 0.1 * static_cast<f64>(n));
  });
  expect_as_fills({DType::i16}, key, Engine::philox4x32_10,
                  [](std::size_t n, auto /*outs*/) { return family("integers")(0, 5 + (n % 2)); });
}

TEST_P(Lists, UpdateSeveralResultsInPlace) {
  const Handle words = client().create_from(key.words());
  const Handle rate = client().create_from(std::array{0.25});
  expect_as_fills(
      {DType::bf16, DType::f32}, TensorRef(words, DType::u32, {4}), Engine::philox4x32_10,
      [&](std::size_t /*n*/, std::span<const TensorRef> outs) {
        const std::array<NamedParam, 3> params{
            {{"w", outs[0]}, {"m", outs[1]}, {"rate", TensorRef(rate, DType::f64, {})}}};
        return parse_distribution("next = normal(m, w); stochastic_round(w - rate * next), next",
                                  params);
      });
}

TEST(ListErrors, TellTheColumnsOfAMatrixApart) {
  const Client client = open_device("reference");
  const Distribution uniform = family("uniform")();
  const auto run = [&](const std::vector<TensorRef>& outs) {
    std::vector<ListItem> items;
    items.reserve(outs.size());
    for (const TensorRef& out : outs) items.push_back({&uniform, {&out, 1}});
    fill_list(client, key, items);
  };
  constexpr i64 width = 12;
  std::vector<f32> memory(4 * width);
  const TensorRef matrix(memory.data(), TensorSpec::dense(DType::f32, {4, width}));
  // Wherever the matrix lies, some block straddles a multiple of the row's length.
  for (i64 a = 0; a + 3 <= width; ++a) {
    for (i64 b = 0; b < width; ++b) {
      const std::vector outs{matrix.box({0, a}, {3, 3}), matrix.box({1, b}, {3, 1})};
      if (a <= b && b < a + 3) {
        EXPECT_REJECTS(run(outs), "tensors 0 and 1 of the list share memory");
      } else {
        EXPECT_NO_THROW(run(outs));
      }
    }
  }
  EXPECT_REJECTS(run(std::vector(max_list_items + 1, matrix)), "1000001 tensors",
                 "at most 1000000");
}

TEST(ListErrors, NameTheItemAtFault) {
  const Client client = open_device("reference");
  std::vector<f32> memory(20, 1);
  const auto part = [&](i64 start) { return TensorRef::of(memory).box({start}, {5}); };
  const auto run = [&](const Distribution& second, i64 start) {
    const Distribution first = family("normal")(0, part(15));
    const std::array outs{part(0), part(start)};
    fill_list(client, key,
              std::array{ListItem{&first, {outs.data(), 1}}, ListItem{&second, {&outs[1], 1}}});
  };
  EXPECT_REJECTS(run(family("normal")(0, -1), 5), "tensor 1 of the list", "std is -1");
  EXPECT_REJECTS(run(family("normal")(), 4), "tensors 0 and 1 of the list share memory");
  EXPECT_REJECTS(run(family("normal")(part(0)), 5), "tensors 0 and 1 of the list share memory");
  EXPECT_EQ(memory, std::vector<f32>(20, 1));
  memory[13] = -2;
  EXPECT_REJECTS(run(family("normal")(0, part(10)), 5), "tensor 1 of the list", "std is -2",
                 "element 3");
}

}  // namespace
}  // namespace randjit
