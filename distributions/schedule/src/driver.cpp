#include "randjit/distributions/detail/driver.hpp"

#include <cstring>

#include "fill_kernel.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/detail/shifting.hpp"

namespace randjit::detail {
namespace {

/// Everything that the kernel's IR depends on.
void append_key(std::pmr::vector<u64>& key, const FillJob& job, const Geometry& geometry) {
  const std::string_view identity = job.recipe.identity();
  key.reserve(8 + identity.size() / sizeof(u64) + (2 * job.operands.size()) +
              geometry.tracks.size());
  // Neither is a Kernel's id.
  key.insert(key.end(), {job.recipe.lasts() ? lasting_key_mark : 0, identity.size()});
  key.resize(key.size() + ceil_div(identity.size(), sizeof(u64)));
  std::memcpy(&key[2], identity.data(), identity.size());
  const u64 index = job.index != nullptr ? 1 + static_cast<u64>(job.index->dtype()) : 0;
  key.push_back(static_cast<u64>(job.out.dtype()) | (index << 8) | (geometry.shape.size() << 16) |
                (static_cast<u64>(geometry.grouping.size) << 24) | (u64{geometry.in_place} << 32) |
                (u64{geometry.band != 0} << 33) | (u64{geometry.staggered()} << 34) |
                (static_cast<u64>(geometry.goal) << 35) |
                (u64{geometry.first_number.has_value()} << 36) |
                (u64{job.shifting != nullptr} << 37) | (job.operands.size() << 40));
  for (const Operand& operand : job.operands) {
    key.push_back(static_cast<u64>(operand.kind) | (static_cast<u64>(operand.type) << 8));
    if (operand.kind == Operand::Kind::constant) key.push_back(operand.word);
  }
  for (const Dims& strides : geometry.tracks)
    key.push_back(static_cast<u64>(classify(strides.back())));
  if (job.shifting != nullptr) job.shifting->append_key(key);
}

/// In the order that `trace_fill_kernel` declares them.
void append_arguments(std::pmr::vector<u64>& words, const FillJob& job, const Geometry& geometry) {
  words.reserve(7 + job.operands.size() + ((1 + geometry.tracks.size()) * geometry.shape.size()));
  words.resize(first_operand_slot);
  for (const Operand& operand : job.operands) words.push_back(operand.word);
  if (job.index != nullptr) words.push_back(std::bit_cast<u64>(job.index->data()));
  words.insert(words.end(), {geometry.first_position, geometry.rows()});
  words.insert(words.end(), geometry.shape.begin(), geometry.shape.end());
  for (const Dims& strides : geometry.tracks)
    words.insert(words.end(), strides.begin(), strides.end());
  if (geometry.first_number) words.push_back(*geometry.first_number);
  if (job.shifting != nullptr) job.shifting->append_arguments(words, job);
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

PreparedPass::PreparedPass(const Client& client, const FillJob& job, Goal goal,
                           std::pmr::memory_resource* memory, const PreparedPass* previous)
    : key_(memory), arguments_(memory) {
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
  append_key(key_, job, geometry);
  append_arguments(arguments_, job, geometry);
  if (schedule.shares_cubes) arguments_.push_back(grid.row_bits);
  if (schedule.has_mailbox) arguments_.insert(arguments_.end(), {0, 0});
  if (previous != nullptr && previous->key_ == key_) {
    kernel_ = previous->kernel_;
    return;
  }
  const std::string_view key(reinterpret_cast<const char*>(key_.data()), key_.size() * sizeof(u64));
  kernel_ = client.device().kernel(key, [&] { return trace_fill_kernel(job, geometry, schedule); });
}

[[gnu::always_inline]] inline void PreparedPass::run(const Queue& queue, void* out,
                                                     std::span<const u64> leading,
                                                     void* mailbox) const {
  if (!kernel_) return;
  std::array<u64, max_parameters> words;
  std::memcpy(words.data(), arguments_.data(), arguments_.size() * sizeof(u64));
  for (std::size_t n = 0; n < leading.size(); ++n) words[first_operand_slot + n] = leading[n];
  words[out_slot] = std::bit_cast<u64>(out);
  if (mailbox != nullptr) {
    words[arguments_.size() - 2] = std::bit_cast<u64>(mailbox);
    words[arguments_.size() - 1] = 1;
  }
  for (u64 row = 0; row < rows_; row += rows_per_launch_) {
    words[first_row_slot] = row;
    kernel_->launch({std::span(words).first(arguments_.size()), count_, queue});
  }
}

PreparedFill::PreparedFill(const Client& client, const FillJob& job,
                           std::pmr::memory_resource* memory, const PreparedFill* previous)
    : write_(client, job, PreparedPass::Goal::write, memory,
             previous != nullptr ? &previous->write_ : nullptr),
      shape_(counted_shape(job)) {
  if (!write_.needs_check()) return;
  check_.emplace(client, job, PreparedPass::Goal::check, memory,
                 previous != nullptr && previous->check_ ? &*previous->check_ : nullptr);
}

void PreparedFill::run(const Client& client, void* out, std::span<const u64> leading) const {
  try {
    void* mailbox = check_ ? empty_mailbox(client) : nullptr;
    if (check_) check_->run(client.queue(), out, leading, mailbox);
    write_.run(client.queue(), out, leading, mailbox);
  } catch (const InvalidElement& failure) {
    if (shape_.size() < 2) throw;
    reject("{}, at {}", failure.what(), coordinates_of(failure.element(), shape_).to_string());
  }
}

void run_fill(const Client& client, const FillJob& job) {
  Scratch scratch;
  PreparedFill(client, job, &scratch).run(client, job.out.data());
}

Program trace_fill(const DeviceProperties& device, const FillJob& job) {
  Scratch scratch;
  const Geometry geometry(device, job, PreparedPass::Goal::write, &scratch);
  return trace_fill_kernel(job, geometry, schedule_for(device, geometry));
}

TensorRef placeholder(const TensorSpec& spec, Place place) {
  // No process has memory this high, so it overlaps no real tensor.
  return {std::bit_cast<void*>(u64{1} << 62), spec, place};
}

}  // namespace randjit::detail
