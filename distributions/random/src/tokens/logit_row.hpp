#pragma once

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/view.hpp"

namespace randjit::detail {

/// The settings of one row: f32, u32, f64 and f32.
struct TokenSettings {
  Value temperature;
  Value top_k;
  Value top_p;
  Value min_p;
};

/// A row of logits, which the units of one cube work through together. All that they combine is
/// integers, so no result depends on how many they are.
class LogitRow {
 public:
  /// Finds the largest logit.
  LogitRow(const Run& logits, TokenSettings settings);

  Value has_nan() const { return has_nan_; }
  Value has_a_chance() const;

  /// Applies top-k and top-p. Each is a search for the last kept class, a few bits at a time.
  void narrow();
  /// The u32 class that wins under this key.
  Value draw(const std::array<Value, 4>& key) const;

 private:
  /// Classes are ordered by rank and then by number. Both are u32.
  struct Place {
    Value rank;
    Value number;
  };

  void for_each_line(int width, FunctionRef<void(Value, const Line&)> visit) const;
  /// The logarithm of a class's chance, over that of the likeliest.
  Value scaled(Value logit) const;
  Value is_kept(const Place& place) const;
  /// A u64: 1, or else `by_mass` the class's chance in fixed point.
  Value weight(Value logit, Value by_mass) const;
  void narrow_by(Value by_mass);

  Run logits_;
  TokenSettings settings_;
  Value largest_;
  Value has_nan_;
  /// The last kept class.
  Var last_rank_;
  Var last_number_;
};

}  // namespace randjit::detail
