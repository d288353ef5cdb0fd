#pragma once

#include "randjit/backends/detail/caching_device.hpp"

namespace randjit::detail {

Handle allocate_on_host(std::size_t bytes);

/// A device whose memory is the host's and whose launches finish before they return.
class HostDevice : public CachingDevice {
 public:
  HostDevice(std::string name, std::string description);

  const DeviceProperties& properties() const final { return properties_; }
  Handle allocate(std::size_t bytes) final { return allocate_on_host(bytes); }
  void write(void* to, std::span<const std::byte> from, const Queue& queue) final;
  void read(const void* from, std::span<std::byte> to, const Queue& queue) final;
  void sync(const Queue& /*queue*/) final {}

 private:
  DeviceProperties properties_;
};

}  // namespace randjit::detail
