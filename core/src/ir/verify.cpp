#include <optional>
#include <span>

#include "../passes/uniformity.hpp"
#include "randjit/core/detail/fail.hpp"
#include "signature.hpp"

namespace randjit::detail {
namespace {

/// Checks that each operand is defined where it is used.
class Verifier {
 public:
  explicit Verifier(const Program& program)
      : program_(program), states_(program.instructions.size()) {}

  /// `condition` is that of `owner`, and must be visible at the end of `region`.
  void check(const Region& region, std::size_t depth, std::optional<Id> condition = {},
             Op owner = Op::loop) {
    for (const Id id : region) {
      if (id >= states_.size() || states_[id] != State::unseen) {
        reject("a region lists instruction {}, which is missing or listed twice", id);
      }
      states_[id] = State::hidden;
      check_instruction(program_[id], depth);
      states_[id] = in_later_ ? State::visible_in_later : State::visible;
    }
    if (condition) require_visible(*condition, owner);
    for (const Id id : region) states_[id] = State::hidden;
  }

 private:
  enum class State : u8 { unseen, visible, visible_in_later, hidden };

  void require_visible(Id id, Op user) const {
    if (states_[id] == State::unseen || states_[id] == State::hidden) {
      reject("{} uses instruction {} outside the region that defines it, or before it",
             info(user).name, id);
    }
    if (in_later_ && states_[id] == State::visible && !program_[id].invariant) {
      reject("{} in a later uses instruction {}; only invariant values may come from outside",
             info(user).name, id);
    }
  }

  void check_instruction(const Instruction& instruction, std::size_t depth) {
    verify_types(program_, instruction);
    if (instruction.invariant && !can_be_invariant(program_, instruction, depth == 0)) {
      reject("{} is marked invariant but may differ between units", info(instruction.op).name);
    }
    if (instruction.op == Op::loop) {
      check(instruction.regions[0], depth + 1, instruction.operands[0]);
      check(instruction.regions[1], depth + 1);
      return;
    }
    const bool is_later = instruction.op == Op::later;
    for (const Id id :
         std::span(instruction.operands).first(instruction.operands.size() - (is_later ? 1 : 0))) {
      require_visible(id, instruction.op);
    }
    const bool not_in_later = is_later || instruction.op == Op::barrier ||
                              spans_plane(instruction.op) ||
                              (instruction.op == Op::absolute_pos && !instruction.invariant);
    if (in_later_ ? not_in_later : instruction.op == Op::item) {
      reject("{} cannot stand {} a later", info(instruction.op).name, in_later_ ? "in" : "outside");
    }
    if (is_later) {
      in_later_ = true;
      check(instruction.regions[0], depth + 1, Later(instruction).again, Op::later);
      in_later_ = false;
      return;
    }
    for (const Region& region : instruction.regions) check(region, depth + 1);
  }

  const Program& program_;
  std::vector<State> states_;
  bool in_later_ = false;
};

}  // namespace

void verify(const Program& program) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (!program.name.starts_with("randjit_") ||
      program.name.find_first_not_of(letters) != std::string::npos) {
    reject("a program's name must be a C identifier that starts with randjit_");
  }
  if (program.cube_dim.units() == 0) reject("cube dim has no units; it needs at least one");
  if (program.parameters.size() > max_parameters) {
    reject("kernel {} takes {} words of arguments; at most {} are allowed", program.name,
           program.parameters.size(), max_parameters);
  }
  Verifier(program).check(program.body, 0);
  if (!cooperates(program)) return;
  require_together(program);
  // Positions on y and z would no longer be invariant where one loop runs the whole cube.
  if (program.cube_dim.units() != program.cube_dim.x &&
      contains(program, program.body, [](Op op) { return op == Op::later; })) {
    reject("a later cannot stand in a cube of several axes whose units cooperate");
  }
}

}  // namespace randjit::detail
