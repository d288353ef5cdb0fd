#include "randjit/backends/detail/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/dtype.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t digest_size = 32;
constexpr std::string_view suffix = ".randjit";

std::string digest(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) joined += fmt::format("{}:{}", part.size(), part);
  const XXH128_hash_t hash = XXH3_128bits(joined.data(), joined.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string_view setting(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

u64 size_limit() {
  const std::string_view text = setting("RANDJIT_CACHE_BYTES");
  if (text.empty()) return u64{64} << 20;
  u64 bytes = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bytes);
  if (error != std::errc{} || end != text.end()) {
    reject("RANDJIT_CACHE_BYTES is {}; it must be a number of bytes, or 0 for no disk cache",
           detail::quoted(text));
  }
  return bytes;
}

/// Empty if there is nowhere to keep a cache.
std::filesystem::path location() {
  using std::filesystem::path;
  if (const auto chosen = setting("RANDJIT_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const path base = setting("XDG_CACHE_HOME"); base.is_absolute()) return base / "randjit";
  // Accounts without a home name one that does not exist, and root would be able to make it.
  const path home = setting("HOME");
  return home.is_absolute() && access(home.c_str(), F_OK) == 0 ? home / ".cache/randjit" : path();
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  operator int() const { return number_; }

  /// Empty unless it is open and no other user can change it. Entries are code that will run.
  std::optional<struct stat> status_if_private() const {
    struct stat status{};
    if (fstat(number_, &status) != 0 || status.st_uid != geteuid()) return {};
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return {};
    return status;
  }

 private:
  int number_;
};

int open_folder(const std::filesystem::path& path) {
  std::filesystem::path prefix;
  for (const std::filesystem::path& part : path) mkdir((prefix /= part).c_str(), 0700);
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/// An entry is a digest of its name and payload, and then the payload.
std::optional<std::string> load(int folder, const std::string& name, u64 limit) {
  const Descriptor file(
      openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  const auto status = file.status_if_private();
  if (!status || std::cmp_less(status->st_size, digest_size) ||
      std::cmp_greater(status->st_size, limit)) {
    return {};
  }
  std::string entry(status->st_size, '\0');
  if (read(file, entry.data(), entry.size()) != status->st_size) return {};
  std::string payload = entry.substr(digest_size);
  if (!entry.starts_with(digest({name, payload}))) return {};
  futimens(file, nullptr);  // Marks it as used.
  return payload;
}

/// A write beyond this limit raises SIGXFSZ, which ends most hosts.
u64 largest_file() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

void store(int folder, const std::string& name, std::string_view payload, u64 nonce) {
  // With the same suffix, one that a killed process leaves behind is evicted in its turn.
  const std::string draft = fmt::format("draft-{:016x}{}", nonce, suffix);
  const Descriptor file(
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file < 0) return;
  const std::string entry = digest({name, payload}).append(payload);
  if (!std::cmp_equal(write(file, entry.data(), entry.size()), entry.size()) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
    unlinkat(folder, draft.c_str(), 0);
  }
}

/// Removes the least recently used entries until the rest fit. Other files are left alone.
void evict(int folder, u64 limit) {
  DIR* listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (listing == nullptr) return;
  std::vector<std::tuple<time_t, long, u64, std::string>> entries;
  u64 total = 0;
  while (const dirent* found = readdir(listing)) {
    struct stat status{};
    if (std::string_view(found->d_name).ends_with(suffix) &&
        fstatat(folder, found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size,
                           found->d_name);
      total += status.st_size;
    }
  }
  closedir(listing);
  if (total <= limit) return;
  std::ranges::sort(entries);
  for (const auto& [seconds, nanoseconds, size, name] : entries) {
    if (total <= limit) break;
    unlinkat(folder, name.c_str(), 0);
    total -= size;
  }
}

}  // namespace

std::optional<std::string> find_on_disk(std::initializer_list<std::string_view> identity) {
  const u64 limit = size_limit();
  if (limit == 0) return {};
  const Descriptor folder(open_folder(location()));
  if (!folder.status_if_private()) return {};
  return load(folder, digest(identity).append(suffix), limit);
}

std::string cached_on_disk(std::initializer_list<std::string_view> identity,
                           FunctionRef<std::string()> build) {
  const u64 limit = size_limit();
  if (limit == 0) return build();
  const Descriptor folder(open_folder(location()));
  if (!folder.status_if_private()) return build();

  const std::string name = digest(identity).append(suffix);
  if (auto payload = load(folder, name, limit)) return *std::move(payload);
  std::string payload = build();
  const u64 size = digest_size + payload.size();
  u64 nonce = 0;
  if (size > std::min(limit, largest_file()) ||
      getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) < 0) {
    return payload;
  }
  store(folder, name, payload, nonce);
  // Listing a full folder takes as long as a compile. It is done about once in each 256th of the
  // limit that is written, by lot since processes share no count, and leaves room for 16 of those.
  if (nonce % ((limit / 256) + 1) < size) evict(folder, limit - (limit / 16));
  return payload;
}

}  // namespace randjit::detail
