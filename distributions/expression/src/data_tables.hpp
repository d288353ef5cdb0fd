#pragma once

#include "graph.hpp"

// Data that a kernel reads from a table, so that new data compiles nothing.

namespace randjit::expression {

/// What the parameters of `family_for` are given, in this order.
struct DataTable {
  /// Of u64 words.
  TensorRef table;
  i64 count;
  f64 first;
  f64 last;
  std::shared_ptr<const void> memory;
};

const Family& family_for(const DataSource& source);

/// Rejects data that is not valid.
DataTable build_table(const DataSource& source, std::span<const NamedParam> params);

}  // namespace randjit::expression
