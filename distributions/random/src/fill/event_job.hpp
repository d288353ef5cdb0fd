#pragma once

#include "event_recipe.hpp"
#include "event_table.hpp"
#include "randjit/distributions/detail/driver.hpp"
#include "randjit/distributions/detail/shifting.hpp"
#include "randjit/distributions/fill.hpp"

namespace randjit::detail {

/// The part of a `NativeJob` that a family with an `EventSpec` does differently.
class EventJob {
 public:
  /// Rejects shapes that do not agree on the length of a draw.
  EventJob(const Family& family, std::span<const ParamValue> params, const TensorRef& out,
           const FillOptions& options);

  const Recipe& recipe() const { return recipe_; }
  /// What the driver runs over: the output, or the first component of each draw in it.
  const TensorRef& items() const { return items_; }
  /// The window that the driver needs, if any.
  const Window* window() const;
  const Window* counted_in() const { return family_.spans_last_axis() ? &window_ : nullptr; }
  const std::optional<EventTable>& table() const { return table_; }

  /// Appends those of `EventRecipe::Slot` and the parameters'. The table has no address yet.
  void add_operands(std::pmr::vector<Operand>& operands, std::size_t batch_rank) const;
  /// Those of the job's operands that depend on the window's start.
  std::vector<Shifting::Follower> followers(std::span<const Operand> operands) const;

 private:
  /// Also builds the table.
  i64 find_length();
  void require_matching_length() const;
  void require_index_for_each_component() const;
  Operand counter(u64 first, Dims strides) const;
  Operand draw_counter(std::size_t batch_rank) const;
  void add_param(std::pmr::vector<Operand>& operands, std::size_t number) const;

  const Family& family_;
  std::span<const ParamValue> params_;
  const TensorRef& out_;
  const FillOptions& options_;
  /// The caller's, or the whole output.
  Window window_;
  std::optional<EventTable> table_;
  i64 length_;
  EventRecipe::Form form_;
  u64 buffered_;
  EventRecipe recipe_;
  TensorRef items_;
};

/// The shape of some output that the distribution's vectors suit.
Dims shape_to_trace(const Distribution& distribution);

}  // namespace randjit::detail
