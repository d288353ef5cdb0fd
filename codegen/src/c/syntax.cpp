// Names, literals and indentation of the C-like source.

#include "syntax.hpp"

namespace randjit::detail::c {

void Writer::add(std::string_view line) {
  if (line.starts_with('}')) --depth_;
  text_.append(2 * depth_, ' ').append(line).push_back('\n');
  if (line.ends_with('{')) ++depth_;
}

std::string_view type_name(DType type) {
  switch (type) {
    case DType::boolean: return "bool";
    case DType::f32: return "float";
    case DType::f64: return "double";
    default: return bits_name(type);
  }
}

std::string to_bits(DType type, const std::string& value) {
  switch (type) {
    case DType::boolean: return fmt::format("u8({})", value);
    case DType::f32: return fmt::format("__float_as_uint({})", value);
    case DType::f64: return fmt::format("u64(__double_as_longlong({}))", value);
    default: return value;
  }
}

std::string from_bits(DType type, const std::string& bits) {
  switch (type) {
    case DType::boolean: return fmt::format("{} != 0", bits);
    case DType::f32: return fmt::format("__uint_as_float({})", bits);
    case DType::f64: return fmt::format("__longlong_as_double({})", bits);
    default: return bits;
  }
}

std::string literal(DType type, u64 bits) {
  if (type == DType::boolean) return bits != 0 ? "true" : "false";
  const std::string digits = bits < 256 ? fmt::format("{}", bits) : fmt::format("{:#x}", bits);
  if (size_of(type) < 4) return fmt::format("{}({})", bits_name(type), digits);
  return from_bits(type, digits + (size_of(type) == 4 ? "u" : "ull"));
}

std::string operand(const Program& program, Id id) {
  const Instruction& source = program[id];
  return source.op == Op::constant ? literal(source.type, source.immediate)
                                   : fmt::format("v{}", id);
}

}  // namespace randjit::detail::c
