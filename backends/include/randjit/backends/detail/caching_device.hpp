#pragma once

#include <mutex>

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/recent.hpp"

namespace randjit::detail {

/// A device with a bounded cache of kernels in memory. Each id is traced once and each distinct
/// program compiled once, outside the cache's lock. The least recently used go first.
class CachingDevice : public Device {
 public:
  explicit CachingDevice(std::size_t capacity = 2048) : entries_(capacity) {}

  std::shared_ptr<const Executable> kernel(const KernelId& id, FunctionRef<Program()> trace) final;
  std::shared_ptr<const Executable> kernel_at_once(const KernelId& id,
                                                   FunctionRef<Program()> trace) final {
    return find(id, trace, true);
  }

 protected:
  /// A device that keeps code on disk by a program's digest need not trace to find it.
  struct Source {
    std::string_view digest;
    /// Traces and verifies when it is first called.
    FunctionRef<const Program&()> program;
    /// The kernel need not be compiled yet.
    bool at_once;
  };

  /// Called under a `DefaultFloatEnv` and a `ForkBarrier`, from any thread.
  virtual std::shared_ptr<const Executable> compile(const Source& source) = 0;

  /// What `work_out` returns for the bytes of an id that lasts.
  virtual std::string recall_digest(std::string_view /*key*/, FunctionRef<std::string()> work_out) {
    return work_out();
  }

 private:
  struct Entry {
    std::mutex building;
    std::shared_ptr<const Executable> executable;
  };

  std::shared_ptr<const Executable> find(const KernelId& id, FunctionRef<Program()> trace,
                                         bool at_once);
  std::shared_ptr<Entry> entry_for(std::string_view key);
  std::shared_ptr<const Executable> once(std::string_view key,
                                         FunctionRef<std::shared_ptr<const Executable>()> build);

  std::mutex mutex_;
  Recent<std::shared_ptr<Entry>> entries_;
};

}  // namespace randjit::detail
