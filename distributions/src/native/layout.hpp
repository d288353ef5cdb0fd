#pragma once

#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"

// The native layout, for one element at any position and for a whole group. Both give the same
// bits.

namespace randjit::detail {

class NativeSource : public DrawSource {
 public:
  Quad<Value> side_block(const KeyPath& path, u64 number, Value serial) final;

 protected:
  NativeSource(Engine engine, const Quad<Value>& key) : engine_(engine), key_(key) {}

  virtual Value position() const = 0;
  /// Block (low, high) of a plane.
  Quad<Value> main_block(const KeyPath& path, u64 plane, Value low, Value high, bool resume) const;
  Memo& memo() { return memo_; }

 private:
  Quad<Value> key_at(const KeyPath& path) const;

  Engine engine_;
  Quad<Value> key_;
  Memo memo_;
};

class ElementSource final : public NativeSource {
 public:
  ElementSource(Engine engine, const Quad<Value>& key, Value position)
      : NativeSource(engine, key), position_(position) {}

  Value field(const KeyPath& path, u64 plane, DType type) override;
  NormalWords normal_words(const KeyPath& path, u64 plane, DType word) override;

 private:
  Value position() const override { return position_; }
  /// All the fields of the block that holds this element's.
  Line block_fields(const KeyPath& path, u64 plane, DType type);

  Value position_;
};

/// Makes first attempts only, and notes which elements need more.
class GroupSource final : public NativeSource {
 public:
  GroupSource(Engine engine, const Quad<Value>& key, const Group& group)
      : NativeSource(engine, key), group_(group) {}

  /// Turns to the element at `offset` in the group, a u32.
  void begin_element(Value offset);
  /// As `GroupValues` has them.
  Value unfinished() const;
  bool rare() const { return rare_; }

  Value field(const KeyPath& path, u64 plane, DType type) override;
  NormalWords normal_words(const KeyPath& path, u64 plane, DType word) override;
  Value normal(const KeyPath& path, u64 plane, DType word) override;
  bool defer(Value condition, bool rare) override;

 private:
  Value position() const override { return group_.position(offset_); }
  Line compute_fields(const KeyPath& path, u64 plane, DType type) const;
  Line fields(const KeyPath& path, u64 plane, DType type);

  Group group_;
  Value offset_;
  Var unfinished_{DType::u32, 0};
  /// Rare cases redo the whole group, which spares the straight code a bit for each element.
  Var redo_all_{false};
  bool defers_ = false;
  bool rare_ = true;
};

}  // namespace randjit::detail
