#include "../backends.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

std::shared_ptr<Device> make_cpu_device(std::string_view /*processor*/) {
  fail(ErrorKind::unavailable, "the cpu device is missing: randjit was built without LLVM");
}

}  // namespace randjit::detail
