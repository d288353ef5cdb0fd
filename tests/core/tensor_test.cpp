#include "randjit/core/tensor.hpp"

#include <cmath>
#include <random>
#include <set>

#include "randjit/core/scalar.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

/// Each element's offset, in row-major order.
std::vector<i64> offsets(const Dims& shape, const Dims& strides) {
  std::vector<i64> all{0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<i64> finer;
    for (const i64 offset : all) {
      for (i64 n = 0; n < shape[axis]; ++n) finer.push_back(offset + (n * strides[axis]));
    }
    all = finer;
  }
  return all;
}

TEST(DTypes, HaveBothSpellings) {
  for (const DType type : all_dtypes) EXPECT_EQ(parse_dtype(name_of(type)), type);
  EXPECT_EQ(parse_dtype("Float32"), DType::f32);
  EXPECT_EQ(parse_dtype("bfloat16"), DType::bf16);
  EXPECT_EQ(parse_dtype("uint8"), DType::u8);
  EXPECT_EQ(parse_dtype("int64"), DType::i64);
  EXPECT_REJECTS(parse_dtype("f33"), "unknown dtype \"f33\"", "did you mean f32", "bf16");
}

TEST(Scalars, FitOnlyTypesThatHoldThemExactly) {
  EXPECT_TRUE(Scalar(-128).fits(DType::i8));
  EXPECT_FALSE(Scalar(128).fits(DType::i8));
  EXPECT_FALSE(Scalar(-1).fits(DType::u64));
  EXPECT_TRUE(Scalar(~u64{0}).fits(DType::u64));
  EXPECT_FALSE(Scalar(~u64{0}).fits(DType::i64));
  EXPECT_TRUE(Scalar(-0x1p63).fits(DType::i64));
  EXPECT_FALSE(Scalar(0x1p63).fits(DType::i64));
  EXPECT_FALSE(Scalar(1.5).fits(DType::i32));
  EXPECT_FALSE(Scalar(std::nan("")).fits(DType::u8));
  EXPECT_FALSE(Scalar(2).fits(DType::boolean));
  EXPECT_EQ(Scalar(~u64{0}).to_string(), "18446744073709551615");
}

TEST(Shapes, AreCountedWithoutOverflow) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({5, 0}), 0);
  EXPECT_EQ(element_count({1 << 30, 1 << 30}), max_elements);
  EXPECT_EQ(dense_strides({2, 3, 4}), (Dims{12, 4, 1}));
  EXPECT_REJECTS(element_count({2, -1}), "[2, -1]", "0 or more");
  EXPECT_REJECTS(element_count({i64{1} << 32, i64{1} << 32}), "too large");
  EXPECT_REJECTS(Dims::filled(33, 1), "at most 32");
}

TEST(Shapes, MergingKeepsTheOrderAndOverlapIsNeverMissed) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    Dims shape;
    Dims strides;
    for (auto rank = random() % 5; rank > 0; --rank) {
      shape.push_back(1 + static_cast<i64>(random() % 3));
      strides.push_back(static_cast<i64>(random() % 13) - 3);
    }
    const std::vector<i64> before = offsets(shape, strides);
    if (std::set(before.begin(), before.end()).size() != before.size()) {
      ASSERT_THROW(require_no_self_overlap({DType::u8, shape, strides}, "out"), Error);
    }
    merge_axes(shape, std::span(&strides, 1));
    ASSERT_EQ(offsets(shape, strides), before);
  }
  Dims shape{2, 1, 3, 4};
  Dims strides{12, 99, 4, 1};
  EXPECT_NO_THROW(require_no_self_overlap({DType::u8, shape, strides}, "out"));
  merge_axes(shape, std::span(&strides, 1));
  EXPECT_EQ(shape, Dims{24});
}

TEST(Tensors, StayWithinTheirMemory) {
  std::vector<f32> values(12);
  const Handle memory = Handle::borrow(values.data(), 48);
  const TensorRef matrix(memory, DType::f32, {3, 4});
  EXPECT_EQ(matrix.box({1, 2}, {2, 2}).data(), &values[6]);
  EXPECT_EQ(TensorRef(memory, DType::f32, {12}, {-1}, 11).data(), &values[11]);
  EXPECT_REJECTS(TensorRef(memory, DType::f32, {13}), "[13]", "12 f32 elements");
  EXPECT_REJECTS(TensorRef(memory, DType::f32, {12}, {-1}, 10), "offset 10");
  EXPECT_REJECTS(TensorRef(memory, DType::f32, {3, 4}, {4}), "needs 2");
  EXPECT_REJECTS(TensorRef(memory, DType::f32, {3}, {i64{1} << 62}), "at most 2^60");
  EXPECT_REJECTS(TensorRef(memory.slice(1, 8), DType::f32, {1}), "multiple of 4");
  EXPECT_REJECTS(memory.slice(40, 9), "48 bytes");
  EXPECT_REJECTS(matrix.box({2, 0}, {2, 4}), "axis 0");
  EXPECT_REJECTS(matrix.broadcast_to({3, 5}, "std"), "std has shape [3, 4]", "[3, 5]");
  EXPECT_TRUE(matrix.may_share_memory(matrix.box({2, 3}, {1, 1})));
  EXPECT_FALSE(matrix.box({0, 0}, {1, 4}).may_share_memory(matrix.box({1, 0}, {2, 4})));
}

}  // namespace
}  // namespace randjit
