#pragma once

#include "randjit/distributions/streams/stream.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit::test {

/// The bit patterns of a box of a StreamTensor or a RequestedTensor.
template <class Tensor>
std::vector<u64> box_bits(const Client& client, const Tensor& tensor, const Dims& start,
                          const Dims& shape) {
  const Handle memory = client.empty(element_count(shape) * size_of(tensor.dtype()));
  tensor.fill(client, TensorRef(memory, tensor.dtype(), shape), start);
  return read_bits(client, memory, tensor.dtype());
}

template <class Tensor>
std::vector<u64> all_bits(const Client& client, const Tensor& tensor) {
  return box_bits(client, tensor, Dims::filled(tensor.shape().size(), 0), tensor.shape());
}

/// The element at a row-major position.
template <class Tensor>
u64 bits_at(const Client& client, const Tensor& tensor, i64 position) {
  Dims start = dense_strides(tensor.shape());
  for (std::size_t axis = 0; axis < start.size(); ++axis) {
    start[axis] = (position / start[axis]) % tensor.shape()[axis];
  }
  return box_bits(client, tensor, start, Dims::filled(start.size(), 1))[0];
}

/// The fastest device on the host that this build has.
inline Client host_client() {
  try {
    return open_test_device("cpu");
  } catch (const Error&) {
    return open_test_device("reference");
  }
}

}  // namespace randjit::test
