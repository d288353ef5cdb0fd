#include "randjit/backends/detail/caching_device.hpp"

#include <fmt/format.h>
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
  // Unloading their code must wait until the lock is released.
  Recent<std::shared_ptr<Entry>>::Entries dropped;
  const std::lock_guard lock(mutex_);
  if (const auto* known = entries_.find(key)) return *known;
  auto entry = std::make_shared<Entry>();
  dropped = entries_.assign(key, entry);
  return entry;
}

std::shared_ptr<const Executable> CachingDevice::once(
    std::string_view key, FunctionRef<std::shared_ptr<const Executable>()> build) {
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::lock_guard lock(entry->building);
  if (!entry->executable) entry->executable = build();
  return entry->executable;
}

std::shared_ptr<const Executable> CachingDevice::kernel(const KernelId& id,
                                                        FunctionRef<Program()> trace) {
  auto found = find(id, trace, false);
  if (found) found->finish_compiling();
  return found;
}

std::shared_ptr<const Executable> CachingDevice::find(const KernelId& id,
                                                      FunctionRef<Program()> trace, bool at_once) {
  const ForkBarrier barrier;
  return once(id.bytes(), [&] {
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
    const std::string digest =
        id.lasts() ? recall_digest(id.bytes(), hash_listing) : hash_listing();
    return once(digest, [&] {
      auto executable = compile({digest, program, at_once});
      ++compiled;
      return executable;
    });
  });
}

}  // namespace detail
}  // namespace randjit
