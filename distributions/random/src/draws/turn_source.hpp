#pragma once

#include "randjit/distributions/detail/draw_source.hpp"

namespace randjit::detail {

/// The draws in one turn of a loop. Each draw of each element has a Philox stream of its own, whose
/// field t is turn t's. So one block, or one Box-Muller pair, serves several turns.
class TurnSource final : public DrawSource {
 public:
  /// Made at the top of the loop's body. `turn` is a u32.
  TurnSource(const Quad<Value>& key, Value position, Value turn);

  Value field(const KeyPath& path, u64 shelf, DType type) override;
  NormalWords normal_words(const KeyPath& path, u64 shelf, DType word) override;
  Value normal(const KeyPath& path, u64 shelf, DType word) override;
  Quad<Value> side_block(const KeyPath& path, u64 number, Value serial) override;
  std::optional<Origin> origin() const override;

 private:
  Quad<Value> key_for(const KeyPath& path, Tag tag, u64 number) const;
  /// What `make` gives for this turn's block, in a type. It is made in the first turn that reads
  /// it.
  const Line& kept(const KeyPath& path, u64 shelf, DType field, DType type,
                   FunctionRef<Line(const Line&)> make);
  const Line& words(const KeyPath& path, u64 shelf, DType field);

  Quad<Value> key_;
  Value position_;
  Value turn_;
  std::size_t depth_;
  std::map<std::tuple<KeyPath, u64, DType, DType>, Line> kept_;
};

}  // namespace randjit::detail
