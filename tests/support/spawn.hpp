#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

namespace randjit::test {

/// Starts a program from PATH. Returns 0 if there is none of that name.
inline pid_t start_program(std::vector<std::string> command,
                           const posix_spawn_file_actions_t* files = nullptr) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t n = 0; n < command.size(); ++n) words[n] = command[n].data();
  pid_t child = 0;
  return posix_spawnp(&child, words[0], files, nullptr, words.data(), environ) == 0 ? child : 0;
}

inline bool program_succeeds(std::vector<std::string> command) {
  const pid_t child = start_program(std::move(command));
  int status = -1;
  return child != 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace randjit::test
