#include "input.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "randjit/core/detail/fail.hpp"

namespace randjit::cli {

std::string read_file(const std::string& path, std::string_view what, std::size_t most) {
  std::string bytes;
  // Growing step by step would need up to twice the memory.
  std::error_code no_size;
  const std::size_t size = std::filesystem::file_size(path, no_size);
  if (!no_size) bytes.reserve(std::min(size, most));

  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE* file = path == "-" ? stdin : opened.get();
  std::array<char, 1 << 16> piece;
  while (file != nullptr && std::ferror(file) == 0) {
    if (std::feof(file) != 0 || bytes.size() == most) return bytes;
    const std::size_t wanted = std::min(piece.size(), most - bytes.size());
    bytes.append(piece.data(), std::fread(piece.data(), 1, wanted, file));
  }
  const char* reason = std::strerror(errno);
  detail::fail(ErrorKind::io, "cannot read {}: {}", what, reason);
}

}  // namespace randjit::cli
