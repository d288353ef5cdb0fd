#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "randjit/core/function_ref.hpp"

namespace randjit::test {

/// Forks a process that runs `check` and exits. One that hangs is killed after two minutes.
inline pid_t start_child(FunctionRef<bool()> check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  // Not an alarm, which a thread that hangs with signals blocked would never get.
  sigevent expiry{};
  expiry.sigev_notify = SIGEV_SIGNAL;
  expiry.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec deadline{.it_interval = {}, .it_value = {120, 0}};
  timer_create(CLOCK_MONOTONIC, &expiry, &timer);
  timer_settime(timer, 0, &deadline, nullptr);
  try {
    _exit(check() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "the child threw: %s\n", error.what());
    _exit(2);
  }
}

inline testing::AssertionResult child_passed(pid_t child) {
  int status = -1;
  if (child <= 0 || waitpid(child, &status, 0) != child) {
    return testing::AssertionFailure() << "there is no child";
  }
  if (status == 0) return testing::AssertionSuccess();
  if (WIFSIGNALED(status)) return testing::AssertionFailure() << strsignal(WTERMSIG(status));
  return testing::AssertionFailure() << "the child exited with " << WEXITSTATUS(status);
}

/// Runs `expectations` in a forked process, where they may change or wreck anything.
inline testing::AssertionResult holds_in_child(FunctionRef<void()> expectations) {
  return child_passed(start_child([&] {
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    const int before = result.total_part_count();
    expectations();
    return result.total_part_count() == before;
  }));
}

}  // namespace randjit::test
