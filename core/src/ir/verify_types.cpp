#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/detail/fail.hpp"
#include "signature.hpp"

namespace randjit::detail {
namespace {

bool is_parameter(const Program& program, const Instruction& instruction, Parameter::Kind kind) {
  if (instruction.immediate >= program.parameters.size()) return false;
  const Parameter& parameter = program.parameters[instruction.immediate];
  return parameter.kind == kind && parameter.type == instruction.type;
}

bool has_memory(const Program& program, const Instruction& access) {
  if (access.shared) {
    return access.immediate < program.shared.size() &&
           program.shared[access.immediate].type == access.type;
  }
  return is_parameter(program, access, Parameter::Kind::output) ||
         (access.op == Op::load && is_parameter(program, access, Parameter::Kind::input));
}

bool is_valid_access(const Program& program, const Instruction& instruction) {
  const Access access(instruction);
  const DType index = program[access.index].type;
  const auto values = std::span(instruction.operands).subspan(Access::operand_count);
  return has_memory(program, instruction) && instruction.width >= 1 &&
         instruction.width <= max_line_width && program[access.origin].type == DType::u64 &&
         program[access.stride].type == DType::u64 &&
         (index == DType::u32 || index == DType::u64) && program[access.length].type == index &&
         std::ranges::all_of(values, [&](Id id) { return program[id].type == instruction.type; });
}

bool is_valid_cast(DType to, DType from) {
  if (to == from || to == DType::boolean || from == DType::boolean) return false;
  if (is_quarter(to) || is_quarter(from)) return false;
  return (!is_half(to) || from == DType::f32) && (!is_half(from) || to == DType::f32);
}

bool is_valid_special(const Program& program, const Instruction& instruction) {
  const auto source = [&](std::size_t n) -> const Instruction& {
    return program[instruction.operands[n]];
  };
  const auto all_words = [&](std::size_t count) {
    return std::ranges::all_of(std::span(instruction.operands).first(count),
                               [&](Id id) { return program[id].type == DType::u32; });
  };
  const DType type = instruction.type;
  switch (instruction.op) {
    case Op::constant: return instruction.immediate == truncate_to(type, instruction.immediate);
    case Op::argument: return is_parameter(program, instruction, Parameter::Kind::scalar);
    case Op::absolute_pos:
    case Op::cube_count: return type == DType::u64 && instruction.immediate < 3;
    case Op::select:
      return source(0).type == DType::boolean && source(1).type == type && source(2).type == type;
    case Op::cast: return is_valid_cast(type, source(0).type);
    case Op::bitcast:
      return size_of(type) == size_of(source(0).type) && type != DType::boolean &&
             source(0).type != DType::boolean;
    case Op::join: return type == DType::u64 && all_words(2);
    case Op::aes_round:
      return type == DType::u32 && instruction.width == 4 && instruction.immediate < 2 &&
             all_words(8);
    case Op::declare:
    case Op::get: return source(0).type == type;
    case Op::set: return source(0).type == type && source(1).type == type;
    case Op::load:
    case Op::store: return is_valid_access(program, instruction);
    case Op::element: return source(0).type == type && instruction.immediate < source(0).width;
    case Op::branch:
    case Op::loop: return source(0).type == DType::boolean;
    case Op::later: return all_words(3) && source(3).type == DType::boolean;
    case Op::item: return type == DType::u32 && instruction.immediate < 2;
    case Op::fail:
      return !program.messages.empty() && std::ranges::all_of(instruction.operands, [&](Id id) {
        return program[id].type == DType::u64;
      });
    case Op::atomic:
      return is_integer(type) && size_of(type) >= 4 && instruction.width == 1 &&
             is_valid_access(program, instruction);
    case Op::interrupted: return type == DType::boolean;
    case Op::cube_number: return type == DType::u64;
    case Op::barrier: return true;
    case Op::shuffle:
      return size_of(type) >= 4 && source(0).type == type && source(1).type == DType::u32;
    case Op::exchange:
      return size_of(type) >= 4 && source(0).type == type && instruction.immediate < plane_size;
    case Op::ballot: return type == DType::u32 && source(0).type == DType::boolean;
    case Op::each_unit: return source(0).type == DType::u64;
    default: return false;
  }
}

bool is_valid_arithmetic(const Program& program, const Instruction& instruction) {
  const Signature signature = info(instruction.op).signature;
  const DType type = program[instruction.operands[0]].type;
  return takes(signature, type) &&
         instruction.type == (signature == Signature::comparison ? DType::boolean : type) &&
         std::ranges::all_of(instruction.operands, [&](Id id) { return program[id].type == type; });
}

/// Variables and lines are operands only where they are asked for, and statements nowhere.
bool has_right_kind(const Instruction& user, std::size_t n, Op source) {
  if (n == 0 && (user.op == Op::get || user.op == Op::set)) return source == Op::declare;
  if (user.op == Op::element) return source == Op::load || source == Op::aes_round;
  return gives_value(source);
}

std::size_t region_count(Op op) {
  if (op == Op::branch || op == Op::loop) return 2;
  return op == Op::later || op == Op::each_unit ? 1 : 0;
}

}  // namespace

void verify_types(const Program& program, const Instruction& instruction) {
  const OpInfo& op = info(instruction.op);
  const std::size_t arity = op.arity + (instruction.op == Op::store ? instruction.width : 0);
  if (instruction.operands.size() != arity ||
      instruction.regions.size() != region_count(instruction.op)) {
    reject("{} has {} operands and {} regions; it takes {} and {}", op.name,
           instruction.operands.size(), instruction.regions.size(), arity,
           region_count(instruction.op));
  }
  for (std::size_t n = 0; n < arity; ++n) {
    const Id id = instruction.operands[n];
    if (id >= program.instructions.size() || !has_right_kind(instruction, n, program[id].op)) {
      reject("operand {} of {} is instruction {}, which it cannot use", n, op.name, id);
    }
  }
  const bool valid = op.signature >= Signature::special ? is_valid_special(program, instruction)
                                                        : is_valid_arithmetic(program, instruction);
  if (valid) return;
  std::string types;
  for (const Id id : instruction.operands) {
    types += fmt::format("{}{}", types.empty() ? "" : ", ", name_of(program[id].type));
  }
  reject("{} of type {} is not defined on ({})", op.name, name_of(instruction.type), types);
}

}  // namespace randjit::detail
