#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "randjit/core/dtype.hpp"

// What Linux says of this process.

namespace randjit::test {

/// Bytes of executable memory that no file backs.
inline u64 generated_code_size() {
  std::ifstream maps("/proc/self/maps");
  u64 total = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp 00000000 00:00 0") == std::string::npos) continue;
    total +=
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return total;
}

inline std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

inline std::ptrdiff_t descriptor_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// The bytes on the line that starts with `field`, in a file such as /proc/meminfo.
inline u64 bytes_reported(const std::string& field, const char* path = "/proc/self/status") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(field)) return std::stoull(line.substr(field.size())) * 1024;
  }
  throw std::runtime_error(field + " is not in " + path);
}

}  // namespace randjit::test
