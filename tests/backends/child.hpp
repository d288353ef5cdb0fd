#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "randjit/core/function_ref.hpp"

namespace randjit::test {

/// Forks a process that runs `check` and exits. One that hangs is killed after a minute.
inline pid_t start_child(FunctionRef<bool()> check) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  try {
    _exit(check() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

inline bool child_passed(pid_t child) {
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace randjit::test
