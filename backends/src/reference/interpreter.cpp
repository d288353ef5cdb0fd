// Units that cooperate run in step, a cube at a time: each instruction for all that reach it, then
// the next. So a barrier has nothing to wait for. Other units run one after another.

#include "interpreter.hpp"

#include <cstring>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "races.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/evaluate_aes.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/interrupt.hpp"

namespace randjit::detail {
namespace {

/// Places among the units that run in step.
using Units = std::vector<u32>;

u64 combined(Combine combine, DType type, u64 old, u64 value) {
  const auto apply = [&](Op op) { return evaluate(op, type, type, old, value); };
  const bool is_less = evaluate(Op::lt, DType::boolean, type, value, old) != 0;
  switch (combine) {
    case Combine::add: return apply(Op::add);
    case Combine::min: return is_less ? value : old;
    case Combine::max: return is_less ? old : value;
    case Combine::bit_and: return apply(Op::bit_and);
    case Combine::bit_or: return apply(Op::bit_or);
    case Combine::bit_xor: break;
  }
  return apply(Op::bit_xor);
}

struct TooLong {};

class Interpreter {
 public:
  Interpreter(const Program& program, const Launch& launch, u64 most_steps)
      : program_(program),
        launch_(launch),
        most_steps_(most_steps),
        in_step_(cooperates(program) ? program.cube_dim.units() : 1),
        places_(program.instructions.size()),
        items_(in_step_) {
    u64 words = 0;
    program.walk(program.body, [&](Id id) {
      places_[id] = std::exchange(words, words + (program[id].width * in_step_));
    });
    values_.resize(words);
    for (const SharedArray& array : program.shared) shared_.emplace_back(array.bytes());
    if (!launch.race_free) races_.emplace(program);
  }

  void run_grid() {
    Units all(in_step_);
    std::iota(all.begin(), all.end(), 0);
    const CubeCount count = launch_.count;
    for (u64 cube = 0; cube < count.x * count.y * count.z; ++cube) {
      cube_ = {cube % count.x, cube / count.x % count.y, cube / count.x / count.y};
      for (std::size_t n = 0; n < shared_.size(); ++n) {
        if (program_.shared[n].starts_as_zeros) std::ranges::fill(shared_[n], std::byte{});
      }
      if (races_) races_->start_cube(cube);
      for (first_unit_ = 0; first_unit_ < program_.cube_dim.units(); first_unit_ += in_step_) {
        run(program_.body, all);
      }
    }
    if (failure_) throw InvalidElement(program_.messages, failure_);
  }

 private:
  /// Value `n` of a unit's line, or its one value.
  u64& value(Id id, u32 unit, u64 n = 0) { return values_[places_[id] + (n * in_step_) + unit]; }

  Units those_with(Id id, bool truth, const Units& units) {
    Units found;
    for (const u32 unit : units) {
      if ((value(id, unit) != 0) == truth) found.push_back(unit);
    }
    return found;
  }

  void run(const Region& region, const Units& units) {
    constexpr u64 steps_between_polls = 1 << 18;
    steps_ += (1 + region.size()) * units.size();
    if (steps_ > most_steps_) throw TooLong{};
    if (steps_ >= last_poll_ + steps_between_polls) {
      last_poll_ = steps_;
      InterruptPoint::poll();
    }
    for (const Id id : region) {
      const Instruction& instruction = program_[id];
      switch (instruction.op) {
        case Op::branch: run_branch(instruction, units); break;
        case Op::loop: run_loop(instruction, units); break;
        case Op::barrier:
          if (races_) races_->pass_barrier();
          break;
        default:
          for (const u32 unit : units) step(id, instruction, unit);
      }
    }
  }

  void run_branch(const Instruction& branch, const Units& units) {
    const Id condition = branch.operands[0];
    if (units.size() == 1)
      return run(branch.regions[value(condition, units[0]) != 0 ? 0 : 1], units);
    for (const bool side : {true, false}) {
      const Units taken = those_with(condition, side, units);
      if (!taken.empty()) run(branch.regions[side ? 0 : 1], taken);
    }
  }

  void run_loop(const Instruction& loop, Units units) {
    for (;;) {
      run(loop.regions[0], units);
      std::erase_if(units, [&](u32 unit) { return value(loop.operands[0], unit) == 0; });
      if (units.empty()) return;
      run(loop.regions[1], units);
    }
  }

