#pragma once

#include "randjit/core/client.hpp"
#include "randjit/core/detail/kernel_id.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::detail {

struct Launch {
  /// One word for each of the program's parameters: a scalar's bits, or a buffer's address.
  std::span<const u64> arguments;
  /// Not empty, and within the device's limits.
  CubeCount count;
  Queue queue;
  /// A device that looks for races need not. Looking takes memory for each element.
  bool race_free = false;
};

/// A compiled kernel. It stays usable after the cache drops it.
class Executable {
 public:
  virtual ~Executable() = default;
  /// If a unit meets `fail`, a host device throws `InvalidElement`. A GPU does not wait to see, and
  /// throws from its next launch, copy or `sync`.
  virtual void launch(const Launch& launch) const = 0;
  /// Whether the program holds a `fail`.
  virtual bool can_fail() const = 0;

  /// After this, no launch waits for a compiler or does without one.
  virtual void finish_compiling() const {}
};

/// A number that this process has never returned before, to name a traced function in a `KernelId`.
u64 unique_id();

/// What a backend implements.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceProperties& properties() const = 0;

  /// The kernel that `id` names. `trace` is called only when it is not in the cache.
  virtual std::shared_ptr<const Executable> kernel(const KernelId& id,
                                                   FunctionRef<Program()> trace) = 0;

  /// Likewise, but it need not be compiled yet. A launch of it may then be made twice, so the
  /// kernel must not read what it writes.
  virtual std::shared_ptr<const Executable> kernel_at_once(const KernelId& id,
                                                           FunctionRef<Program()> trace) {
    return kernel(id, trace);
  }

  /// Distinguishes this device from all others in the process.
  u64 serial() const { return serial_; }

  virtual Handle allocate(std::size_t bytes) = 0;
  /// Memory for this queue's work alone, taken and given back in queue order with no wait. Drop it
  /// before the call that queues that work returns.
  virtual Handle scratch(std::size_t bytes, const Queue& /*queue*/) { return allocate(bytes); }
  virtual void write(void* to, std::span<const std::byte> from, const Queue& queue) = 0;
  virtual void read(const void* from, std::span<std::byte> to, const Queue& queue) = 0;
  virtual void sync(const Queue& queue) = 0;

  /// Whether launches are being recorded for replay, with their arguments as they are now.
  virtual bool is_capturing(const Queue& /*queue*/) { return false; }
  /// A u32 by which one queued launch can leave word for the next. Null if a launch ends before it
  /// returns.
  virtual void* mailbox() { return nullptr; }

 private:
  u64 serial_ = unique_id();
};

/// Rejects a program with more shared memory than the device has.
void require_within_limits(const DeviceProperties& device, const Program& program);

/// Rejects a launch geometry beyond the device's limits.
void require_within_limits(const DeviceProperties& device, CubeCount count, CubeDim dim);

}  // namespace randjit::detail
