// Loads, stores and atomics in C. Whole, aligned lines move as vectors.

#include "line_access.hpp"

namespace randjit::detail::c {
namespace {

/// The 32 bits at `byte` of a line of values.
std::string packed_word(const Program& program, std::span<const Id> values, int byte) {
  const DType type = program[values[0]].type;
  const int size = size_of(type);
  values = values.subspan(byte / size);
  const auto bits = [&](int n) { return to_bits(type, operand(program, values[n])); };
  if (size == 8) return fmt::format("u32({}{})", bits(0), byte % 8 == 0 ? "" : " >> 32");
  if (size == 4) return bits(0);
  if (is_half(type) && program[values[0]].op == Op::cast && program[values[1]].op == Op::cast) {
    const auto source = [&](int n) { return operand(program, program[values[n]].operands[0]); };
    return fmt::format("to_{}_pair({}, {})", name_of(type), source(0), source(1));
  }
  std::string word = fmt::format("u32({})", bits(0));
  if (type == DType::boolean) {
    for (int n = 1; n < 4; ++n) {
      word = fmt::format("set_if({}, {}, {:#x}u)", operand(program, values[n]), word, 1 << (8 * n));
    }
    return word;
  }
  for (int n = 1; n < 4 / size; ++n) word += fmt::format(" | u32({}) << {}", bits(n), 8 * size * n);
  return word;
}

/// The bits of element `n`, from an array `w` of 32-bit words that starts with element 0.
std::string unpacked_element(int size, int n) {
  if (size == 8) return fmt::format("w[{}] | u64(w[{}]) << 32", 2 * n, (2 * n) + 1);
  return fmt::format("w[{}] >> {}", n * size / 4, 8 * (n * size % 4));
}

}  // namespace

bool LineAccess::is_constant(Id id, u64 bits) const {
  return program_[id].op == Op::constant && program_[id].immediate == bits;
}

bool LineAccess::has_chunks() const {
  return !instruction_.shared && is_constant(access_.stride, 1) && chunk_bytes() >= 4 &&
         chunk_bytes() > element_bytes();
}

std::string LineAccess::index(int n) const {
  return n == 0 ? text(access_.index) : fmt::format("({} + {}u)", text(access_.index), n);
}

/// NVRTC 13.0 may otherwise widen a 32-bit index before adding a constant to it, which is 2^32
/// elements off where the sum wraps.
std::string LineAccess::address_index(int n) const {
  const bool may_wrap =
      size_of(program_[access_.index].type) < 8 && program_[access_.index].op != Op::constant;
  return may_wrap ? fmt::format("keep({})", index(n)) : index(n);
}

/// A number that equals a value modulo the elements in a chunk. It leaves out multiples of those,
/// which are usually all that changes in a loop.
std::string LineAccess::residue(Id id, std::vector<Id>& inputs, int depth) const {
  const Instruction& value = program_[id];
  if (value.op == Op::mul && program_[value.operands[1]].op == Op::constant &&
      program_[value.operands[1]].immediate * element_bytes() % chunk_bytes() == 0) {
    return "0u";
  }
  if ((value.op != Op::add && value.op != Op::sub) || depth == 2) {
    inputs.push_back(id);
    return text(id);
  }
  return fmt::format("({} {} {})", residue(value.operands[0], inputs, depth + 1),
                     value.op == Op::add ? '+' : '-',
                     residue(value.operands[1], inputs, depth + 1));
}

std::vector<Id> LineAccess::setup_inputs() const {
  std::vector<Id> inputs{access_.origin, access_.length};
  residue(access_.index, inputs);
  return inputs;
}

void LineAccess::write_setup(Writer& out) const {
  const DType type = program_[access_.index].type;
  const std::string length =
      instruction_.checked ? text(access_.length) : literal(type, max_bits(type));
  std::vector<Id> inputs;
  out.line("const u64 base{} = keep(u64(p{}) + {} * {});", id_, instruction_.immediate,
           text(access_.origin), element_bytes());
  out.line(
      "const {0} limit{1} = keep((base{1} + {2} * {3}) % {4} == 0 && {5} > {6} ? {5} - {6} : 0);",
      type_name(type), id_, residue(access_.index, inputs), element_bytes(), chunk_bytes(), length,
      instruction_.width - 1);
}

std::string LineAccess::move_chunk(int byte) const {
  const int size = element_bytes();
  std::string arguments =
      fmt::format("base{} + u64({}) * {} + {}", id_, address_index(0), size, byte);
  if (instruction_.op == Op::store) {
    const auto values = std::span(instruction_.operands).subspan(Access::operand_count);
    for (int n = 0; n < chunk_bytes(); n += 4) {
      arguments += ", " + packed_word(program_, values, byte + n);
    }
    return fmt::format("store_words({});", arguments);
  }
  for (int n = 0; n < chunk_bytes() / 4; ++n) arguments += fmt::format(", w[{}]", n);
  std::string code = fmt::format("{{ u32 w[4]; load_words({});", arguments);
  for (int n = 0; n < chunk_bytes() / size; ++n) {
    code += fmt::format(" {}[{}] = {};", text(id_), (byte / size) + n, unpacked_element(size, n));
  }
  return code + " }";
}

std::string LineAccess::update(const std::string& element, const std::string& value) const {
  const Combine combine = instruction_.combine;
  if (is_signed(instruction_.type) && (combine == Combine::min || combine == Combine::max)) {
    return fmt::format("combine_signed_{}({}, &{}, {});", name_of(combine),
                       name_of(instruction_.type), element, value);
  }
  return fmt::format("combine_{}(&{}, {});", name_of(combine), element, value);
}

std::string LineAccess::move_element(int n) const {
  std::string offset = is_constant(access_.origin, 0) ? "" : text(access_.origin) + " + ";
  if (!is_constant(access_.stride, 1)) offset += text(access_.stride) + " * ";
  const std::string element = fmt::format("{}{}[i64({}{})]", instruction_.shared ? 's' : 'p',
                                          instruction_.immediate, offset, address_index(n));
  const std::string guard =
      instruction_.checked ? fmt::format("if ({} < {}) ", index(n), text(access_.length)) : "";
  if (instruction_.op == Op::load)
    return fmt::format("{}{}[{}] = {};", guard, text(id_), n, element);
  const Id value = instruction_.operands[Access::operand_count + n];
  if (instruction_.op == Op::atomic) return guard + update(element, text(value));
  return fmt::format("{}{} = {};", guard, element, to_bits(instruction_.type, text(value)));
}

void LineAccess::write(Writer& out) const {
  if (instruction_.op == Op::load) {
    out.line("{} {}[{}] = {{}};", bits_name(instruction_.type), text(id_), instruction_.width);
  }
  if (has_chunks()) {
    out.line("if (__builtin_expect({} < limit{}, 1)) {{", index(0), id_);
    for (int byte = 0; byte < line_bytes(); byte += chunk_bytes()) out.line("{}", move_chunk(byte));
    out.line("}} else {{");
  }
  for (int n = 0; n < instruction_.width; ++n) out.line("{}", move_element(n));
  if (has_chunks()) out.line("}}");
}

}  // namespace randjit::detail::c
