#pragma once

#include <algorithm>
#include <vector>

#include "syntax.hpp"

namespace randjit::detail::c {

/// One load, store or atomic update. A dense line moves in chunks of up to 16 bytes when it is
/// whole and aligned, and an element at a time otherwise.
class LineAccess {
 public:
  LineAccess(const Program& program, Id id)
      : program_(program), id_(id), instruction_(program[id]), access_(instruction_) {}

  bool has_chunks() const;

  /// Declares what the chunks' test and addresses need, which leaves one comparison and one
  /// multiply-add for each line. It may come as early as `setup_inputs` allow.
  void write_setup(Writer& out) const;
  std::vector<Id> setup_inputs() const;

  /// A load declares the array `operand(program, id)` and fills it with bit patterns.
  void write(Writer& out) const;

 private:
  int element_bytes() const { return size_of(instruction_.type); }
  int line_bytes() const { return instruction_.width * element_bytes(); }
  /// The largest power of two that divides the line, up to the widest access.
  int chunk_bytes() const { return std::min(16, line_bytes() & -line_bytes()); }

  std::string text(Id id) const { return operand(program_, id); }
  bool is_constant(Id id, u64 bits) const;
  std::string index(int n) const;
  std::string address_index(int n) const;
  std::string residue(Id id, std::vector<Id>& inputs, int depth = 0) const;

  std::string move_chunk(int byte) const;
  std::string update(const std::string& element, const std::string& value) const;
  std::string move_element(int n) const;

  const Program& program_;
  Id id_;
  const Instruction& instruction_;
  Access access_;
};

}  // namespace randjit::detail::c
