// Launches compiled code: shares its blocks among threads, in slices between which it can stop.

#include "kernel.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

#include "../host_device.hpp"
#include "caches.hpp"
#include "compiler.hpp"
#include "pool.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/interrupt.hpp"
#include "watch.hpp"

namespace randjit::detail {
namespace {

/// How many blocks of so many units repay the waking of a thread.
u64 blocks_per_thread(const UnitCost& cost, u64 units, const CpuTarget& target) {
  constexpr double vector_operations = 400'000;  // About 50 microseconds.
  const double per_block = (cost.operations + 1) * static_cast<double>(units) / target.lanes;
  return static_cast<u64>(vector_operations / per_block) + 1;
}

class CpuKernel final : public Executable {
 public:
  CpuKernel(const Summary& summary, const CpuTarget& target, std::vector<std::string> messages,
            const std::string& object)
      : code_(object, summary.name.data()),
        messages_(std::move(messages)),
        dim_(summary.dim),
        cost_(summary.cost),
        cube_(summary.cube),
        grain_(blocks_per_thread(cost_, cube_ ? dim_.units() : max_cpu_lanes, target)) {}

  void launch(const Launch& launch) const override {
    const Grid grid{launch.count.x * dim_.x, launch.count.y * dim_.y, launch.count.z * dim_.z};
    if (cube_) return run_in_slices(launch, grid, launch.count.x * launch.count.y * launch.count.z);
    const u64 blocks = grid.blocks_per_row() * grid.y * grid.z;
    const bool timed = cost_.open_ended && blocks > trial_blocks && stops_early();
    if (blocks < 2 * grain_ && !timed && !cost_.polls) return run_whole(launch, grid);
    run_in_slices(launch, grid, blocks);
  }

  bool can_fail() const override { return !messages_.empty(); }

 private:
  /// Units on each axis.
  struct Grid {
    u64 x, y, z;
    u64 blocks_per_row() const { return ceil_div(x, max_cpu_lanes); }
  };

  /// What a kernel with loops runs first, to learn its pace.
  static constexpr u64 trial_blocks = 4;

  bool stops_early() const { return can_fail() || InterruptPoint::exists(); }

  /// Between slices the launch can stop, for a signal or an invalid element.
  [[gnu::noinline]] void run_in_slices(const Launch& launch, const Grid& grid, u64 blocks) const {
    using Clock = std::chrono::steady_clock;
    constexpr u64 grains_between_polls = 2048;
    constexpr double milliseconds_between_polls = 50;
    const u64 longest = stops_early() ? grain_ * grains_between_polls : blocks;
    const bool timed = cost_.polls || (cost_.open_ended && stops_early());
    Watch watch;
    u64 slice = timed ? trial_blocks : longest;
    u64 grain = grain_;
    for (u64 first = 0; first < blocks;) {
      if (first != 0) InterruptPoint::poll();
      const u64 count = std::min(slice, blocks - first);
      const Clock::time_point start = Clock::now();
      const Failure failure = run_slice(launch, grid, first, count, grain, watch);
      watch.rethrow();
      report(failure);
      if (timed) {
        const DefaultFloatEnv float_env;
        const std::chrono::duration<double, std::milli> taken = Clock::now() - start;
        const double per_millisecond = static_cast<double>(count) / (taken.count() + 1e-6);
        slice = std::clamp(static_cast<u64>(per_millisecond * milliseconds_between_polls),
                           trial_blocks, longest);
        grain = std::min(grain, static_cast<u64>(per_millisecond) + 1);
      }
      first += count;
    }
  }

  void report(const Failure& failure) const {
    if (failure) throw InvalidElement(messages_, failure);
  }

  Failure run_slice(const Launch& launch, const Grid& grid, u64 first, u64 count, u64 grain,
                    Watch& watch) const {
    if (count < 2 * grain) return run_blocks(launch, grid, first, first + count, watch);
    std::mutex mutex;
    Failure least;
    std::exception_ptr thrown;
    parallel_ranges(count, grain, launch.queue.threads, [&](u64 begin, u64 end) {
      try {
        if (const Failure failure = run_blocks(launch, grid, first + begin, first + end, watch)) {
          const std::lock_guard lock(mutex);
          if (failure.element < least.element) least = failure;
        }
      } catch (...) {
        const std::lock_guard lock(mutex);
        thrown = std::current_exception();
      }
    });
    if (thrown) std::rethrow_exception(thrown);
    return least;
  }

  static CpuCall first_row(const Launch& launch, const Grid& grid) {
    // An initialiser list would clear it with `rep stos`, a tenth of a small fill.
    CpuCall call;
    call.x_begin = call.y = call.z = call.bypasses = 0;
    call.x_end = grid.x;
    call.cube_count = {launch.count.x, launch.count.y, launch.count.z};
    return call;
  }

  /// Divides nothing, since small fills come this way.
  void run_whole(const Launch& launch, const Grid& grid) const {
    const DefaultFloatEnv float_env;
    CpuCall call = first_row(launch, grid);
    for (call.z = 0; call.z < grid.z; ++call.z) {
      for (call.y = 0; call.y < grid.y; ++call.y) code_.entry()(launch.arguments.data(), &call);
    }
    report(call.failure);
  }

  /// Blocks are numbered along x, then y, then z.
  Failure run_blocks(const Launch& launch, const Grid& grid, u64 begin, u64 end,
                     Watch& watch) const {
    const DefaultFloatEnv float_env;
    CpuCall call = first_row(launch, grid);
    watch.attach(call);
    if (cube_) {
      const Handle block = allocate_on_host(cube_->bytes);
      run_cubes(code_.entry(), launch.arguments, call, *cube_,
                static_cast<std::byte*>(block.data()), begin, end);
      return call.failure;
    }
    const u64 per_row = grid.blocks_per_row();
    call.bypasses = outgrows_caches(grid) ? 1 : 0;
    for (u64 row = begin / per_row; begin < end; ++row, begin = row * per_row) {
      const u64 row_start = row * per_row;
      call.x_begin = (begin - row_start) * max_cpu_lanes;
      call.x_end = std::min(std::min(end - row_start, per_row) * max_cpu_lanes, grid.x);
      call.y = row % grid.y;
      call.z = row / grid.y;
      code_.entry()(launch.arguments.data(), &call);
    }
    if (call.bypasses != 0) std::atomic_thread_fence(std::memory_order_seq_cst);
    return call.failure;
  }

  /// Short rows are left out, since they would write many parts of cache lines.
  bool outgrows_caches(const Grid& grid) const {
    constexpr u64 shortest_row_bytes = 4096;
    const u64 row_bytes = grid.x * cost_.bytes_stored;
    return row_bytes >= shortest_row_bytes && row_bytes * grid.y * grid.z >= bypass_threshold();
  }

  LoadedCode code_;
  std::vector<std::string> messages_;
  CubeDim dim_;
  UnitCost cost_;
  /// If units cooperate, a block is a cube. Otherwise it is `max_cpu_lanes` units of a row.
  std::optional<CubeMemory> cube_;
  u64 grain_;
};

}  // namespace

std::shared_ptr<const Executable> load_kernel(const Summary& summary, const CpuTarget& target,
                                              std::vector<std::string> messages,
                                              const std::string& object) {
  return std::make_shared<CpuKernel>(summary, target, std::move(messages), object);
}

}  // namespace randjit::detail
