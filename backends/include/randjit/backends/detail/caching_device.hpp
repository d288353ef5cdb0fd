#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "randjit/core/detail/device.hpp"

namespace randjit::detail {

/// A device with a bounded cache of kernels in memory. Each key is traced once and each distinct
/// program compiled once, outside the cache's lock. The least recently used go first.
class CachingDevice : public Device {
 public:
  explicit CachingDevice(std::size_t capacity = 2048) : capacity_(capacity) {}

  std::shared_ptr<const Executable> kernel(std::string_view key,
                                           FunctionRef<Program()> trace) final;

 protected:
  /// A device that keeps code on disk by a program's digest need not trace to find it.
  struct Source {
    std::string_view digest;
    /// Traces and verifies when it is first called.
    FunctionRef<const Program&()> program;
  };

  /// Called under a `DefaultFloatEnv` and a `ForkBarrier`, from any thread.
  virtual std::shared_ptr<const Executable> compile(const Source& source) = 0;

  /// What `work_out` returns for a lasting key.
  virtual std::string recall_digest(std::string_view /*key*/, FunctionRef<std::string()> work_out) {
    return work_out();
  }

 private:
  struct Entry {
    std::string key;
    std::mutex building;
    std::shared_ptr<const Executable> executable;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(std::string_view key);
  std::shared_ptr<const Executable> once(std::string_view key,
                                         FunctionRef<std::shared_ptr<const Executable>()> build);

  std::size_t capacity_;
  std::mutex mutex_;
  /// Most recently used first.
  Entries entries_;
  std::unordered_map<std::string_view, Entries::iterator> index_;
};

}  // namespace randjit::detail
