#include "randjit/core/client.hpp"

#include <atomic>

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {
namespace {

constexpr int most_threads = 1024;

void require_room(const Handle& handle, std::size_t bytes) {
  if (bytes > handle.size()) {
    detail::reject("a copy of {} bytes must fit the handle's {} bytes", bytes, handle.size());
  }
}

}  // namespace

u64 detail::unique_id() {
  static std::atomic<u64> last = 0;
  return ++last;
}

const DeviceProperties& Client::properties() const { return device_->properties(); }

Client Client::on(void* stream) const {
  Client client = *this;
  client.queue_.stream = stream;
  return client;
}

int detail::checked_threads(i64 threads) {
  if (threads < 0 || threads > most_threads) {
    reject("threads is {}; it must be from 1 to {}, or 0 for the default", threads, most_threads);
  }
  return static_cast<int>(threads);
}

Client Client::with_threads(int threads) const {
  Client client = *this;
  client.queue_.threads = detail::checked_threads(threads);
  return client;
}

Handle Client::empty(std::size_t bytes) const { return device_->allocate(bytes); }

Handle Client::create(std::span<const std::byte> bytes) const {
  Handle handle = empty(bytes.size());
  write(handle, bytes);
  return handle;
}

void Client::write(const Handle& handle, std::span<const std::byte> bytes) const {
  require_room(handle, bytes.size());
  if (bytes.empty()) return;
  require_reachable(handle.place(), "the handle");
  device_->write(handle.data(), bytes, queue_);
}

void Client::read_into(const Handle& handle, std::span<std::byte> bytes) const {
  require_room(handle, bytes.size());
  if (bytes.empty()) return;
  require_reachable(handle.place(), "the handle");
  device_->read(handle.data(), bytes, queue_);
}

TensorRef Client::to_device(const TensorRef& tensor, std::vector<Handle>& keep) const {
  if (properties().place == Place::host() || tensor.place() != Place::host() ||
      tensor.size() == 0) {
    return tensor;
  }
  const Handle extent = tensor.extent();
  return tensor.within(
      keep.emplace_back(create({static_cast<const std::byte*>(extent.data()), extent.size()})));
}

TensorRef Client::to_host(const TensorRef& tensor, std::vector<Handle>& keep) const {
  if (tensor.place() == Place::host() || tensor.size() == 0) return {tensor.data(), tensor.spec()};
  const auto bytes = std::make_shared<std::vector<std::byte>>(read<std::byte>(tensor.extent()));
  return tensor.within(
      keep.emplace_back(std::shared_ptr<void>(bytes, bytes->data()), bytes->size(), Place::host()));
}

void Client::sync() const { device_->sync(queue_); }

void Client::require_reachable(Place place, std::string_view argument) const {
  const DeviceProperties& device = properties();
  if (place != device.place) {
    detail::reject("{} is in memory on {}; device {} needs memory on {}", argument,
                   place.to_string(), device.name, device.place.to_string());
  }
}

}  // namespace randjit
