#include "uniformity.hpp"

#include <algorithm>
#include <bit>

#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"

namespace randjit::detail {
namespace {

/// The largest group in which something is the same for all units.
enum class Reach : u8 { cube, plane, unit };

/// A value is an unknown multiple of 2^`zeros`, plus a number that is known for each unit of the
/// cube. That is enough to see that `absolute_pos / 32` is the same throughout a plane.
struct Form {
  /// Of the unknown part.
  Reach reach = Reach::cube;
  int zeros = 0;
  /// One for each unit, or one for all.
  std::vector<u64> offsets{0};

  static constexpr int no_unknown = 64;

  bool is_known() const { return zeros == no_unknown; }
  u64 at(std::size_t unit) const { return offsets[offsets.size() == 1 ? 0 : unit]; }

  /// Of the value's bits from `shift` up, which must not be above `zeros`.
  Reach reach_from(int shift) const {
    Reach found = reach;
    for (std::size_t unit = 1; unit < offsets.size(); ++unit) {
      if (offsets[unit] >> shift == offsets[unit - 1] >> shift) continue;
      found = std::max(found, unit % plane_size == 0 ? Reach::plane : Reach::unit);
    }
    return found;
  }
  Reach whole_reach() const { return reach_from(0); }

  int whole_zeros() const {
    int least = zeros;
    for (const u64 offset : offsets) least = std::min(least, std::countr_zero(offset));
    return least;
  }

  /// The two parts have no bit in common.
  bool has_no_carries() const {
    return static_cast<int>(std::bit_width(std::ranges::max(offsets))) <= zeros;
  }
};

class Uniformity {
 public:
  explicit Uniformity(const Program& program)
      : program_(program), forms_(program.instructions.size()) {}

  /// Variables start out hopeful and only ever lose reach, so this ends.
  void check() {
    do {
      changed_ = false;
      visit(program_.body, Reach::cube);
    } while (changed_);
  }

 private:
  Reach reach_of(Id id) const {
    const Reach reach = forms_[id].whole_reach();
    return reach == Reach::plane && program_.cube_dim.units() <= plane_size ? Reach::cube : reach;
  }

  void narrow(Id id, Reach reach) {
    changed_ = changed_ || reach > forms_[id].reach;
    forms_[id].reach = std::max(forms_[id].reach, reach);
  }

  /// `control` is the reach of the conditions around the region.
  void visit(const Region& region, Reach control) {
    for (const Id id : region) {
      const Instruction& instruction = program_[id];
      const std::vector<Id>& operands = instruction.operands;
      require_reached_together(instruction.op, control);
      switch (instruction.op) {
        case Op::declare: narrow(id, reach_of(operands[0])); break;
        case Op::set: narrow(operands[0], std::max(control, reach_of(operands[1]))); break;
        case Op::branch:
          for (const Region& side : instruction.regions) {
            visit(side, std::max(control, reach_of(operands[0])));
          }
          break;
        case Op::loop:
          visit(instruction.regions[0], std::max(control, forms_[id].reach));
          narrow(id, reach_of(operands[0]));
          visit(instruction.regions[1], std::max(control, forms_[id].reach));
          break;
        case Op::later: visit(instruction.regions[0], Reach::unit); break;
        default: forms_[id] = form_of(instruction);
      }
    }
  }

  void require_reached_together(Op op, Reach control) const {
    if (op == Op::barrier && control != Reach::cube) {
      reject(
          "sync_cube in {} is in a branch or loop whose condition may differ between the units of "
          "a cube; all of them must reach it, so move it out and guard the loads and stores "
          "instead",
          program_.name);
    }
    if (spans_plane(op) && control == Reach::unit) {
      reject(
          "a plane operation in {} is in a branch or loop whose condition may differ between the "
          "units of a plane; all of them must reach it, so move it out and select its operand "
          "instead",
          program_.name);
    }
  }

  template <class Function>
  std::vector<u64> per_unit(const Function& offset) const {
    std::vector<u64> offsets(program_.cube_dim.units());
    for (std::size_t unit = 0; unit < offsets.size(); ++unit) offsets[unit] = offset(unit);
    if (std::ranges::count(offsets, offsets[0]) == std::ssize(offsets)) offsets.resize(1);
    return offsets;
  }

  std::vector<u64> coordinates(int axis) const {
    const CubeDim dim = program_.cube_dim;
    const std::array<u64, 3> strides{1, dim.x, u64{dim.x} * dim.y};
    return per_unit([&](u64 unit) { return unit / strides[axis] % dim[axis]; });
  }

  /// The operation on its operands' known parts.
  std::vector<u64> evaluated(const Instruction& instruction) const {
    const std::vector<Id>& operands = instruction.operands;
    return per_unit([&](std::size_t unit) {
      const auto at = [&](std::size_t n) {
        return n < operands.size() ? forms_[operands[n]].at(unit) : 0;
      };
      return evaluate(instruction.op, instruction.type, program_[operands[0]].type, at(0), at(1),
                      at(2));
    });
  }

