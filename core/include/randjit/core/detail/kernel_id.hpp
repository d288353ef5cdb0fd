#pragma once

#include <memory_resource>
#include <string>
#include <type_traits>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// All that a kernel's program depends on, known without tracing it. Equal ids mean equal programs.
class KernelId {
 public:
  explicit KernelId(std::string_view name,
                    std::pmr::memory_resource* memory = std::pmr::new_delete_resource());
  KernelId(const KernelId& other, std::pmr::memory_resource* memory);

  // A label is made of lower-case letters and underscores.
  void add(std::string_view label, std::string_view text);
  void add(std::string_view label, DType type) {
    add_byte(label, Form::dtype, static_cast<u8>(type));
  }
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void add(std::string_view label, T number) {
    const auto word = static_cast<u64>(number);
    word < 256 ? add_byte(label, Form::byte, word) : add_word(label, word);
  }
  void add_parameter(Parameter::Kind kind, DType type) {
    bytes_.push_back(static_cast<char>(kind));
    bytes_.push_back(static_cast<char>(type));
  }

  /// Promises that the id names the same program in every process that runs this build.
  void mark_lasting() { bytes_[0] = 1; }
  bool lasts() const { return bytes_[0] != 0; }

  std::string_view name() const;
  std::string_view bytes() const { return bytes_; }
  /// As in `"normal" engine="philox4x32_10" rank=1 (u32, f32, out f32)`.
  std::string to_string() const;

  bool operator==(const KernelId&) const = default;

 private:
  /// Ends a label, and says what follows it.
  enum class Form : char { byte = '.', word = '#', dtype = '%', text = '"' };

  void add_byte(std::string_view label, Form form, u8 byte) {
    bytes_.append(label);
    bytes_.push_back(static_cast<char>(form));
    bytes_.push_back(static_cast<char>(byte));
  }
  void add_word(std::string_view label, u64 word, Form form = Form::word);

  std::pmr::string bytes_;
};

}  // namespace randjit::detail
