#include <fmt/format.h>

#include "randjit/core/detail/ir.hpp"
#include "randjit/core/scalar.hpp"

namespace randjit::detail {
namespace {

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program), numbers_(program.instructions.size()) {
    u32 next = 0;
    program.walk(program.body, [&](Id id) {
      if (program[id].op != Op::constant) numbers_[id] = next++;
    });
  }

  std::string print() {
    text_ = fmt::format("kernel {}(", program_.name);

    for (std::size_t slot = 0; slot < program_.parameters.size(); ++slot) {
      const Parameter& parameter = program_.parameters[slot];
      text_ += fmt::format("{}${}: {}", slot == 0 ? "" : ", ", slot,
                           to_string(parameter.kind, parameter.type));
      if (!parameter.name.empty()) text_ += fmt::format(" {:?}", parameter.name);
    }
    const CubeDim dim = program_.cube_dim;
    text_ += fmt::format(") cube_dim({}, {}, {})", dim.x, dim.y, dim.z);
    for (const SharedArray& array : program_.shared) {
      text_ += fmt::format(" shared({}[{}]{})", name_of(array.type), array.length,
                           array.starts_as_zeros ? "" : ", unset");
    }
    print_region(program_.body, 0);
    for (std::size_t n = 0; n < program_.messages.size(); ++n) {
      text_ += fmt::format("\nmessage {}: {:?}", n, program_.messages[n]);
    }
    return text_ + "\n";
  }

 private:
  std::string operand(Id id) const {
    const Instruction& source = program_[id];
    if (source.op != Op::constant) return fmt::format("%{}", numbers_[id]);
    const Scalar number = Scalar::from_bits(source.type, source.immediate);
    if (number.real() != number.real()) {
      return fmt::format("nan({:#x}):{}", source.immediate, name_of(source.type));
    }
    return fmt::format("{}:{}", number.to_string(), name_of(source.type));
  }

  static std::string memory(const Instruction& access) {
    return fmt::format("{} x{} {}{}", access.checked ? "" : " unchecked", access.width,
                       access.shared ? "shared " : "$", access.immediate);
  }

  static std::string attributes(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::argument: return fmt::format(" ${}", instruction.immediate);
      case Op::absolute_pos:
      case Op::cube_count: return fmt::format(" {}", "xyz"[instruction.immediate]);

      case Op::aes_round: return instruction.immediate != 0 ? " last" : "";
      case Op::item: return instruction.immediate != 0 ? " round" : "";
      case Op::element:
      case Op::exchange: return fmt::format(" {} of", instruction.immediate);
      case Op::atomic:
        return fmt::format(" {}{}", name_of(instruction.combine), memory(instruction));
      case Op::load:
      case Op::store: return memory(instruction);
      default: return instruction.rare ? " rare" : "";
    }
  }

  void print_region(const Region& region, std::size_t indent) {
    text_ += " {\n";
    for (const Id id : region) {
      const Instruction& instruction = program_[id];
      if (instruction.op == Op::constant) continue;
      text_.append(indent + 2, ' ');
      if (info(instruction.op).signature < Signature::statement) {
        text_ += fmt::format("{}: {} = ", operand(id), name_of(instruction.type));
      }
      text_ += fmt::format("{}{}", info(instruction.op).name, attributes(instruction));
      std::string_view separator = " ";
      for (const Id source : instruction.operands) {
        text_ += fmt::format("{}{}", separator, operand(source));
        separator = ", ";
      }
      for (const Region& nested : instruction.regions) print_region(nested, indent + 2);
      text_ += '\n';
    }
    text_.append(indent, ' ');
    text_ += '}';
  }

  const Program& program_;
  std::vector<u32> numbers_;
  std::string text_;
};

}  // namespace

std::string to_string(Parameter::Kind kind, DType type) {
  constexpr std::array<std::string_view, 3> kinds{"", "in ", "out "};
  return fmt::format("{}{}", kinds[static_cast<int>(kind)], name_of(type));
}

std::string to_string(const Program& program) { return Printer(program).print(); }

}  // namespace randjit::detail
