// Decides what a kernel's outermost loop keeps in registers, and when it is worth copying.

#include "outer_loop.hpp"

#include <algorithm>

namespace randjit::detail::c {
namespace {

/// In instructions of the IR, apart from those that seldom run.
constexpr std::size_t short_loop = 200;
/// Of a unit's 128 registers, a long sampler needs the rest for its own work.
constexpr std::size_t most_words_held = 80;
/// Likewise of 64 registers.
constexpr std::size_t few_words_held = 56;

/// A `later`, or the loop in which a plane shares its items.
bool holds_retries(const Program& program, const Instruction& instruction) {
  if (instruction.op != Op::loop) return instruction.op == Op::later;
  return std::ranges::any_of(instruction.regions[1],
                             [&](Id id) { return orders_stores(program[id]); });
}

}  // namespace

OuterLoop::OuterLoop(const Program& program, Id loop, const Answers& known) : program_(program) {
  visit({loop}, {}, known);
  for (const auto& [id, place] : places_) {
    if (place.aside || place.optional) continue;
    always_read_.insert(program[id].operands.begin(), program[id].operands.end());
  }
  crowded_ = words_held() > most_words_held;
}

void OuterLoop::visit(const Region& region, Place place, const Answers& known) {
  for (const Id id : region) {
    const Instruction& instruction = program_[id];
    places_.emplace(id, place);
    Place inner = place;
    inner.aside = place.aside || holds_retries(program_, instruction);
    if (instruction.op != Op::branch) {
      for (const Region& nested : instruction.regions) visit(nested, inner, known);
      continue;
    }
    const Id condition = instruction.operands[0];
    const auto answer = known.find(condition);
    const bool open = answer == known.end() && is_outside(condition);
    inner.optional = place.optional || open;
    for (const bool side : {true, false}) {
      if (answer != known.end() && answer->second != side) continue;
      inner.aside = place.aside || (side && instruction.rare);
      const std::size_t before = places_.size();
      visit(instruction.regions[side ? 0 : 1], inner, known);
      if (open) tests_[condition].sizes[side ? 1 : 0] += places_.size() - before;
    }
    if (!open || place.aside) continue;
    ++tests_[condition].count;
    tests_[condition].rare = tests_[condition].rare && instruction.rare;
  }
}

bool OuterLoop::is_short() const {
  const auto usual = [](const auto& entry) { return !entry.second.aside; };
  return static_cast<std::size_t>(std::ranges::count_if(places_, usual)) <= short_loop;
}

std::vector<Id> OuterLoop::rare_conditions() const {
  std::vector<Id> conditions;
  for (const auto& [condition, tests] : tests_) {
    if (tests.rare && tests.count > 1) conditions.push_back(condition);
  }
  return is_short() ? conditions : std::vector<Id>{};
}

std::optional<Id> OuterLoop::splitting_condition() const {
  for (const auto& [condition, tests] : tests_) {
    // The compiler would run both sides of each short branch.
    if (tests.count > 1 && !tests.rare && places_.size() <= short_loop) return condition;
    // Two algorithms, which share little code and need not hold each other's registers.
    const auto [less, more] = std::minmax(tests.sizes[0], tests.sizes[1]);
    if (crowded_ && less > short_loop / 2 && 2 * (less + more) > places_.size()) return condition;
  }
  return {};
}

bool OuterLoop::is_light() const {
  const auto is_wide = [&](const auto& entry) { return program_[entry.first].type == DType::f64; };
  return std::ranges::none_of(places_, is_wide) && words_held() <= few_words_held;
}

std::vector<Id> OuterLoop::accesses() const {
  std::vector<Id> found;
  for (const auto& [id, place] : places_) {
    if (program_[id].op == Op::load || program_[id].op == Op::store) found.push_back(id);
  }
  return found;
}

std::set<Id> OuterLoop::kept_words() const {
  std::set<Id> words;
  for (const auto& [id, place] : places_) {
    for (const Id used : program_[id].operands) {
      const Instruction& value = program_[used];
      if (is_outside(used) && is_arithmetic(value.op) && value.type == DType::u32 &&
          !recomputed(id, used)) {
        words.insert(used);
      }
    }
  }
  return words;
}

std::optional<OuterLoop::Offset> OuterLoop::as_offset(Id id) const {
  Offset offset{id, 0};
  for (;;) {
    const Instruction& sum = program_[offset.base];
    if (sum.op != Op::add || sum.type != DType::u32 ||
        program_[sum.operands[1]].op != Op::constant) {
      break;
    }
    offset = {sum.operands[0],
              offset.distance + static_cast<u32>(program_[sum.operands[1]].immediate)};
  }
  return offset.base != id ? std::optional(offset) : std::nullopt;
}

std::optional<OuterLoop::Offset> OuterLoop::recomputed(Id user, Id operand) const {
  if (!is_outside(operand) || !is_arithmetic(program_[user].op)) return {};
  if (!crowded_ && always_read_.contains(operand)) return {};
  return crowded_ || places_.at(user).aside ? as_offset(operand) : std::nullopt;
}

std::size_t OuterLoop::words_held() const {
  std::set<Id> held;
  for (const auto& [id, place] : places_) {
    for (const Id used : program_[id].operands) {
      if (!is_outside(used)) continue;
      const std::optional<Offset> offset = recomputed(id, used);
      held.insert(offset ? offset->base : used);
    }
  }
  std::size_t words = 0;
  for (const Id id : held) words += size_of(program_[id].type) / 4;
  return words;
}

bool retries_often(const Program& program) {
  bool found = false;
  program.walk(program.body, [&](Id id) {
    found =
        found || (program[id].op == Op::later && !program[id].rare) || orders_stores(program[id]);
  });
  return found;
}

// With 256 units, two cubes leave each 128 registers and four leave 64. Told nothing, ptxas would
// recompute invariants in cheap loops in order to stay under 32, or spill to reach a round number.
int resident_cubes(const Program& program) {
  if (program.cube_dim.units() > 256) return 1;
  const bool light = std::ranges::any_of(program.body, [&](Id id) {
    return program[id].op == Op::loop && OuterLoop(program, id, {}).is_light();
  });
  return light && retries_often(program) ? 4 : 2;
}

}  // namespace randjit::detail::c
