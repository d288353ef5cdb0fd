#include "randjit/distributions/detail/repeated_fill.hpp"

#include "job.hpp"

namespace randjit::detail {

RepeatedFill::RepeatedFill(Distribution distribution, FillOptions options)
    : distribution_(std::move(distribution)),
      options_(std::move(options)),
      table_(std::make_shared<KeptTable>()) {}

void RepeatedFill::run(const Client& client, const TensorRef& keys, const TensorRef& out,
                       bool frozen) const {
  NativeJob job(keys, distribution_.family(), distribution_.params(), out, options_);
  const Handle table = job.attach_table(client, table_.get(), frozen);
  run_fill(client, job.get());
}

}  // namespace randjit::detail
