// Finds a job's kernels and launches them, with a checking pass first where the job is in place.

#include "randjit/distributions/detail/prepared_job.hpp"

#include <cstring>

#include "fill_kernel.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/detail/kept_table.hpp"

namespace randjit::detail {
namespace {

std::vector<Handle> tables_for(const Client& client, const Job& job, const Reuse& reuse) {
  std::vector<Handle> tables;
  for (std::size_t n = 0; n < job.tables.size() && job.out.size() != 0; ++n) {
    tables.push_back(reuse.table != nullptr ? reuse.table->get(client, job.tables[n], reuse.frozen)
                                            : job.tables[n].build(client, {}));
  }
  return tables;
}

/// Zeroed in queue order.
[[gnu::noinline]] void* empty_mailbox(const Client& client) {
  static const Kernel clear{"clear", [](Unit, Out<u32> word) { word.store(0, 0); }};
  void* mailbox = client.device().mailbox();
  if (mailbox == nullptr) return nullptr;
  clear.launch(client, {}, CubeDim::single(),
               TensorRef(mailbox, TensorSpec::dense(DType::u32, {1}), client.properties().place));
  return mailbox;
}

Dims coordinates_of(u64 element, const Dims& shape) {
  Dims coordinates = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    coordinates[axis] = static_cast<i64>(element % shape[axis]);
  }
  return coordinates;
}

}  // namespace

PreparedPass::PreparedPass(const Client& client, const Job& job, Goal goal,
                           std::span<const Handle> tables, std::pmr::memory_resource* memory,
                           const PreparedPass* previous, bool at_once)
    : inputs_(job.recipe.inputs, memory) {
  Scratch scratch;
  const DeviceProperties& device = client.properties();
  const Geometry geometry(device, job, goal, &scratch);
  if (job.out.size() == 0) return;
  client.require_reachable(job.out.place(), "the output");
  const Schedule schedule = schedule_for(device, geometry);
  const Grid grid = grid_for(device, geometry, schedule);
  count_ = grid.count;
  require_within_limits(device, count_, schedule.dim);
  in_place_ = geometry.in_place;
  rows_ = geometry.rows();
  rows_per_launch_ = grid.rows;

  for (std::size_t n = 0; n < tables.size(); ++n) {
    inputs_.rebind(job.tables[n].slot, std::bit_cast<u64>(tables[n].data()));
  }
  const RowSlots slots(inputs_, job, geometry, schedule, grid);
  out_ = slots.out;
  first_row_ = slots.first_row;
  mailbox_ = slots.mailbox;
  if (previous != nullptr && previous->kernel_ && previous->id() == id()) {
    kernel_ = previous->kernel_;
    return;
  }
  const auto trace = [&] { return trace_fill_kernel({job, geometry, schedule, inputs_, slots}); };
  kernel_ = at_once && !in_place_ ? client.device().kernel_at_once(id(), trace)
                                  : client.device().kernel(id(), trace);
}

[[gnu::always_inline]] inline void PreparedPass::run(const Queue& queue, void* out,
                                                     std::span<const u64> leading,
                                                     void* mailbox) const {
  if (!kernel_) return;
  const std::span<const u64> prepared = inputs_.words();
  std::array<u64, max_parameters> words;
  std::memcpy(words.data(), prepared.data(), prepared.size_bytes());
  for (std::size_t n = 0; n < leading.size(); ++n) words[n] = leading[n];
  words[out_.number] = std::bit_cast<u64>(out);
  if (mailbox != nullptr) {
    words[mailbox_.number] = std::bit_cast<u64>(mailbox);
    words[mailbox_.number + 1] = 1;
  }
  for (u64 row = 0; row < rows_; row += rows_per_launch_) {
    words[first_row_.number] = row;
    kernel_->launch({std::span(words).first(prepared.size()), count_, queue, true});
  }
}

PreparedJob::PreparedJob(const Client& client, const Job& job, std::pmr::memory_resource* memory,
                         const Reuse& reuse)
    : tables_(tables_for(client, job, reuse)),
      write_(client, job, Goal::write, tables_, memory,
             reuse.previous != nullptr ? &reuse.previous->write_ : nullptr, reuse.at_once),
      shape_(job.where.list != nullptr ? Dims{} : counted_shape(job)) {
  if (!write_.needs_check()) return;
  const PreparedJob* previous = reuse.previous;
  check_.emplace(client, job, Goal::check, tables_, memory,
                 previous != nullptr && previous->check_ ? &*previous->check_ : nullptr);
}

void PreparedJob::run(const Client& client, void* out, std::span<const u64> leading) const {
  try {
    void* mailbox = check_ ? empty_mailbox(client) : nullptr;
    if (check_) check_->run(client.queue(), out, leading, mailbox);
    write_.run(client.queue(), out, leading, mailbox);
  } catch (const InvalidElement& failure) {
    if (shape_.size() < 2) throw;
    reject("{}, at {}", failure.what(), coordinates_of(failure.element(), shape_).to_string());
  }
}

void run(const Client& client, const Job& job, const Reuse& reuse) {
  Scratch scratch;
  PreparedJob(client, job, &scratch, reuse).run(client, job.out.data());
}

Program trace(const DeviceProperties& device, const Job& job) {
  Scratch scratch;
  const Geometry geometry(device, job, Goal::write, &scratch);
  const Schedule schedule = schedule_for(device, geometry);
  Inputs inputs(job.recipe.inputs, &scratch);
  const RowSlots slots(inputs, job, geometry, schedule, {});
  return trace_fill_kernel({job, geometry, schedule, inputs, slots});
}

}  // namespace randjit::detail
