#include "support/sample.hpp"

#include <cstring>

namespace randjit::test {

std::vector<u64> read_bits(const Client& client, const Handle& handle, DType dtype) {
  const auto bytes = client.read<u8>(handle);
  const std::size_t size = size_of(dtype);
  std::vector<u64> bits(bytes.size() / size);
  for (std::size_t n = 0; n < bits.size(); ++n) std::memcpy(&bits[n], &bytes[n * size], size);
  return bits;
}

std::vector<u64> sample_bits(const Client& client, const KeySource& key,
                             const Distribution& distribution, DType dtype, const Dims& shape,
                             const FillOptions& options) {
  const Handle memory = client.empty(element_count(shape) * size_of(dtype));
  fill(client, key, distribution, TensorRef(memory, dtype, shape), options);
  return read_bits(client, memory, dtype);
}

std::vector<f64> sample_values(const Client& client, const Key& key,
                               const Distribution& distribution, DType dtype, i64 count,
                               const FillOptions& options) {
  std::vector<f64> values;
  values.reserve(count);
  for (const u64 bits : sample_bits(client, key, distribution, dtype, {count}, options)) {
    values.push_back(Scalar::from_bits(dtype, bits).real());
  }
  return values;
}

}  // namespace randjit::test
