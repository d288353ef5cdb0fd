#include "measure.hpp"

#include <xxhash.h>

#include "randjit/core/detail/fail.hpp"

#include "timing.hpp"

namespace randjit::cli {
namespace {

/// A device with memory for the part of the tensor that it is to make.
struct Station {
  Client client;
  Dims box;
  Handle memory;
  f64 store_bytes_per_second = 0;
};

/// The largest box of at most `most` elements that is the start of `shape` in row-major order.
Dims leading_box(const Dims& shape, i64 most) {
  const Dims strides = dense_strides(shape);
  Dims box = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    box[axis] = std::clamp<i64>(most / strides[axis], 1, shape[axis]);
    if (strides[axis] <= most) break;
  }
  return box;
}

Handle memory_for(const Client& client, DType dtype, const Dims& box) {
  constexpr u64 line = 16;
  return client.empty(ceil_div(static_cast<u64>(element_count(box)) * size_of(dtype), line) * line);
}

void fill_box(const Client& client, const RequestedTensor& tensor, const Handle& memory,
              const Dims& box) {
  tensor.fill(client, TensorRef(memory, tensor.dtype(), box), Dims::filled(box.size(), 0));
}

/// The interpreter is about a thousand times slower than a kernel, so it gets what it can make in a
/// fraction of the time. It always gets enough for its digest to mean something.
Dims box_for(const Client& client, const RequestedTensor& tensor, f64 seconds) {
  if (client.properties().name != "reference") return tensor.shape();
  for (i64 most = 1 << 12;; most *= 4) {
    const Dims box = leading_box(tensor.shape(), most);
    const Handle memory = memory_for(client, tensor.dtype(), box);
    const auto fill = [&] { fill_box(client, tensor, memory, box); };
    if (box == tensor.shape() || seconds_taken(fill) > seconds / 16) return box;
  }
}

Station station_for(const Client& client, const RequestedTensor& tensor, f64 seconds) {
  const Dims box = box_for(client, tensor, seconds);
  const Handle memory = memory_for(client, tensor.dtype(), box);
  return {client, box, memory,
          static_cast<f64>(memory.size()) / constant_fill_seconds(client, memory, {seconds})};
}

u64 digest_of(const Client& client, const Handle& memory, std::size_t bytes) {
  std::vector<std::byte> chunk(std::min<std::size_t>(bytes, 4 << 20));
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (std::size_t done = 0; done < bytes; done += chunk.size()) {
    chunk.resize(std::min(chunk.size(), bytes - done));
    client.read_into(memory.slice(done, chunk.size()), chunk);
    XXH3_64bits_update(&state, chunk.data(), chunk.size());
  }
  return XXH3_64bits_digest(&state);
}

Measurement measure(const Station& station, const Request& request, i64 common, f64 seconds) {
  const auto& [client, box, memory, store_bytes_per_second] = station;
  const RequestedTensor tensor(request);
  const TensorRef out(memory, tensor.dtype(), box);
  std::optional<RequestPlan> plan;
  const f64 compile_seconds = seconds_taken(
      [&] { plan = tensor.prepare(station.client, out, Dims::filled(out.rank(), 0)); });
  plan->run();
  const std::size_t size = size_of(tensor.dtype());
  const i64 elements = element_count(box);
  return {
      .device = client.properties().name,
      .engine = request.foreign ? request.foreign->stream : std::string(name_of(request.engine)),
      .elements = elements,
      .seconds = seconds_per_call(client, {seconds}, [&] { plan->run(); }),
      .compile_seconds = compile_seconds,
      .store_bytes_per_second = store_bytes_per_second,
      .digest = digest_of(client, memory, elements * size),
      .common_digest = digest_of(client, memory, common * size)};
}

void judge(std::span<Measurement> of_one_engine) {
  if (of_one_engine.size() < 2) return;
  for (Measurement& one : of_one_engine) {
    one.agrees = std::ranges::all_of(of_one_engine, [&](const Measurement& other) {
      return one.common_digest == other.common_digest &&
             (one.elements != other.elements || one.digest == other.digest);
    });
  }
}

}  // namespace

bool Comparison::differs() const {
  return std::ranges::any_of(measurements, [](const auto& one) { return one.agrees == false; });
}

Comparison compare(Request request, std::span<const Engine> engines,
                   std::span<const Client> clients, f64 seconds) {
  request.engine = engines.front();
  const RequestedTensor tensor(request);
  Comparison result{request.distribution, tensor.dtype(), tensor.shape(),
                    element_count(tensor.shape())};
  if (result.common_elements == 0) {
    detail::reject("the shape is {}; it must have an element to time", tensor.shape().to_string());
  }
  std::vector<Station> stations;
  for (const Client& client : clients) {
    stations.push_back(station_for(client, tensor, seconds));
    result.common_elements = std::min(result.common_elements, element_count(stations.back().box));
  }
  for (const Engine engine : engines) {
    request.engine = engine;
    for (const Station& station : stations) {
      result.measurements.push_back(measure(station, request, result.common_elements, seconds));
    }
    judge(std::span(result.measurements).last(stations.size()));
  }
  return result;
}

}  // namespace randjit::cli
