#pragma once

#include <map>
#include <mutex>

#include "randjit/distributions/detail/job.hpp"

namespace randjit::detail {

/// The tables that were last built, for fills that are likely to want them again. Safe across
/// threads.
class KeptTable {
 public:
  /// Builds them anew for another parameter, or for one on the host whose numbers have changed. One
  /// on a GPU is compared there, and fails a launch if it has changed. `frozen` compares nothing.
  Handle get(const Client& client, const TableStep& wanted, bool frozen);

 private:
  struct Built;
  std::shared_ptr<const Built> exchange(Slot slot, std::shared_ptr<const Built> built);

  std::mutex mutex_;
  /// By slot.
  std::map<u32, std::shared_ptr<const Built>> built_;
};

}  // namespace randjit::detail
