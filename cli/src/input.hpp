#pragma once

#include <string>

namespace randjit::cli {

/// The first `most` bytes of a file or a pipe, or of standard input for `-`. Errors call it `what`.
std::string read_file(const std::string& path, std::string_view what,
                      std::size_t most = std::string::npos);

}  // namespace randjit::cli
