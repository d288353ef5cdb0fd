#pragma once

#include <map>
#include <optional>
#include <set>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail::c {

/// Conditions whose answers are known in one copy of a loop.
using Answers = std::map<Id, bool>;

/// One copy of a loop that no other holds. What it reads from outside stays in registers
/// throughout, and so decides how many cubes a multiprocessor can hold.
class OuterLoop {
 public:
  OuterLoop(const Program& program, Id loop, const Answers& known);

  /// Conditions from outside, of rare branches that a short loop has several of. The compiler would
  /// do part of their work in every pass, so the loop is worth a copy in which none holds.
  std::vector<Id> rare_conditions() const;
  /// A condition from outside that is worth a copy for either answer.
  std::optional<Id> splitting_condition() const;

  /// Whether half of the usual registers will do.
  bool is_light() const;

  /// Whether this copy has the instruction.
  bool has(Id id) const { return places_.contains(id); }
  /// The loads and stores of this copy.
  std::vector<Id> accesses() const;
  /// The u32 values from outside that must not be computed again in each pass.
  std::set<Id> kept_words() const;

  /// A u32 that lies a constant away from another, as a round's key does from the first.
  struct Offset {
    Id base;
    u32 distance;
  };
  /// If `user` should compute this operand itself, and spare a register for it.
  std::optional<Offset> recomputed(Id user, Id operand) const;

 private:
  struct Place {
    /// In a `later` or a rare branch.
    bool aside = false;
    /// In a branch that only some launches take.
    bool optional = false;
  };
  /// The branches on one condition from outside.
  struct Tests {
    int count = 0;
    bool rare = true;
    /// The instructions under them, by the answer.
    std::array<std::size_t, 2> sizes{};
  };

  void visit(const Region& region, Place place, const Answers& known);
  bool is_outside(Id id) const { return !has(id) && program_[id].op != Op::constant; }
  bool is_short() const;
  std::optional<Offset> as_offset(Id id) const;
  /// The registers for what the loop reads from outside.
  std::size_t words_held() const;

  const Program& program_;
  std::map<Id, Place> places_;
  std::map<Id, Tests> tests_;
  /// What is read from outside in every pass.
  std::set<Id> always_read_;
  bool crowded_ = false;
};

bool retries_often(const Program& program);

/// How many cubes a multiprocessor must be able to hold, which limits a unit's registers.
int resident_cubes(const Program& program);

}  // namespace randjit::detail::c
