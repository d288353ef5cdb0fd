#pragma once

#include <memory_resource>

#include "randjit/core/detail/device.hpp"
#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/window.hpp"

namespace randjit::detail {

/// Something that a recipe reads at each element.
struct Operand {
  /// A table is memory that the recipe indexes itself, and gets as the u32 number of its buffer. A
  /// counter is the u64 `word` plus the element's coordinates times `strides`.
  enum class Kind : u8 { scalar, constant, tensor, table, counter };
  Kind kind = Kind::scalar;
  DType type = DType::u64;
  /// A number's bits, or the address of a tensor's first element.
  u64 word = 0;
  /// A tensor's strides along the output's axes.
  Dims strides{};
  /// `Recipe::group` is used only if this operand is the same throughout a group, as keys must be.
  bool shared_by_group = false;

  bool has_strides() const { return kind == Kind::tensor || kind == Kind::counter; }

  static Operand scalar(DType type, u64 bits) { return {Kind::scalar, type, bits}; }
  /// Broadcasts `tensor` to `out`. Rejects, as `argument`, one that is elsewhere or that shares
  /// memory with `out` without being the same view.
  static Operand tensor(const TensorRef& tensor, const TensorRef& out, std::string_view argument);
};

struct Shifting;

struct FillJob {
  const Recipe& recipe;
  const TensorRef& out;
  std::span<const Operand> operands;
  const Window* window = nullptr;
  const TensorRef* index = nullptr;
  /// Positions restart for each coordinate of this many leading axes.
  std::size_t batch_rank = 0;
  /// Where `out` stands for a tensor with a further axis, or is a window that `window` does not
  /// give: what errors count elements in.
  const Window* counted_in = nullptr;
  /// What moves either window when the kernel runs.
  const Shifting* shifting = nullptr;
};

/// Memory for one fill's bookkeeping, on the stack unless the job is unusually large.
class Scratch : public std::pmr::monotonic_buffer_resource {
 public:
  Scratch() : monotonic_buffer_resource(&bytes_, sizeof(bytes_)) {}

 private:
  std::array<std::byte, std::size_t{16} << 10> bytes_;
};

/// One kernel over a job's elements, with its arguments.
class PreparedPass {
 public:
  enum class Goal : u8 { write, check };
  /// Reuses the kernel of `previous` if it is the right one, so that no cache is consulted.
  PreparedPass(const Client& client, const FillJob& job, Goal goal,
               std::pmr::memory_resource* memory, const PreparedPass* previous);

  /// Whether it could destroy an input and then fail.
  bool needs_check() const { return in_place_ && kernel_ && kernel_->can_fail(); }
  void run(const Queue& queue, void* out, std::span<const u64> leading, void* mailbox) const;

 private:
  std::pmr::vector<u64> key_;
  std::pmr::vector<u64> arguments_;
  /// Null when there are no elements.
  std::shared_ptr<const Executable> kernel_;
  CubeCount count_;
  u64 rows_ = 0;
  u64 rows_per_launch_ = 0;
  bool in_place_ = false;
};

/// A checked job with its kernels and arguments. It keeps nothing of the job but addresses.
class PreparedFill {
 public:
  PreparedFill(const Client& client, const FillJob& job, std::pmr::memory_resource* memory,
               const PreparedFill* previous = nullptr);

  /// Queues the fill. `out` replaces the job's address, and `leading` its first operands' words.
  void run(const Client& client, void* out, std::span<const u64> leading = {}) const;

 private:
  PreparedPass write_;
  /// Goes first where the output is also an input.
  std::optional<PreparedPass> check_;
  /// What errors give coordinates in.
  Dims shape_;
};

/// Prepares and queues a job.
void run_fill(const Client& client, const FillJob& job);

/// The IR that a job compiles to.
Program trace_fill(const DeviceProperties& device, const FillJob& job);

/// A tensor with no memory behind it, for preparing and tracing.
TensorRef placeholder(const TensorSpec& spec, Place place);

}  // namespace randjit::detail
