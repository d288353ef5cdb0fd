#pragma once

#include <functional>

#include "randjit/distributions/fill.hpp"

namespace randjit {

inline constexpr std::size_t max_list_items = 1'000'000;

/// One fill of a list. It borrows both.
struct ListItem {
  const Distribution* distribution;
  /// One for each result.
  std::span<const TensorRef> outs;
};

struct ListOptions {
  Engine engine = Engine::philox4x32_10;
  /// Gives so many bytes on the device, aligned to 8, for the queue's use until the fills have run.
  /// By default they come from the device's own pool.
  std::function<void*(std::size_t)> scratch{};
};

/// Queues what a `fill` of each item i with `key.fold_in(i)` would. Dense tensors that differ only
/// in their sizes, addresses and real parameters share a launch. A key in memory must be a single
/// one.
///
/// No item may write what another reads or writes. An invalid element leaves other items written.
void fill_list(const Client& client, const KeySource& key, std::span<const ListItem> items,
               const ListOptions& options = {});

}  // namespace randjit
