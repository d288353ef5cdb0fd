#include "randjit/backends/detail/caching_device.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <atomic>
#include <cstring>
#include <optional>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"

namespace randjit {
namespace {
std::atomic<u64> compiled = 0;
}  // namespace

u64 compile_count() { return compiled; }

namespace detail {

std::shared_ptr<CachingDevice::Entry> CachingDevice::entry_for(std::string_view key) {
  std::shared_ptr<Entry> evicted;  // Unloading its code must wait until the lock is released.
  const std::lock_guard lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front();
  }
  if (entries_.size() >= capacity_) {
    evicted = entries_.back();
    index_.erase(evicted->key);
    entries_.pop_back();
  }
  auto entry = std::make_shared<Entry>();
  entry->key = key;
  entries_.push_front(entry);
  index_.emplace(entry->key, entries_.begin());
  return entry;
}

std::shared_ptr<const Executable> CachingDevice::once(
    std::string_view key, FunctionRef<std::shared_ptr<const Executable>()> build) {
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::lock_guard lock(entry->building);
  if (!entry->executable) entry->executable = build();
  return entry->executable;
}

std::shared_ptr<const Executable> CachingDevice::kernel(std::string_view key,
                                                        FunctionRef<Program()> trace) {
  const ForkBarrier barrier;
  return once(key, [&] {
    const DefaultFloatEnv float_env;
    std::optional<Program> traced;
    const auto program = [&]() -> const Program& {
      if (!traced) verify(traced.emplace(trace()));
      return *traced;
    };
    const auto hash_listing = [&] {
      const std::string listing = to_string(program());
      const XXH128_hash_t hash = XXH3_128bits(listing.data(), listing.size());
      return fmt::format("program {:016x}{:016x}", hash.high64, hash.low64);
    };
    const bool lasts =
        key.size() >= sizeof(u64) && std::memcmp(key.data(), &lasting_key_mark, sizeof(u64)) == 0;
    const std::string digest = lasts ? recall_digest(key, hash_listing) : hash_listing();
    return once(digest, [&] {
      auto executable = compile({digest, program});
      ++compiled;
      return executable;
    });
  });
}

}  // namespace detail
}  // namespace randjit
