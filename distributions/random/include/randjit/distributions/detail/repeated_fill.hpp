#pragma once

#include "randjit/distributions/fill.hpp"

namespace randjit::detail {

class KeptTable;

/// What a `Plan` does, for keys in the device's memory: it keeps its tables from the first run on.
/// It borrows the tensors in `distribution` and `options`. Safe across threads.
class RepeatedFill {
 public:
  RepeatedFill(Distribution distribution, FillOptions options);

  /// `frozen` is the promise of `Plan::frozen`.
  void run(const Client& client, const TensorRef& keys, const TensorRef& out, bool frozen) const;

 private:
  Distribution distribution_;
  FillOptions options_;
  std::shared_ptr<KeptTable> table_;
};

}  // namespace randjit::detail
