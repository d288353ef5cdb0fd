#pragma once

#include "randjit/core/detail/device.hpp"
#include "randjit/distributions/detail/job.hpp"

// The one place where jobs are launched. A plan keeps a `PreparedJob`, and a fill makes one on the
// stack.

namespace randjit::detail {

class KeptTable;
class PreparedJob;

/// What a pass is for. A job whose output is also an input is checked before it is written.
enum class Goal : u8 { write, check };

/// One kernel over a job's elements, with its arguments.
class PreparedPass {
 public:
  PreparedPass(const Client& client, const Job& job, Goal goal, std::span<const Handle> tables,
               std::pmr::memory_resource* memory, const PreparedPass* previous,
               bool at_once = false);

  const KernelId& id() const { return inputs_.id(); }

  /// Whether it could destroy an input and then fail.
  bool needs_check() const { return in_place_ && kernel_ && kernel_->can_fail(); }

  void run(const Queue& queue, void* out, std::span<const u64> leading, void* mailbox) const;

 private:
  Inputs inputs_;
  Slot out_;
  Slot first_row_;
  /// Its length comes next.
  Slot mailbox_;
  /// Null when there are no elements.
  std::shared_ptr<const Executable> kernel_;
  CubeCount count_;
  u64 rows_ = 0;
  u64 rows_per_launch_ = 0;
  bool in_place_ = false;
};

/// What earlier work can spare a job.
struct Reuse {
  /// Its kernels are used if they are the right ones, so that no cache is consulted.
  const PreparedJob* previous = nullptr;
  /// Without this, the table is built anew, and the job must be run and dropped at once.
  KeptTable* table = nullptr;
  /// The table's source has not changed since it was kept.
  bool frozen = false;
  /// The job is not for a plan, so a small one need not wait for the compiler.
  bool at_once = false;
};

/// A checked job with its kernels, arguments and table. It keeps nothing else but addresses.
class PreparedJob {
 public:
  PreparedJob(const Client& client, const Job& job, std::pmr::memory_resource* memory,
              const Reuse& reuse = {});

  const KernelId& id() const { return write_.id(); }
  bool has_table() const { return !tables_.empty(); }

  /// Queues the job. `out` replaces its output's address, and `leading` its first inputs' words.
  void run(const Client& client, void* out, std::span<const u64> leading = {}) const;

 private:
  std::vector<Handle> tables_;
  PreparedPass write_;
  std::optional<PreparedPass> check_;
  /// What errors give coordinates in.
  Dims shape_;
};

/// Prepares and queues a job.
void run(const Client& client, const Job& job, const Reuse& reuse = {.at_once = true});

}  // namespace randjit::detail
