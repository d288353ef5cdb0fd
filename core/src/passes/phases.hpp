#pragma once

#include "randjit/core/detail/ir.hpp"

// What `cut_at_barriers` needs to know of a program: where it is cut, what the cube computes once,
// and what a unit must carry from one phase to another.

namespace randjit::detail {

/// Instructions in a row that the units run with no barrier between them.
struct Phase {
  Region body;
  /// If the body is a lone `when(unit_pos < limit)` or `when(unit_pos == 0)`, the other units need
  /// not run at all.
  bool guarded = false;
};

class Phases {
 public:
  explicit Phases(const Program& program);

  /// A barrier, or a branch or loop that holds one. The cube as a whole runs these, and their
  /// regions are at its level, as is the program's body.
  bool cuts(Id id) const { return facts_[id].cuts; }

  /// The phase that starts with this instruction of the cube's level, if one does.
  const Phase* starting_at(Id id) const;

  /// A value, or a variable, that is the same for all units and needs none of their work.
  bool belongs_to_cube(Id id) const { return facts_[id].of_cube; }

  /// A value that is cheaper to compute again from positions than to keep.
  bool is_free(Id id) const { return facts_[id].cost <= free_cost; }

  /// A unit's value or variable that is used outside the phase that made it.
  bool is_carried(Id id) const { return facts_[id].carried; }

 private:
  static constexpr u32 free_cost = 24;
  static constexpr u32 no_phase = ~u32{0};

  struct Facts {
    bool cuts = false;
    bool at_cube_level = false;
    bool of_cube = false;
    bool carried = false;
    u32 cost = free_cost + 1;
    u32 phase = no_phase;
  };

  bool find_cuts(const Region& region);
  void find_level(const Region& region);
  void find_what_the_cube_holds();
  bool could_be_of_cube(Id id) const;
  bool is_guard(const Instruction& instruction) const;
  bool is_unit_number(Id id) const;
  void cut(const Region& region);
  void find_carried();

  const Program& program_;
  std::vector<Facts> facts_;
  std::vector<Phase> phases_;
};

}  // namespace randjit::detail
