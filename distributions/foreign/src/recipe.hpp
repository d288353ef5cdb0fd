#pragma once

#include <functional>

#include "randjit/distributions/detail/driver.hpp"
#include "randjit/distributions/family.hpp"

namespace randjit::detail {

/// The number `base + offset`. In a group the u64 `base` is the same for all units and the u32
/// `offset` is their own, which keeps the units' arithmetic in 32 bits.
struct Index {
  Value base;
  Value offset = constant(DType::u32, 0);

  Value whole() const { return base + cast<u64>(offset); }
};

/// Names an operand of a recipe, and the type that it is read as.
struct Slot {
  std::size_t number = 0;
  DType type = DType::u64;
};

/// An element in a kernel: its position and its operands.
struct Site {
  /// Adding the offset never carries into the upper half.
  Index index;
  std::span<const Value> operands;

  Value operator[](Slot slot) const { return cast(slot.type, operands[slot.number]); }
  Value position() const { return index.whole(); }
  Value low() const { return low_half(index.base) + index.offset; }
  Value high() const { return high_half(index.base); }
  /// The same operands at another position.
  Site moved_to(Value other) const { return {{other}, operands}; }
};

using ElementFunction = std::function<Value(const Site&)>;

/// A layout in which each block gives the values of neighbouring elements.
struct BlockLayout {
  /// A power of two.
  int per_block;
  std::function<Line(const Site&, const Index& block)> block;
  /// A u32 below `per_block`: how many values of block 0 lie before the tensor.
  std::optional<Slot> skip{};
  /// Applies an element's own parameters to its value.
  std::function<Value(const Site&, Value)> finish{};
};

/// A foreign stream's recipe, put together from functions. These may capture slots, the dtype and
/// the results of `bake`. Anything else would be compiled in and then reused by another call.
class StreamRecipe final : public Recipe {
 public:
  explicit StreamRecipe(std::string name) : name_(std::move(name)), identity_("f" + name_ + ":") {}

  /// Hands the kernel a number at launch, by its bit pattern.
  Slot pass(DType type, u64 bits);
  /// Hands it a tensor, which errors call `argument`.
  Slot pass(DType type, const TensorRef& tensor, std::string_view argument);
  /// Likewise, where an element that `param` does not accept is invalid.
  Slot pass_checked(const TensorRef& tensor, const Param& param, std::string_view stream);

  /// Declares a choice that the IR depends on.
  template <class T>
  T bake(T choice) {
    identity_ += std::to_string(static_cast<u64>(choice)) + ",";
    return choice;
  }

  /// Each element is made alone. A stepped generator gives `pitch` and `steps`.
  void define(ElementFunction element, u32 pitch = 1, u32 steps = 1);
  /// `group` makes `size` elements at once, given the site of each.
  void define(ElementFunction element, int size, std::function<Line(std::span<const Site>)> group);
  void define(const BlockLayout& layout);

  std::vector<Operand> operands_for(const TensorRef& out) const;

  std::string name() const override { return name_; }
  std::string_view identity() const override { return identity_; }
  Value element(Value position, std::span<const Value> operands) const override;
  Grouping grouping() const override { return grouping_; }
  GroupValues group(const Group& group, std::span<const Line> operands) const override;

 private:
  struct TensorOperand {
    std::size_t number;
    TensorRef tensor;
    std::string argument;
  };

  struct CheckedOperand {
    std::size_t number;
    Param param;
    std::string_view stream;
  };

  void check(std::span<const Value> operands) const;

  std::string name_;
  std::string identity_;
  std::vector<Operand> operands_;
  std::vector<TensorOperand> tensors_;
  std::vector<CheckedOperand> checked_;
  Grouping grouping_;
  ElementFunction element_;
  std::function<Line(std::span<const Site>)> group_;
};

/// The block that starts `skip` entries into block `index` and runs on into the next.
Line straddle(FunctionRef<Line(const Index&)> block, const Index& index, Value skip);

/// `choose`, for `count` u32 words.
Line choose_words(int count, Value condition, FunctionRef<Line()> then,
                  FunctionRef<Line()> otherwise);

/// Divides by a number that is known at launch, with a multiplication: no CPU has a vector
/// division of integers. Dividends are u32 or u64, with the top bit clear.
class Divisor {
 public:
  Divisor(StreamRecipe& recipe, DType type, u64 divisor);

  struct Result {
    Value quotient;
    Value remainder;
  };
  Result divide(const Site& at, Value dividend) const;

 private:
  Slot divisor_;
  Slot reciprocal_;
};

}  // namespace randjit::detail
