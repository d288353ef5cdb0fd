#include <algorithm>

#include "randjit/core/function_ref.hpp"
#include "syntax.hpp"

namespace randjit::detail::cuda {
namespace {

/// One load or store. A dense line moves in chunks of up to 16 bytes when it is whole and aligned,
/// and an element at a time otherwise.
class LineAccess {
 public:
  LineAccess(const Program& program, const Instruction& instruction)
      : program_(program), instruction_(instruction), access_(instruction) {}

  int width() const { return instruction_.width; }
  int element_bytes() const { return size_of(instruction_.type); }
  /// The largest power of two that divides the line, up to the widest access.
  int chunk_bytes() const { return std::min(16, line_bytes() & -line_bytes()); }
  int line_bytes() const { return width() * element_bytes(); }

  /// `move_chunk(address, byte)` and `move_element(lvalue, n)` each give one statement.
  void write(Writer& out, FunctionRef<std::string(const std::string&, int)> move_chunk,
             FunctionRef<std::string(const std::string&, int)> move_element) const {
    if (has_chunks()) {
      out.line("if (__builtin_expect({}, 1)) {{", whole_and_aligned());
      for (int byte = 0; byte < line_bytes(); byte += chunk_bytes()) {
        const std::string address = fmt::format("&{} + {}", element(0), byte / element_bytes());
        out.line("{};", move_chunk(address, byte));
      }
      out.line("}} else {{");
    }
    for (int n = 0; n < width(); ++n) {
      const std::string guard = fmt::format("if ({} < {}) ", index(n), text(access_.length));
      out.line("{}{};", instruction_.checked ? guard : "", move_element(element(n), n));
    }
    if (has_chunks()) out.line("}}");
  }

 private:
  std::string text(Id id) const { return operand(program_, id); }

  bool is_constant(Id id, u64 bits) const {
    return program_[id].op == Op::constant && program_[id].immediate == bits;
  }

  bool has_chunks() const {
    return is_constant(access_.stride, 1) && chunk_bytes() >= 4 && chunk_bytes() > element_bytes();
  }

  std::string index(int n) const {
    return n == 0 ? text(access_.index) : fmt::format("({} + {}u)", text(access_.index), n);
  }

  std::string offset(int n) const {
    std::string sum = is_constant(access_.origin, 0) ? "" : text(access_.origin) + " + ";
    if (!is_constant(access_.stride, 1)) sum += text(access_.stride) + " * ";
    return sum + index(n);
  }

  std::string element(int n) const {
    return fmt::format("p{}[i64({})]", instruction_.immediate, offset(n));
  }

  /// Shaped so that in a loop the compiler can lift out all but one comparison of the index.
  std::string whole_and_aligned() const {
    std::string aligned = fmt::format("(u64(p{}) + u64({}) * {}) % {} == 0", instruction_.immediate,
                                      offset(0), element_bytes(), chunk_bytes());
    const int last = width() - 1;
    if (instruction_.checked) {
      return fmt::format("({0}) & ({1} < ({2} > {3}u ? {2} - {3}u : 0u))", aligned, index(0),
                         text(access_.length), last);
    }
    if (program_[access_.index].type == DType::u64) return aligned;
    return fmt::format("({}) & ({} <= ~{}u)", aligned, index(0), last);
  }

  const Program& program_;
  const Instruction& instruction_;
  Access access_;
};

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
  for (int n = 1; n < 4 / size; ++n) word += fmt::format(" | u32({}) << {}", bits(n), 8 * size * n);
  return word;
}

/// The bits of element `n`, from an array `w` of 32-bit words that starts with element 0.
std::string unpacked_element(int size, int n) {
  if (size == 8) return fmt::format("w[{}] | u64(w[{}]) << 32", 2 * n, (2 * n) + 1);
  return fmt::format("w[{}] >> {}", n * size / 4, 8 * (n * size % 4));
}

}  // namespace

void write_load(Writer& out, const Program& program, Id id) {
  const LineAccess access(program, program[id]);
  const std::string line = operand(program, id);
  const int size = access.element_bytes();
  const auto load_chunk = [&](const std::string& address, int byte) {
    std::string code = fmt::format("{{ u32 w[4]; load_words({}", address);
    for (int n = 0; n < access.chunk_bytes() / 4; ++n) code += fmt::format(", w[{}]", n);
    code += ");";
    for (int n = 0; n < access.chunk_bytes() / size; ++n) {
      code += fmt::format(" {}[{}] = {};", line, (byte / size) + n, unpacked_element(size, n));
    }
    return code + " }";
  };
  out.line("{} {}[{}] = {{}};", bits_name(program[id].type), line, access.width());
  access.write(out, load_chunk, [&](const std::string& element, int n) {
    return fmt::format("{}[{}] = {}", line, n, element);
  });
}

void write_store(Writer& out, const Program& program, Id id) {
  const Instruction& store = program[id];
  const LineAccess access(program, store);
  const auto values = std::span(store.operands).subspan(Access::operand_count);
  const auto store_chunk = [&](const std::string& address, int byte) {
    std::string code = "store_words(" + address;
    for (int n = 0; n < access.chunk_bytes(); n += 4) {
      code += ", " + packed_word(program, values, byte + n);
    }
    return code + ")";
  };
  access.write(out, store_chunk, [&](const std::string& element, int n) {
    return fmt::format("{} = {}", element, to_bits(store.type, operand(program, values[n])));
  });
}

}  // namespace randjit::detail::cuda
