#pragma once

#include <fmt/format.h>

#include <string>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail::c {

/// Indented lines of source.
class Writer {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }
  const std::string& text() const { return text_; }

 private:
  /// Braces at either end of `line` move the indentation.
  void add(std::string_view line);

  std::string text_;
  std::size_t depth_ = 0;
};

/// The C++ type of a value. Signed integers, f16 and bf16 are held as unsigned bit patterns, so
/// that no arithmetic can overflow.
std::string_view type_name(DType type);

/// The unsigned type of the same size, which is how memory is accessed.
inline std::string_view bits_name(DType type) { return name_of(unsigned_of(type)); }

std::string to_bits(DType type, const std::string& value);
std::string from_bits(DType type, const std::string& bits);
std::string literal(DType type, u64 bits);

/// The variable that holds a result, or a constant's literal.
std::string operand(const Program& program, Id id);

/// The expression for an instruction that `is_arithmetic`.
std::string arithmetic(const Program& program, const Instruction& instruction);

// The types and functions that every kernel may use.
std::string_view integer_types();
std::string_view wide_accesses();
/// Each function is declared with `qualifiers`. Those for f16 exist only in device code.
std::string half_conversions(std::string_view qualifiers);

/// Defines `aes_column` in the same way, if the program needs it.
std::string aes_support(const Program& program, std::string_view qualifiers);

/// Defines `combine_add` and the others, if the program has an `atomic`.
std::string_view atomic_support(const Program& program);

/// A program for one unit as a function that host compilers take too. `head` ends with its name.
std::string emit_function(const Program& program, std::string_view head);

}  // namespace randjit::detail::c