  Form form_of(const Instruction& instruction) const {
    const std::vector<Id>& operands = instruction.operands;
    Reach reach = Reach::cube;
    for (const Id operand : operands) reach = std::max(reach, reach_of(operand));
    switch (instruction.op) {
      case Op::constant: return {Reach::cube, Form::no_unknown, {instruction.immediate}};
      case Op::absolute_pos: {
        const int axis = static_cast<int>(instruction.immediate);
        return {Reach::cube, std::countr_zero(program_.cube_dim[axis]), coordinates(axis)};
      }
      case Op::item: return {Reach::unit};
      case Op::ballot: return {Reach::plane};
      case Op::exchange: return {reach};
      case Op::shuffle:
        return {std::min(reach_of(operands[0]), std::max(reach_of(operands[1]), Reach::plane))};
      default: break;
    }
    if (!is_arithmetic(instruction.op)) return {reach};
    if (as_cube_pos(program_, instruction)) return {};
    if (const auto axis = as_unit_pos(program_, instruction)) {
      return {Reach::cube, Form::no_unknown, coordinates(*axis)};
    }
    if (std::ranges::all_of(operands, [&](Id id) { return forms_[id].is_known(); })) {
      return {Reach::cube, Form::no_unknown, evaluated(instruction)};
    }
    return integer_form(instruction).value_or(Form{reach});
  }

  std::optional<Form> integer_form(const Instruction& instruction) const {
    const DType type = program_[instruction.operands[0]].type;
    if (!is_integer(type)) return {};
    const Form& a = forms_[instruction.operands[0]];
    const Form& b = forms_[instruction.operands.back()];
    const auto capped = [](int zeros) { return std::min(zeros, Form::no_unknown - 1); };
    const bool constant = b.is_known() && b.offsets.size() == 1;
    const u64 number = b.offsets[0];
    switch (instruction.op) {
      case Op::add:
      case Op::sub:
        return Form{std::max(a.reach, b.reach), std::min(a.zeros, b.zeros), evaluated(instruction)};
      case Op::mul:
        if (!constant) {
          return Form{std::max(a.whole_reach(), b.whole_reach()),
                      capped(a.whole_zeros() + b.whole_zeros())};
        }
        return Form{a.reach, capped(a.zeros + b.whole_zeros()), evaluated(instruction)};
      case Op::cast:
        if (!is_integer(instruction.type) || (size_of(instruction.type) > size_of(type) &&
                                              !(is_unsigned(type) && a.has_no_carries()))) {
          return {};
        }
        return Form{a.reach, a.zeros, evaluated(instruction)};
      case Op::bit_and:
        if (!constant || static_cast<int>(std::bit_width(number)) > a.zeros) return {};
        return Form{Reach::cube, Form::no_unknown, evaluated(instruction)};
      case Op::shr: {
        const int shift = static_cast<int>(number % bits_of(type));
        if (!constant || shift > a.zeros) return {};
        if (is_signed(type) || !a.has_no_carries()) return Form{a.reach_from(shift)};
        return Form{a.reach, a.zeros - shift, evaluated(instruction)};
      }
      case Op::lt: {
        // Only the bits above the limit's zeros decide.
        const int shift = std::min({a.zeros, b.whole_zeros(), bits_of(type) - 1});
        return Form{std::max(a.reach_from(shift), b.whole_reach())};
      }
      default: return {};
    }
  }

  const Program& program_;
  /// For a variable or a loop, only the reach counts.
  std::vector<Form> forms_;
  bool changed_ = false;
};

/// The axis and the constant of `absolute_pos op constant`.
std::optional<std::pair<int, u64>> on_position(const Program& program,
                                               const Instruction& instruction) {
  if (instruction.operands.size() != 2) return {};
  const Instruction& left = program[instruction.operands[0]];
  const Instruction& right = program[instruction.operands[1]];
  if (left.op != Op::absolute_pos || right.op != Op::constant) return {};
  return std::pair(static_cast<int>(left.immediate), right.immediate);
}

}  // namespace

std::optional<int> as_cube_pos(const Program& program, const Instruction& instruction) {
  if (instruction.op == Op::cube_number) return 0;
  if (instruction.op == Op::absolute_pos) {
    const int axis = static_cast<int>(instruction.immediate);
    return program.cube_dim[axis] == 1 ? std::optional(axis) : std::nullopt;
  }
  const auto found = on_position(program, instruction);
  if (!found) return {};
  const auto [axis, number] = *found;
  const u64 divisor = instruction.op == Op::shr ? u64{1} << (number % 64) : number;
  const bool divides = instruction.op == Op::shr || instruction.op == Op::div;
  return divides && divisor == program.cube_dim[axis] ? std::optional(axis) : std::nullopt;
}

std::optional<int> as_unit_pos(const Program& program, const Instruction& instruction) {
  const auto found = on_position(program, instruction);
  if (!found) return {};
  const auto [axis, number] = *found;
  const u32 extent = program.cube_dim[axis];
  const bool masks =
      instruction.op == Op::bit_and && std::has_single_bit(extent) && number == extent - 1;
  return masks || (instruction.op == Op::rem && number == extent) ? std::optional(axis)
                                                                  : std::nullopt;
}

void require_together(const Program& program) {
  const DefaultFloatEnv float_env;
  Uniformity(program).check();
}

}  // namespace randjit::detail
