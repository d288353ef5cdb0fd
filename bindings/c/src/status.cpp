#include "status.hpp"

#include <array>
#include <cstdio>

#include "randjit/core/error.hpp"

namespace randjit::c {
namespace {

/// Of fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 4096> last_error{};

randjit_status report(randjit_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

randjit_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return RANDJIT_INVALID_ARGUMENT;
    case ErrorKind::unavailable: return RANDJIT_UNAVAILABLE;
    case ErrorKind::out_of_memory: return RANDJIT_OUT_OF_MEMORY;
    case ErrorKind::device: return RANDJIT_DEVICE_ERROR;
    case ErrorKind::io: return RANDJIT_IO_ERROR;
  }
  return RANDJIT_INTERNAL_ERROR;
}

}  // namespace

randjit_status guarded(FunctionRef<void()> call) noexcept {
  try {
    call();
    return RANDJIT_OK;
  } catch (const Error& error) {
    return report(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return report(RANDJIT_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(RANDJIT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(RANDJIT_INTERNAL_ERROR, "an exception of unknown type was thrown");
  }
}

}  // namespace randjit::c

const char* randjit_last_error() { return randjit::c::last_error.data(); }
