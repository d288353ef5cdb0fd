#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "randjit/core/cube.hpp"

namespace randjit {

namespace detail {
class Device;

/// Where a client's work goes.
struct Queue {
  void* stream = nullptr;
  int threads = 0;
};
/// Rejects a number that `Client::with_threads` would.
int checked_threads(i64 threads);

}  // namespace detail

/// Copyable access to one device's queue. Get one from `open_device`. Safe across threads.
class Client {
 public:
  explicit Client(std::shared_ptr<detail::Device> device) : device_(std::move(device)) {}

  const DeviceProperties& properties() const;

  /// A client whose work goes on the caller's CUDA stream. Host devices ignore the stream.
  Client on(void* stream) const;
  /// A client that uses at most `threads` CPU threads; 0 means all cores.
  Client with_threads(int threads) const;

  /// Uninitialised memory, aligned to at least 64 bytes.
  Handle empty(std::size_t bytes) const;
  Handle create(std::span<const std::byte> bytes) const;
  template <class Container>
  Handle create_from(const Container& values) const {
    return create(std::as_bytes(std::span(values)));
  }

  /// Copies host bytes to the start of `handle`, in queue order.
  void write(const Handle& handle, std::span<const std::byte> bytes) const;
  /// Waits for queued work, then copies from the start of `handle`.
  void read_into(const Handle& handle, std::span<std::byte> bytes) const;
  template <class T>
  std::vector<T> read(const Handle& handle) const {
    std::vector<T> values(handle.size() / sizeof(T));
    read_into(handle, std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// A view of a copy of `tensor`, whose memory `keep` is given, unless it is already at that
  /// place.
  TensorRef to_device(const TensorRef& tensor, std::vector<Handle>& keep) const;
  TensorRef to_host(const TensorRef& tensor, std::vector<Handle>& keep) const;

  /// Waits for queued work.
  void sync() const;

  /// Rejects memory that this device's kernels cannot address, calling it `argument`.
  void require_reachable(Place place, std::string_view argument) const;

  detail::Device& device() const { return *device_; }
  const detail::Queue& queue() const { return queue_; }

 private:
  std::shared_ptr<detail::Device> device_;
  detail::Queue queue_;
};

}  // namespace randjit
