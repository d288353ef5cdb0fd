#pragma once

#include "randjit/core/detail/checks.hpp"
#include "randjit/distributions/detail/draw_source.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"

// The native layout, for one element at any position and for a whole group. Both give the same
// bits.

namespace randjit::detail {

/// The lines `make(0)` to `make(count - 1)`, all of one type, joined. A loop compiles sooner, and
/// straight code runs faster.
Line in_turns(int count, bool in_loop, FunctionRef<Line(Value)> make);

/// Where a sampler's loop draws from, which tells it from the others.
using LoopName = std::pair<KeyPath, u32>;

class NativeSource : public DrawSource {
 public:
  Quad<Value> side_block(const KeyPath& path, u64 number, Value serial) final;
  std::optional<Origin> origin() const final {
    return Origin{key_, position(), engine_, is_indexed()};
  }

 protected:
  NativeSource(Engine engine, const Quad<Value>& key) : engine_(engine), key_(key) {}

  virtual Value position() const = 0;
  virtual bool is_indexed() const { return false; }
  /// The words of some blocks of a shelf.
  Line main_blocks(const KeyPath& path, u64 shelf, BlockRange range) const;
  u32 spacing() const;

  Memo& memo() { return memo_; }

 private:
  Engine engine_;
  Quad<Value> key_;
  Memo memo_;
};

class ElementSource : public NativeSource {
 public:
  /// Only a position that is `indexed` may be 2^60 or more.
  ElementSource(Engine engine, const Quad<Value>& key, Value position, bool indexed = false)
      : NativeSource(engine, key), position_(position), indexed_(indexed) {}

  Value field(const KeyPath& path, u64 shelf, DType type) override;
  NormalWords normal_words(const KeyPath& path, u64 shelf, DType word) override;

 protected:
  /// Whether this draw's field is used at all.
  virtual Value reads(const KeyPath& /*path*/, u64 /*shelf*/) const { return true; }

 private:
  Value position() const override { return position_; }
  bool is_indexed() const override { return indexed_; }
  /// All the fields of the block that holds this element's.
  Line block_fields(const KeyPath& path, u64 shelf, DType type);

  Value position_;
  bool indexed_;
};

/// Makes a single attempt of one loop, whose caller gathers the elements that need the next.
class RoundSource final : public ElementSource {
 public:
  RoundSource(Engine engine, const Quad<Value>& key, Value position, LoopName loop, Value round);

  bool take_over(const DrawScope& scope, FunctionRef<Value(Value)> attempt) override;
  Value starts_over() const override { return again_; }
  /// The loop's attempts leave something to each other in a variable, so what was traced is wrong.
  bool failed() const { return failed_; }

 private:
  Value reads(const KeyPath& path, u64 shelf) const override;

  LoopName loop_;
  Value round_;
  Value is_first_;
  std::size_t depth_;
  Var again_{false};
  bool attempting_ = false;
  bool failed_ = false;
};

/// Makes first attempts only, and notes which elements need more.
class GroupSource final : public NativeSource {
 public:
  /// `compact` makes a draw's blocks in a loop.
  GroupSource(Engine engine, const Quad<Value>& key, const Group& group, bool compact)
      : NativeSource(engine, key), group_(group), compact_(compact) {}

  /// Turns to the element at `offset` in the group, a u32.
  void begin_element(Value offset);
  /// Leaves the element unfinished if it breaks a check, which a first attempt may do in error.
  void end_element(const Checks& checks);
  /// As `GroupValues` has them.
  bool defers() const { return defers_; }
  Value unfinished() const;
  Value ahead() const;
  bool rare() const { return rare_; }
  /// The loop for a RoundSource to take over. An element must enter it at most once.
  /// One whose first attempt can be seen to fail is
  /// preferred.
  const std::optional<LoopName>& main_loop() const { return main_loop_; }

  Value field(const KeyPath& path, u64 shelf, DType type) override;
  NormalWords normal_words(const KeyPath& path, u64 shelf, DType word) override;
  Value normal(const KeyPath& path, u64 shelf, DType word) override;
  bool defer(Value condition, bool rare) override;
  void defer_rejected(const DrawScope& scope, Value rejected) override;

 private:
  Value position() const override { return group_.position(offset_); }
  Line compute_fields(const KeyPath& path, u64 shelf, DType type) const;
  Line fields(const KeyPath& path, u64 shelf, DType type);

  Group group_;
  bool compact_;
  Value offset_;
  std::size_t element_depth_ = 0;

  std::optional<LoopName> main_loop_;
  Var unfinished_{DType::u32, 0};
  /// Main attempts that failed with nothing in doubt before them, if any can.
  Var ahead_{DType::u32, 0};
  bool runs_ahead_ = false;
  /// Rare cases redo the whole group, which spares the straight code a bit for each element.
  Var redo_all_{false};
  bool defers_ = false;
  bool doubts_ = false;
  bool rare_ = true;
};

}  // namespace randjit::detail
