#pragma once

#include <filesystem>
#include <string>

namespace randjit::detail {

/// Opens the NVRTC at `setting`, a file or a folder, or searches for one if that is empty.
void* open_nvrtc_library(const std::string& setting, int most_major);

/// The file that holds the loaded function at `address`.
std::filesystem::path library_holding(const void* address);

}  // namespace randjit::detail
