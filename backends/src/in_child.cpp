#include "in_child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// Starting the driver for many GPUs takes seconds.
constexpr std::chrono::seconds patience(60);
/// Ends an answer. Another thread's child may keep the pipe open, so its end cannot.
constexpr char end_mark = '\4';

[[noreturn]] void answer(int pipe, FunctionRef<std::string()> work) {
  try {
    const std::string text = work() + end_mark;
    for (std::string_view rest = text; !rest.empty();) {
      const ssize_t sent = write(pipe, rest.data(), rest.size());
      if (sent < 0 && errno != EINTR) break;
      if (sent > 0) rest.remove_prefix(sent);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // The child must never return into its parent's code.
  }
  _exit(0);
}

std::string listen(int pipe) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::string text;
  while (!text.ends_with(end_mark) && Clock::now() < deadline) {
    pollfd wanted{pipe, POLLIN, 0};
    if (poll(&wanted, 1, 1000) <= 0) continue;
    std::array<char, 4096> bytes;
    const ssize_t got = read(pipe, bytes.data(), bytes.size());
    if (got == 0) break;
    if (got > 0) text.append(bytes.data(), got);
  }
  return text;
}

[[noreturn]] void fail_to_start(int error) {
  fail(ErrorKind::unavailable, "a child process could not be started: {}",
       std::generic_category().message(error));
}

}  // namespace

std::string in_child(FunctionRef<std::string()> work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(errno);
  const pid_t child = fork();
  const int error = errno;
  if (child == 0) answer(ends[1], work);
  close(ends[1]);
  std::string text = child > 0 ? listen(ends[0]) : "";
  close(ends[0]);
  if (child < 0) fail_to_start(error);

  const bool answered = text.ends_with(end_mark);
  if (!answered && waitpid(child, nullptr, WNOHANG) == 0) kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!answered) {
    fail(ErrorKind::unavailable, "a child process died, or gave no answer in {} s",
         patience.count());
  }
  text.pop_back();
  return text;
}

}  // namespace randjit::detail
