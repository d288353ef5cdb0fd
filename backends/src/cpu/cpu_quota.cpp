#include "cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace randjit::detail {
namespace {

constexpr u64 unlimited = ~u64{0};

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// No quota is written as `max` in version 2, and as -1 in version 1.
u64 quota_of(const std::string& folder, bool version2) {
  std::istringstream numbers(version2 ? first_line(folder + "/cpu.max")
                                      : first_line(folder + "/cpu.cfs_quota_us") + " " +
                                            first_line(folder + "/cpu.cfs_period_us"));
  numbers.imbue(std::locale::classic());
  i64 quota = 0;
  i64 period = 0;
  numbers >> quota >> period;
  return quota > 0 && period > 0 ? ((quota - 1) / period) + 1 : unlimited;
}

/// The least quota from `group` up to the top of what each mount of its hierarchy shows.
u64 quota_above(const std::string& group, bool version2) {
  u64 least = unlimited;
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, root, top, type, options;
    fields >> skipped >> skipped >> skipped >> root >> top;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (version2 ? type != "cgroup2" : type != "cgroup" || !lists_cpu(options)) continue;
    // A container's mount may start at its own group, and another group's says nothing of ours.
    if (root == "/") root.clear();
    if (!(group + "/").starts_with(root + "/")) continue;
    for (std::string below = group.substr(root.size());; below.erase(below.rfind('/'))) {
      least = std::min(least, quota_of(top + below, version2));
      if (below.empty()) break;
    }
  }
  return least;
}

}  // namespace

u64 cores_in_quota() {
  u64 least = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (id == "0" || lists_cpu(controllers)) least = std::min(least, quota_above(group, id == "0"));
  }
  return least;
}

}  // namespace randjit::detail
