#pragma once

#include "call.hpp"

namespace randjit::detail {

/// How a unit of cubek turns its words into values.
struct CubekRound {
  /// The words that a round draws, and the values that it gives: 1 or 2.
  int words;
  int values;
  /// What a round's values need of its words. By default the words themselves.
  std::function<Line(const Line& words)> prepare{};
  /// Value `which`, a u32, from what `prepare` gave.
  std::function<Value(const Site&, const Line& prepared, Value which)> value{};
};

/// cubek's units: where each stands in the grid, how it is seeded, and its 128 values.
class CubekLayout {
 public:
  /// Reads the call's seed and options, and sets its next state.
  explicit CubekLayout(CheckedCall& call);

  /// The four words of the launch.
  std::array<Value, 4> seeds(const Site& at) const;

  void define(Recipe& recipe, const CubekRound& round) const;

 private:
  std::array<Value, 4> first_state(const Site& at, Value cube, Value unit) const;
  Value element(const Site& at, const CubekRound& round) const;

  CubeDim dim_;
  Slot grid_width_;
  std::array<Slot, 4> seeds_;
};

/// Runs a family of the caller's on the layout.
void lower_cubek_family(CheckedCall& call, const CubekLayout& layout);

}  // namespace randjit::detail
