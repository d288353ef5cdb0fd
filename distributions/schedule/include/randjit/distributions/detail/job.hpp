#pragma once

#include "randjit/core/client.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/window.hpp"

// What every front end lowers to: families, vector families, expressions and foreign streams.

namespace randjit::detail {

/// Which position each element of an output has. By default it is its row-major index.
struct Positions {
  const Window* window = nullptr;
  const TensorRef* index = nullptr;
  /// What moves the window when the kernel runs.
  std::span<const Shift> shifts{};
  /// Positions restart for each coordinate of this many leading axes.
  std::size_t batch_rank = 0;
  /// The recipe's own counters have taken the window into account. It then says only how errors
  /// number the elements.
  bool by_counters = false;
  /// The shape in which errors number the elements, if the recipe reports them itself.
  const Dims* counted = nullptr;
  /// The output's two axes stand for a list of tensors that lie anywhere. This has a row of u64 for
  /// each: its length, its offset from the output's address, and then that of each listed walk.
  const TensorRef* list = nullptr;
};

/// Work ahead of the kernel: a table whose bits are fixed by a tensor's, such as an alias table.
struct TableStep {
  /// The input that is to get the table's address.
  Slot slot;
  const TensorRef& source;
  std::size_t bytes;
  /// Puts the table on the device: in the handle, or if that is empty in the queue's scratch.
  std::function<Handle(const Client&, Handle)> build;
};

/// It borrows the output and all that `where` and the recipe point to.
struct Job {
  Recipe recipe;
  const TensorRef& out;
  Positions where{};
  std::vector<TableStep> tables{};
};

/// `tensor` broadcast to `out`. Rejects, as `argument`, one that is elsewhere or that shares memory
/// with `out` without being the same view.
TensorRef readable_beside(const TensorRef& tensor, const TensorRef& out, std::string_view argument);

void require_table_apart(const TensorRef& table, const TensorRef& out, std::string_view name);

/// Declares a dense tensor that the kernel indexes freely, and that is uploaded if need be.
Slot declare_table(Job& job, const TensorRef& table, std::string_view name, Scratch& scratch);

/// The IR that a job compiles to.
Program trace(const DeviceProperties& device, const Job& job);

/// A tensor with no memory behind it, for preparing and tracing.
TensorRef placeholder(const TensorSpec& spec, Place place);

}  // namespace randjit::detail
