#include "openmp_places.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "randjit/core/detail/fork.hpp"

namespace randjit::detail {
namespace {

bool binding_is_asked_for() {
  constexpr std::array names{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::ranges::any_of(names, [](const char* name) { return secure_getenv(name); });
}

/// Wheels bring private copies under names such as libgomp-a34b3233.so.1, which a global lookup
/// would miss.
std::vector<std::string> loaded_runtimes() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    const std::string_view path = library->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

/// Empty unless that runtime spreads its threads over places of which `own` is the first.
std::optional<Affinity> all_places(const std::string& path, const Affinity& own) {
  const auto close = [](void* library) { dlclose(library); };
  const std::unique_ptr<void, decltype(close)> runtime(
      dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
  if (!runtime) return {};
  const auto find = [&](const char* name) { return dlsym(runtime.get(), name); };
  const auto policy = reinterpret_cast<int (*)()>(find("omp_get_proc_bind"));
  const auto count = reinterpret_cast<int (*)()>(find("omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(find("omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(find("omp_get_place_proc_ids"));
  if (!policy || !count || !size || !list) return {};
  constexpr int unbound = 0;
  constexpr int all_on_first_place = 2;
  if (policy() == unbound || policy() == all_on_first_place || count() < 2) return {};
  Affinity all;
  for (int place = 0; place < count(); ++place) {
    std::vector<int> cores(size(place));
    list(place, cores.data());
    for (const int core : cores) all.add(core);
    if (place == 0 && all != own) return {};
  }
  return all;
}

Affinity ask_runtimes(const Affinity& own) {
  // LLVM's runtime starts when it is asked, and binds the caller. An unbound one is spared that.
  if (static_cast<i64>(own.cores()) >= sysconf(_SC_NPROCESSORS_ONLN)) return own;
  const ForkBarrier barrier;
  for (const std::string& path : loaded_runtimes()) {
    if (const std::optional<Affinity> all = all_places(path, own)) return *all;
  }
  return own;
}

}  // namespace

Affinity without_openmp_binding(const Affinity& own) {
  static const bool may_be_bound = binding_is_asked_for();
  if (!may_be_bound) return own;
  thread_local Affinity asked_about;
  thread_local Affinity answer;
  if (asked_about != own) {
    answer = ask_runtimes(own);
    asked_about = own;
  }
  return answer;
}

}  // namespace randjit::detail