  void step(Id id, const Instruction& instruction, u32 unit) {
    const std::vector<Id>& operands = instruction.operands;
    const auto operand = [&](std::size_t n) {
      return n < operands.size() ? value(operands[n], unit) : 0;
    };
    const u64 immediate = instruction.immediate;
    u64& result = value(id, unit);
    switch (instruction.op) {
      case Op::constant: result = immediate; break;
      case Op::argument: result = launch_.arguments[immediate]; break;
      case Op::absolute_pos: result = position(static_cast<int>(immediate), unit); break;
      // `run` polls by itself.
      case Op::interrupted: result = 0; break;
      case Op::cube_number: result = cube_[0]; break;
      case Op::cube_count: result = launch_.count[static_cast<int>(immediate)]; break;
      case Op::declare:
      case Op::get: result = operand(0); break;
      case Op::element: result = value(operands[0], unit, immediate); break;
      case Op::item: result = items_[unit][immediate]; break;
      case Op::set: value(operands[0], unit) = operand(1); break;
      case Op::load:
      case Op::store:
      case Op::atomic: access(id, instruction, unit); break;
      case Op::aes_round: aes_round(id, instruction, unit); break;
      case Op::later: run_items(instruction, unit); break;
      case Op::shuffle: result = at_lane(operands[0], unit, operand(1)); break;
      case Op::exchange: result = at_lane(operands[0], unit, unit ^ immediate); break;
      case Op::ballot:
        result = 0;
        for (u32 lane = 0; lane < plane_size; ++lane)
          result |= at_lane(operands[0], unit, lane) << lane;
        break;
      case Op::fail:
        if (operand(0) < failure_.element) {
          failure_ = {operand(0), operand(1), {operand(2), operand(3), operand(4), operand(5)}};
        }
        break;
      default:
        result = evaluate(instruction.op, instruction.type, program_[operands[0]].type, operand(0),
                          operand(1), operand(2));
    }
  }

  u64 position(int axis, u32 unit) const {
    const CubeDim dim = program_.cube_dim;
    const std::array<u64, 3> strides{1, dim.x, u64{dim.x} * dim.y};
    return (cube_[axis] * dim[axis]) + ((first_unit_ + unit) / strides[axis] % dim[axis]);
  }

  u64 at_lane(Id id, u32 unit, u64 lane) {
    const u32 source = unit - (unit % plane_size) + (lane % plane_size);
    return source < in_step_ ? value(id, source) : 0;
  }

  void run_items(const Instruction& instruction, u32 unit) {
    const Later later(instruction);
    auto& [item, round] = items_[unit];
    for (u64 bits = value(later.bits, unit); bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      item = static_cast<u32>(value(later.base, unit) + bit);
      round = (value(later.ahead, unit) >> bit) & 1;
      while (run(instruction.regions[0], {unit}), value(later.again, unit) != 0) ++round;
    }
  }

  void aes_round(Id id, const Instruction& instruction, u32 unit) {
    std::array<AesBlock, 2> blocks{};
    for (std::size_t n = 0; n < 8; ++n) blocks[n / 4][n % 4] = value(instruction.operands[n], unit);
    const AesBlock mixed = evaluate_aes_round(blocks[0], blocks[1], instruction.immediate != 0);
    for (std::size_t n = 0; n < 4; ++n) value(id, unit, n) = mixed[n];
  }

  void access(Id id, const Instruction& instruction, u32 unit) {
    const Access at(instruction);
    const int size = size_of(instruction.type);
    const u64 start = instruction.shared ? std::bit_cast<u64>(shared_[instruction.immediate].data())
                                         : launch_.arguments[instruction.immediate];
    for (u64 n = 0; n < instruction.width; ++n) {
      value(id, unit, n) = 0;
      const u64 index = truncate_to(program_[at.index].type, value(at.index, unit) + n);
      if (instruction.checked && index >= value(at.length, unit)) continue;
      const u64 address =
          start + ((value(at.origin, unit) + (value(at.stride, unit) * index)) * size);
      u64 old = 0;
      std::memcpy(&old, std::bit_cast<const void*>(address), size);
      u64 bits = old;
      if (instruction.op == Op::load) {
        value(id, unit, n) = instruction.type == DType::boolean ? u64{old != 0} : old;
      } else {
        bits = value(instruction.operands[Access::operand_count + n], unit);
        if (instruction.op == Op::atomic)
          bits = combined(instruction.combine, instruction.type, old, bits);
        std::memcpy(std::bit_cast<void*>(address), &bits, size);
      }
      if (races_) races_->note(instruction, first_unit_ + unit, address, index, bits != old);
    }
  }

  const Program& program_;
  const Launch& launch_;
  u64 most_steps_;
  u32 in_step_;
  /// Where each instruction's values start.
  std::vector<u64> places_;
  std::vector<u64> values_;
  /// Each unit's item and its round.
  std::vector<std::array<u32, 2>> items_;
  std::vector<std::vector<std::byte>> shared_;
  std::optional<RaceWatch> races_;
  std::array<u64, 3> cube_{};
  u32 first_unit_ = 0;
  u64 steps_ = 0;
  u64 last_poll_ = 0;
  Failure failure_;
};

}  // namespace

bool interpret(const Program& program, const Launch& launch, u64 most_steps) try {
  const DefaultFloatEnv float_env;
  Interpreter(program, launch, most_steps).run_grid();
  return true;
} catch (const TooLong&) {
  return false;
}

}  // namespace randjit::detail
