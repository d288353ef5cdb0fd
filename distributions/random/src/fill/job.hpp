#pragma once

#include "event_job.hpp"
#include "kept_table.hpp"
#include "randjit/distributions/detail/driver.hpp"
#include "randjit/distributions/detail/shifting.hpp"
#include "randjit/distributions/fill.hpp"
#include "recipe.hpp"

namespace randjit::detail {

/// A fill's arguments, checked and put in the driver's terms. It borrows all but the key.
class NativeJob {
 public:
  NativeJob(const KeySource& key, const Family& family, std::span<const ParamValue> params,
            const TensorRef& out, const FillOptions& options);

  FillJob get() const;

  /// Makes the job read the tables of its vector parameter, built now unless `kept` has them. They
  /// must outlive the fill. The handle is empty if there are none.
  Handle attach_table(const Client& client, KeptTable* kept = nullptr, bool frozen = false);

 private:
  void add_keys(const TensorRef& keys);

  const TensorRef& out_;
  const FillOptions& options_;
  NativeRecipe recipe_;
  std::optional<EventJob> event_;
  std::optional<Shifting> shifting_;
  Scratch scratch_;
  std::pmr::vector<Operand> operands_{&scratch_};
  std::size_t batch_rank_ = 0;
};

/// A parameter that has passed `Family::validate`, read at each element of `out`.
Operand operand_for(const Param& param, const ParamValue& value, const TensorRef& out);

inline bool has_tensor(std::span<const ParamValue> params) {
  return std::ranges::any_of(
      params, [](const ParamValue& param) { return std::holds_alternative<TensorRef>(param); });
}

/// The words of a job's first operands.
inline std::array<u64, NativeRecipe::key_operands> key_arguments(const Key& key) {
  const auto words = key.words();
  return {words[0], words[1], words[2], words[3]};
}

/// `fill`, for vectors that never change and whose tables `kept` may already have.
void fill_keeping(KeptTable& kept, const Client& client, const Key& key,
                  const Distribution& distribution, const TensorRef& out,
                  const FillOptions& options);

}  // namespace randjit::detail
