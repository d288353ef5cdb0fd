#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace randjit {

enum class ErrorKind : std::uint8_t {
  /// The caller's input is wrong. Nothing was written, unless a kernel met an invalid element.
  invalid_argument,
  unavailable,  ///< A backend, or a library that it needs, is missing.
  out_of_memory,
  device,  ///< A compiler or a driver failed.
  io,
};

/// The one exception type that randjit throws.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace randjit
