#include "nvrtc_library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<fs::path>;

constexpr int open_flags = RTLD_NOW | RTLD_LOCAL;

/// The folders that environment variables name.
Folders prefixes(std::initializer_list<const char*> variables) {
  Folders folders;
  for (const char* variable : variables) {
    const char* value = secure_getenv(variable);
    if (value != nullptr && *value == '/') folders.emplace_back(value);
  }
  return folders;
}

/// Where pip may have put NVIDIA's wheels: beside this library's own, or in the active environment.
Folders site_packages() {
  Folders sites;
  const fs::path self = library_holding(reinterpret_cast<const void*>(&library_holding));
  for (fs::path folder = self; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename().string().ends_with("-packages")) sites.push_back(folder);
  }
  for (const fs::path& prefix : prefixes({"VIRTUAL_ENV", "CONDA_PREFIX"})) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(prefix / "lib", unreadable)) {
      if (entry.path().filename().string().starts_with("python3")) {
        sites.push_back(entry.path() / "site-packages");
      }
    }
  }
  return sites;
}

/// In order of preference. The last, empty one stands for the system's library path.
Folders usual_folders() {
  Folders folders;
  for (const fs::path& site : site_packages()) {
    folders.insert(folders.end(), {site / "nvidia/cu13/lib", site / "nvidia/cuda_nvrtc/lib"});
  }
  for (const fs::path& prefix : prefixes({"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"})) {
    folders.insert(folders.end(), {prefix / "lib", prefix / "lib64"});
  }
  folders.insert(folders.end(), {"/usr/local/cuda/lib64", ""});
  return folders;
}

/// Prefers a version that is not above `most_major` anywhere to one that is, which the caller can
/// then name in its error.
void* open_in(const Folders& folders, int most_major, bool prefer_loaded) {
  const auto open = [&](const fs::path& folder, int lowest, int highest, int flags) {
    void* library = nullptr;
    for (int major = highest; major >= lowest && library == nullptr; --major) {
      library = dlopen((folder / fmt::format("libnvrtc.so.{}", major)).c_str(), flags);
    }
    return library;
  };
  for (const auto& [lowest, highest] : {std::pair(Nvrtc::oldest_major, most_major),
                                        std::pair(most_major + 1, Nvrtc::newest_major)}) {
    if (prefer_loaded) {
      if (void* library = open({}, lowest, highest, open_flags | RTLD_NOLOAD)) return library;
    }
    for (const fs::path& folder : folders) {
      if (void* library = open(folder, lowest, highest, open_flags)) return library;
    }
  }
  return nullptr;
}

void* open_setting(const std::string& setting, int most_major) {
  std::error_code missing;
  void* library = fs::is_directory(setting, missing) ? open_in({setting}, most_major, false)
                                                     : dlopen(setting.c_str(), open_flags);
  if (library == nullptr) {
    fail(ErrorKind::unavailable,
         "RANDJIT_NVRTC must name libnvrtc.so.12, libnvrtc.so.13 or the folder of one ({})",
         dlerror());
  }
  return library;
}

}  // namespace

fs::path library_holding(const void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 ? found.dli_fname : "";
}

void* open_nvrtc_library(const std::string& setting, int most_major) {
  if (!setting.empty()) return open_setting(setting, most_major);
  if (void* library = open_in(usual_folders(), most_major, true)) return library;
  fail(ErrorKind::unavailable,
       "NVRTC 12 or 13 was not found in pip's wheels, conda, the CUDA toolkit or the library path; "
       "run `pip install nvidia-cuda-nvrtc{}`, or set RANDJIT_NVRTC to its file",
       most_major == 12 ? "-cu12" : "");
}

}  // namespace randjit::detail
