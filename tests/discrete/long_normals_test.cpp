// A GPU gives a long multivariate normal to a plane, and a CPU keeps its normals in notes. Both
// must give what one unit makes of a single component.

#include "randjit/backends/devices.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

class LongNormals : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(LongNormals);

TEST_P(LongNormals, AreTheirComponentsMadeOneByOne) {
  constexpr i64 length = 141;
  std::vector<f64> cov(length * length, 0.25);
  for (i64 n = 0; n < length; ++n) cov[n * (length + 1)] = 1 + static_cast<f64>(n % 5);
  const Distribution normals =
      family("multivariate_normal")(2, TensorRef::of(cov, {length, length}));
  std::vector<i64> places;
  for (i64 row = 1; row < 3; ++row) {
    for (i64 column = 3; column < length - 1; ++column) places.push_back((row * length) + column);
  }
  const Dims shape{2, length - 4};
  for (const DType dtype : {DType::f32, DType::f64}) {
    EXPECT_EQ(test::sample_bits(client(), Key{1, 2}, normals, dtype, shape,
                                {.window = Window{{5, length}, {1, 3}}}),
              test::sample_bits(open_device("reference"), Key{1, 2}, normals, dtype, shape,
                                {.index = TensorRef::of(places, shape)}));
  }
}

}  // namespace
}  // namespace randjit
