#include <cstring>

#include "../backends.hpp"
#include "../host_device.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/evaluate_aes.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/interrupt.hpp"

namespace randjit::detail {
namespace {

/// Runs one unit at a time, in the plainest way. It defines what a program means.
class Interpreter {
 public:
  Interpreter(const Program& program, const Launch& launch)
      : program_(program), launch_(launch), values_(program.instructions.size()) {
    program.walk(program.body, [&](Id id) {
      if (program[id].op == Op::load || program[id].op == Op::aes_round)
        lines_[id].resize(program[id].width);
    });
  }

  void run_grid() {
    const auto units = [&](int axis) { return launch_.count[axis] * program_.cube_dim[axis]; };
    constexpr u64 units_between_polls = 1024;
    u64 started = 0;
    auto& [x, y, z] = position_;
    for (z = 0; z < units(2); ++z) {
      for (y = 0; y < units(1); ++y) {
        for (x = 0; x < units(0); ++x) {
          if (++started % units_between_polls == 0) InterruptPoint::poll();
          run(program_.body);
        }
      }
    }
    if (failure_) throw InvalidElement(program_.messages, failure_);
  }

 private:
  void run(const Region& region) {
    for (const Id id : region) values_[id] = step(id, program_[id]);
  }

  u64 step(Id id, const Instruction& instruction) {
    const std::vector<Id>& operands = instruction.operands;
    const auto operand = [&](std::size_t n) {
      return n < operands.size() ? values_[operands[n]] : 0;
    };
    const u64 immediate = instruction.immediate;
    switch (instruction.op) {
      case Op::constant: return immediate;
      case Op::argument: return launch_.arguments[immediate];
      case Op::absolute_pos: return position_[immediate];
      case Op::cube_count: return launch_.count[static_cast<int>(immediate)];
      case Op::declare:
      case Op::get: return operand(0);
      case Op::element: return lines_[operands[0]][immediate];
      case Op::item: return item_[immediate];
      case Op::set: values_[operands[0]] = operand(1); break;
      case Op::load: load(instruction, lines_[id]); break;
      case Op::aes_round: aes_round(instruction, lines_[id]); break;
      case Op::store: store(instruction); break;
      case Op::branch: run(instruction.regions[operand(0) != 0 ? 0 : 1]); break;
      case Op::loop:
        while (run(instruction.regions[0]), operand(0) != 0) run(instruction.regions[1]);
        break;
      case Op::later: run_items(instruction); break;
      case Op::fail:
        if (operand(0) < failure_.element) {
          failure_ = {operand(0), operand(1), {operand(2), operand(3), operand(4), operand(5)}};
        }
        break;
      default:
        return evaluate(instruction.op, instruction.type, program_[operands[0]].type, operand(0),
                        operand(1), operand(2));
    }
    return 0;
  }

  void run_items(const Instruction& instruction) {
    const Later later(instruction);
    for (u64 bits = values_[later.bits]; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      item_[0] = static_cast<u32>(values_[later.base] + bit);
      item_[1] = (values_[later.ahead] >> bit) & 1;
      while (run(instruction.regions[0]), values_[later.again] != 0) ++item_[1];
    }
  }

  void aes_round(const Instruction& instruction, std::vector<u64>& line) const {
    std::array<AesBlock, 2> blocks{};
    for (std::size_t n = 0; n < 8; ++n) blocks[n / 4][n % 4] = values_[instruction.operands[n]];
    std::ranges::copy(evaluate_aes_round(blocks[0], blocks[1], instruction.immediate != 0),
                      line.begin());
  }

  /// Null where the access is checked and out of bounds.
  void* address(const Instruction& instruction, u64 n) const {
    const Access access(instruction);
    const u64 index = truncate_to(program_[access.index].type, values_[access.index] + n);
    if (instruction.checked && index >= values_[access.length]) return nullptr;
    const u64 offset = values_[access.origin] + (values_[access.stride] * index);
    return std::bit_cast<void*>(launch_.arguments[instruction.immediate] +
                                (offset * size_of(instruction.type)));
  }

  void load(const Instruction& instruction, std::vector<u64>& line) const {
    for (u64 n = 0; n < instruction.width; ++n) {
      u64 bits = 0;
      if (const void* from = address(instruction, n))
        std::memcpy(&bits, from, size_of(instruction.type));
      line[n] = instruction.type == DType::boolean ? u64{bits != 0} : bits;
    }
  }

  void store(const Instruction& instruction) const {
    for (u64 n = 0; n < instruction.width; ++n) {
      const u64 bits = values_[instruction.operands[Access::operand_count + n]];
      if (void* to = address(instruction, n)) std::memcpy(to, &bits, size_of(instruction.type));
    }
  }

  const Program& program_;
  const Launch& launch_;
  std::vector<u64> values_;
  std::unordered_map<Id, std::vector<u64>> lines_;
  std::array<u64, 3> position_{};
  /// The item and its round.
  std::array<u32, 2> item_{};
  Failure failure_;
};

class InterpretedKernel final : public Executable {
 public:
  explicit InterpretedKernel(Program program) : program_(std::move(program)) {}

  void launch(const Launch& launch) const override {
    const DefaultFloatEnv float_env;
    Interpreter(program_, launch).run_grid();
  }
  bool can_fail() const override { return !program_.messages.empty(); }

 private:
  Program program_;
};

class ReferenceDevice final : public HostDevice {
 public:
  ReferenceDevice() : HostDevice("reference", "an interpreter that defines the IR; slow", 1) {}

 private:
  std::shared_ptr<const Executable> compile(const Source& source) override {
    return std::make_shared<InterpretedKernel>(source.program());
  }
};

}  // namespace

std::shared_ptr<Device> make_reference_device() { return std::make_shared<ReferenceDevice>(); }

}  // namespace randjit::detail
