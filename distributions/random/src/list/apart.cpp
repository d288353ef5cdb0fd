// Finds the tensors of a list that share memory, without comparing every pair.

#include "apart.hpp"

#include <algorithm>
#include <numeric>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/strides.hpp"

namespace randjit::detail {
namespace {

struct Use {
  u64 begin;
  u64 end;
  const TensorRef* tensor;
  std::size_t item;
  bool writes;
};

std::vector<Use> sorted_uses(std::span<const ListItem> items) {
  std::vector<Use> uses;
  uses.reserve(items.size());
  for (std::size_t n = 0; n < items.size(); ++n) {
    const auto add = [&](const TensorRef& tensor, bool writes) {
      const Handle bytes = tensor.extent();
      const auto begin = std::bit_cast<u64>(bytes.data());
      if (tensor.size() != 0) uses.push_back({begin, begin + bytes.size(), &tensor, n, writes});
    };
    for (const TensorRef& out : items[n].outs) add(out, true);
    for (const ParamValue& param : items[n].distribution->params()) {
      if (const auto* tensor = std::get_if<TensorRef>(&param)) add(*tensor, false);
    }
  }
  std::ranges::sort(uses, {}, &Use::begin);
  return uses;
}

/// The columns of a matrix all span the same addresses, but each has its own part of a row. This
/// gives those parts, or the uses as they were if they have no such period.
std::vector<Use> folded(std::span<const Use> uses) {
  u64 period = 0;
  for (const Use& use : uses) {
    u64 longest = 0;
    for (std::size_t axis = 0; axis < use.tensor->rank(); ++axis)
      longest = std::max<u64>(longest, byte_step(*use.tensor, axis));
    period = std::gcd(period, longest);
  }
  if (period == 0) return {uses.begin(), uses.end()};
  std::vector<Use> parts;
  for (Use part : uses) {
    const auto [start, length] = part_of_period(*part.tensor, period);
    if (length >= period) return {uses.begin(), uses.end()};
    part.begin = start;
    part.end = start + length;
    parts.push_back(part);
    if (part.end > period)
      parts.push_back({0, part.end - period, part.tensor, part.item, part.writes});
  }
  std::ranges::sort(parts, {}, &Use::begin);
  return parts;
}

void compare_neighbours(std::span<const Use> uses) {
  // Those that reach as far as the present one: readers, then writers.
  std::array<std::vector<const Use*>, 2> open;
  for (const Use& use : uses) {
    for (std::size_t side = use.writes ? 0 : 1; side < open.size(); ++side) {
      std::erase_if(open[side], [&](const Use* other) { return other->end <= use.begin; });
      for (const Use* other : open[side]) {
        const bool is_in_place = other->item == use.item && other->writes != use.writes &&
                                 other->tensor->data() == use.tensor->data() &&
                                 other->tensor->spec() == use.tensor->spec();
        if (is_in_place || !other->tensor->may_share_memory(*use.tensor)) continue;
        reject(
            "tensors {} and {} of the list share memory that is written; an output must lie apart "
            "from all but its own input",
            std::min(other->item, use.item), std::max(other->item, use.item));
      }
    }
    open[use.writes ? 1 : 0].push_back(&use);
  }
}

}  // namespace

void require_apart(std::span<const ListItem> items) {
  const std::vector<Use> uses = sorted_uses(items);
  for (auto first = uses.begin(), next = first; first != uses.end(); first = next) {
    for (u64 end = first->end; next != uses.end() && next->begin < end; ++next)
      end = std::max(end, next->end);
    if (next - first > 1) compare_neighbours(folded({first, next}));
  }
}

}  // namespace randjit::detail
