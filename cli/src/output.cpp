#include "output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> unfinished_file = nullptr;

void remove_unfinished_file_on_signals() {
  const auto handler = [](int number) {
    if (const char* path = unfinished_file) unlink(path);
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  constexpr std::array not_fatal{SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
  for (int number = 1; number < NSIG; ++number) {
    // One that is ignored, as under nohup, or that a profiler handles, stays so.
    struct sigaction current{};
    if (std::ranges::count(not_fatal, number) == 0 && sigaction(number, nullptr, &current) == 0 &&
        current.sa_handler == SIG_DFL) {
      std::signal(number, handler);
    }
  }
}

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// A file that has no name yet, so that not even SIGKILL leaves it behind. Gives -1 if the file
/// system has no such files, or if there is no /proc to name it through.
int open_unnamed(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (descriptor < 0 || access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

/// Sets errno when it fails.
bool write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
  return true;
}

[[noreturn]] void fail_to_write(const std::string& path, std::string_view reason) {
  detail::fail(ErrorKind::io, "cannot write {}: {}",
               path == "-" ? "to standard output" : detail::quoted(path), reason);
}

/// Also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int n = 0; n < most_links && fs::is_symlink(path, ignored); ++n) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

mode_t mode_for(const std::string& path) {
  struct stat existing{};
  if (stat(path.c_str(), &existing) == 0) return existing.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, std::as_bytes(std::span(text))))
    fail_to_write("-", std::strerror(errno));
}

bool OutputFile::is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

OutputFile::OutputFile(std::string path, u64 size) : path_(std::move(path)) {
  if (!is_stream(path_)) {
    open_draft(size);
    return;
  }
  descriptor_ = path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_NOCTTY);
  check(descriptor_ >= 0);
  if (isatty(descriptor_) != 0)
    fail_to_write(path_, "it is a terminal; redirect it or name a file");
}

void OutputFile::open_draft(u64 size) {
  const fs::path target = follow_links(path_);
  const fs::path folder = target.parent_path() / ".";
  target_ = target;
  // Renaming would otherwise replace a file that its owner has protected.
  check(access(target.c_str(), W_OK) == 0 || errno == ENOENT);
  if (fs::is_directory(target)) fail_to_write(path_, "it is a folder");
  struct statvfs disk{};
  check(statvfs(folder.c_str(), &disk) == 0);
  if (disk.f_blocks != 0 && size > disk.f_bfree * disk.f_frsize) {
    fail_to_write(path_, fmt::format("it needs {} bytes and the disk has {} free", size,
                                     disk.f_bfree * disk.f_frsize));
  }
  remove_unfinished_file_on_signals();
  std::random_device entropy;
  draft_ = folder / fmt::format(".randjit-{:08x}{:08x}", entropy(), entropy());
  unfinished_file = draft_.c_str();
  descriptor_ = open_unnamed(folder);
  unnamed_ = descriptor_ >= 0;
  if (!unnamed_) descriptor_ = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600);
  if (descriptor_ < 0) unfinished_file = nullptr;
  check(descriptor_ >= 0);
  fchmod(descriptor_, mode_for(target_));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (const char* path = unfinished_file) unlink(path);
  unfinished_file = nullptr;
}

void OutputFile::write(std::span<const std::byte> bytes) { check(write_all(descriptor_, bytes)); }

void OutputFile::commit() {
  // A power cut could otherwise take the old file and leave none of the new one's data.
  if (!draft_.empty() && access(target_.c_str(), F_OK) == 0) {
    check(fdatasync(descriptor_) == 0 || errno == EINVAL);
  }
  // A link cannot replace a file, so the draft's name comes first.
  if (unnamed_) {
    check(linkat(AT_FDCWD, path_of(descriptor_).c_str(), AT_FDCWD, draft_.c_str(),
                 AT_SYMLINK_FOLLOW) == 0);
  }
  check(close(std::exchange(descriptor_, -1)) == 0);
  if (!draft_.empty()) check(std::rename(draft_.c_str(), target_.c_str()) == 0);
  unfinished_file = nullptr;
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail_to_write(path_, std::strerror(errno));
}

}  // namespace randjit::cli
