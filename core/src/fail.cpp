#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace randjit::detail
