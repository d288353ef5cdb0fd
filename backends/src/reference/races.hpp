#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// Finds accesses whose result would depend on the order of the units, whatever order they came in.
/// Two units race if they touch one element with no barrier between them, unless both read, both
/// make the same atomic update, or both store the same bits. Cubes must come one after another.
class RaceWatch {
 public:
  explicit RaceWatch(const Program& program) : program_(program) {}

  void start_cube(u64 cube);
  void pass_barrier() { ++epoch_; }

  /// Rejects an access that races with an earlier one. `changes` says that it left other bits.
  void note(const Instruction& access, u32 unit, u64 address, u64 element, bool changes);

 private:
  struct Touch {
    u64 cube = 0;
    /// Counts cubes and barriers from 1, so that 0 stands for no touch.
    u32 epoch = 0;
    u16 unit = 0;
    Combine combine{};
  };

  /// Of all the touches of one kind, two are enough: whoever would race with any does with these.
  using Touches = std::array<Touch, 2>;
  static constexpr u64 page_elements = 256;
  using Pages = std::unordered_map<u64, std::array<Touches, page_elements>>;

  static constexpr std::array kinds{Op::load, Op::store, Op::atomic};

  static bool are_unordered(const Touch& earlier, const Touch& now, bool shared);
  [[noreturn]] void report(const Instruction& access, u64 element, const Touch& now, Op other_op,
                           const Touch& other) const;

  const Program& program_;
  std::array<Pages, kinds.size()> pages_;
  u64 cube_ = 0;
  u32 epoch_ = 0;
};

}  // namespace randjit::detail
