#pragma once

#include "randjit/distributions/fill_list.hpp"

namespace randjit::detail {

/// Rejects a list in which an item writes what another reads or writes.
void require_apart(std::span<const ListItem> items);

}  // namespace randjit::detail
