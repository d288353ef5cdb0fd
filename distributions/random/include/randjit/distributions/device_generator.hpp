#pragma once

#include "randjit/distributions/fill.hpp"

namespace randjit {

/// A Generator whose state lives on a device and advances in queue order. A captured CUDA graph
/// freezes a key passed by value; with this one each replay draws what another eager call would.
/// Use it on one stream at a time.
class DeviceGenerator {
 public:
  /// Continues from `start`. It waits for the device, so make it before a capture begins.
  DeviceGenerator(const Client& client, const Generator& start);
  DeviceGenerator(DeviceGenerator&&) = default;
  DeviceGenerator& operator=(DeviceGenerator&&) = default;

  /// The key of the next call, for `fill` or a kernel: (k, s) as two u64.
  TensorRef key() const;
  /// Queues a step past `calls` calls.
  void advance(const Client& client, u64 calls = 1);
  /// Queues a copy of the next call's key to `out`, two u64 on the device, and the step past it.
  void next_key(const Client& client, const TensorRef& out);

  /// Waits for the client's queued work, and gives the Generator that would continue from there.
  Generator read(const Client& client) const;
  /// Replaces the state in place, so that captured graphs follow it.
  void write(const Client& client, const Generator& state);

 private:
  Key origin_;
  Handle next_key_;
};

/// Queues a fill with the generator's next key, then the step past it.
void fill(const Client& client, DeviceGenerator& generator, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options = {});

}  // namespace randjit
