#include "thread_limit.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "cpu_quota.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::detail {
namespace {

std::string_view setting(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::optional<u32> as_count(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  u32 count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end()) return {};
  return count;
}

/// 0 if the environment names no number.
u32 threads_asked_for() {
  if (const std::string_view ours = setting("RANDJIT_NUM_THREADS"); !ours.empty()) {
    if (const std::optional<u32> count = as_count(ours)) return *count;
    reject("RANDJIT_NUM_THREADS is {}; it must be a number of threads, or 0 for all cores",
           detail::quoted(ours));
  }
  // It lists a number for each level of nesting. OpenMP too carries on if that is malformed.
  const std::string_view levels = setting("OMP_NUM_THREADS");
  return as_count(levels.substr(0, levels.find(','))).value_or(0);
}

}  // namespace

u64 default_thread_limit() {
  static constinit std::atomic<u64> limit = 0;
  // A forked worker often sets its own variables before its first call.
  static constinit std::atomic<u64> read_in = 0;
  if (const u64 process = fork_generation() + 1; read_in != process) {
    const u32 asked = threads_asked_for();
    limit = asked != 0 ? asked : cores_in_quota();
    read_in = process;
  }
  return limit;
}

}  // namespace randjit::detail
