#pragma once

#include "randjit/distributions/streams/stream.hpp"

namespace randjit::test {

struct StreamExample {
  /// Unique, and made of letters, digits and underscores.
  std::string name;
  StreamCall call;
  DType dtype;
  Dims shape;

  StreamTensor tensor() const { return {call, dtype, shape}; }
};

/// Small valid calls that cover every distribution and layout of every stream.
std::span<const StreamExample> stream_examples();

}  // namespace randjit::test
