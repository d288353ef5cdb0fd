// Any bytes are either refused, or are a tensor that lies within its memory.

#include "../../cli/src/npy.hpp"

#include "randjit/core/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::optional<randjit::OwnedTensor> tensor;
  try {
    tensor = randjit::cli::parse_npy({data, size});
  } catch (const randjit::Error&) {
    return 0;
  }
  tensor->ref();
  return 0;
}
