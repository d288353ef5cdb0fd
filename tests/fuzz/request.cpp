// Any text is either refused, or is a request that survives a round trip through JSON.

#include "randjit/distributions/request.hpp"

#include <cstdlib>

#include "randjit/core/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace randjit;
  std::optional<Request> request;
  try {
    request = Request::from_json({data, size});
    const RequestedTensor checked(*request);
  } catch (const Error&) {
    if (!request) return 0;
  }
  const std::string json = request->to_json();
  if (Request::from_json(json).to_json() != json) std::abort();
  return 0;
}
