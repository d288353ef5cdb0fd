#pragma once

#include <span>

#include "randjit/core/dtype.hpp"
#include "randjit/core/error.hpp"

namespace randjit::detail {

/// The status of a launch, which the IR's `fail` sets. A host device keeps the least element's,
/// and a GPU the first to arrive.
struct Failure {
  static constexpr u64 none = ~u64{0};
  static constexpr std::size_t most_values = 4;

  u64 element = none;
  /// An index into `Program::messages`.
  u64 message = 0;
  /// Bit patterns, one for each `{dtype}` in the message.
  std::array<u64, most_values> values{};

  explicit operator bool() const { return element != none; }
};

std::string number_text(DType type, u64 bits);
/// `message` with its values written out.
std::string with_values(std::string_view message, std::span<const u64> values);

/// What a launch throws when it has failed.
class InvalidElement : public Error {
 public:
  InvalidElement(std::span<const std::string> messages, const Failure& failure);
  u64 element() const { return element_; }

 private:
  u64 element_;
};

}  // namespace randjit::detail
