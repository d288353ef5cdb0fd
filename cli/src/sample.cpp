#include <fmt/format.h>

#include "flags.hpp"
#include "npy.hpp"
#include "output.hpp"
#include "progress.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "summary.hpp"

namespace randjit::cli {
namespace {

using Bytes = std::span<const std::byte>;

/// Enough to share among threads, and little enough to be in cache when it is written out.
constexpr i64 chunk_bytes = 16 << 20;

/// Cuts a shape into boxes of at most `most` elements that follow each other in row-major order.
/// An empty shape is one box, so that its parameters are checked like any other's.
void for_each_box(const Dims& shape, i64 most, FunctionRef<void(const Dims&, const Dims&)> visit) {
  Dims start = Dims::filled(shape.size(), 0);
  if (element_count(shape) <= most) return visit(start, shape);
  const Dims strides = dense_strides(shape);
  Dims box = shape;
  std::size_t cut = 0;
  while (strides[cut] > most) box[cut++] = 1;
  while (start[0] < shape[0]) {
    box[cut] = std::min(most / strides[cut], shape[cut] - start[cut]);
    visit(start, box);
    start[cut] += box[cut];
    for (std::size_t axis = cut; axis > 0 && start[axis] == shape[axis]; --axis) {
      start[axis] = 0;
      ++start[axis - 1];
    }
  }
}

u64 size_in_bytes(const RequestedTensor& tensor) {
  return static_cast<u64>(element_count(tensor.shape())) * size_of(tensor.dtype());
}

void generate(const Client& client, const RequestedTensor& tensor,
              FunctionRef<void(const TensorRef&, Bytes)> take) {
  const int element_size = size_of(tensor.dtype());
  const Handle chunk = client.empty(std::min<u64>(size_in_bytes(tensor), chunk_bytes));
  const bool on_host = chunk.place() == Place::host();
  std::vector<std::byte> copy(on_host ? 0 : chunk.size());
  const std::span bytes(on_host ? static_cast<std::byte*>(chunk.data()) : copy.data(),
                        chunk.size());
  Progress progress(size_in_bytes(tensor), "MB/s");
  for_each_box(tensor.shape(), chunk_bytes / element_size, [&](const Dims& start, const Dims& box) {
    const TensorRef out(chunk, tensor.dtype(), box);
    tensor.fill(client, out, start);
    const std::span filled = bytes.first(out.size() * element_size);
    if (!on_host) client.read_into(chunk, filled);
    take(TensorRef(chunk, tensor.dtype(), {out.size()}), filled);
    progress.advance(filled.size());
  });
}

/// What goes before the elements, which the file's name decides.
std::string header_for(const std::string& path, const RequestedTensor& tensor) {
  const std::string name = detail::lowercase(path);
  if (name.ends_with(".npy")) return npy_header(tensor.dtype(), tensor.shape());
  if (name.ends_with(".bin") || name.ends_with(".raw") || OutputFile::is_stream(path)) return {};
  detail::reject(
      "--out is {}; it must end in .npy for NumPy's format, or in .bin or .raw for raw bytes, or "
      "be - for raw bytes on standard output",
      detail::quoted(path));
}

void save(const Client& client, const RequestedTensor& tensor, const std::string& path) {
  std::string header = header_for(path, tensor);
  OutputFile file(path, header.size() + size_in_bytes(tensor));
  generate(client, tensor, [&](const TensorRef& /*chunk*/, Bytes bytes) {
    // Only now, so that a pipe gets nothing from a request that fails.
    file.write(std::as_bytes(std::span(header)));
    header.clear();
    file.write(bytes);
  });
  file.commit();
}

void summarise(const Client& client, const RequestedTensor& tensor) {
  Summary summary(client, tensor.dtype());
  generate(client, tensor, [&](const TensorRef& chunk, Bytes bytes) { summary.add(chunk, bytes); });
  print(fmt::format("shape   {}\ndtype   {}\n{}", tensor.shape().to_string(),
                    name_of(tensor.dtype()), summary.to_string()));
}

}  // namespace

void sample(const SampleFlags& flags) {
  const RequestedTensor tensor(load_request(flags.request));
  const detail::CallOptions options = read_options(flags.request);
  const Client client = options.limit(open_device(options.device.value_or("cpu")));
  if (flags.out) {
    save(client, tensor, *flags.out);
  } else {
    summarise(client, tensor);
  }
}

}  // namespace randjit::cli
