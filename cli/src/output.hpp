#pragma once

#include <span>
#include <string>

#include "randjit/core/dtype.hpp"

namespace randjit::cli {

/// Writes to standard output, and reports a failure to.
void print(std::string_view text);

/// A file that appears whole or not at all, even if a signal ends the program. Standard output
/// (`-`), pipes and devices are written as the bytes come. Only one may exist at a time.
class OutputFile {
 public:
  /// Fails at once if `size` bytes will not fit.
  OutputFile(std::string path, u64 size);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Whether `path` is standard output, a pipe or a device.
  static bool is_stream(const std::string& path);

  void write(std::span<const std::byte> bytes);
  /// Puts the file in its place.
  void commit();

 private:
  void open_draft(u64 size);
  void check(bool succeeded) const;

  std::string path_;
  /// `path_` with its links followed, and the file beside it that is being written.
  std::string target_;
  std::string draft_;
  /// Whether the draft gets its name only when it is whole.
  bool unnamed_ = false;
  int descriptor_ = -1;
};

}  // namespace randjit::cli
