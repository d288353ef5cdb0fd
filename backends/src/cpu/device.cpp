#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "../backends.hpp"
#include "../build_id.hpp"
#include "../host_device.hpp"
#include "compiler.hpp"
#include "pool.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/backends/detail/disk_cache.hpp"
#include "randjit/backends/detail/interrupt.hpp"
#include "randjit/core/detail/float_env.hpp"

namespace randjit::detail {
namespace {

/// How many blocks of `max_cpu_lanes` units repay the waking of a thread.
u64 blocks_per_thread(const UnitCost& cost, const CpuTarget& target) {
  constexpr double vector_operations = 400'000;  // About 50 microseconds.
  const double per_block = (cost.operations + 1) * max_cpu_lanes / target.lanes;
  return static_cast<u64>(vector_operations / per_block) + 1;
}

/// What a launch needs to know of a program. On disk it stands ahead of the object file.
struct Summary {
  std::array<char, 68> name;
  CubeDim dim;
  UnitCost cost;
};

class CpuKernel final : public Executable {
 public:
  CpuKernel(const Summary& summary, const CpuTarget& target, const std::string& object)
      : code_(object, summary.name.data()),
        dim_(summary.dim),
        cost_(summary.cost),
        grain_(blocks_per_thread(cost_, target)) {}

  void launch(const Launch& launch) const override {
    const Grid grid{launch.count.x * dim_.x, launch.count.y * dim_.y, launch.count.z * dim_.z};
    const u64 blocks = grid.blocks_per_row() * grid.y * grid.z;
    if (blocks < 2 * grain_) return run_whole(launch, grid);
    constexpr u64 grains_between_polls = 2048;
    const u64 slice = InterruptPoint::exists() ? grain_ * grains_between_polls : blocks;
    for (u64 first = 0; first < blocks; first += slice) {
      if (first != 0) InterruptPoint::poll();
      parallel_ranges(
          std::min(slice, blocks - first), grain_, launch.queue.threads,
          [&](u64 begin, u64 end) { run_blocks(launch, grid, first + begin, first + end); });
    }
  }

 private:
  /// Units on each axis.
  struct Grid {
    u64 x, y, z;
    u64 blocks_per_row() const { return ceil_div(x, max_cpu_lanes); }
  };

  static CpuCall first_row(const Launch& launch, const Grid& grid) {
    return {0, grid.x, 0, 0, {launch.count.x, launch.count.y, launch.count.z}, 0};
  }

  /// Divides nothing, since small fills come this way.
  void run_whole(const Launch& launch, const Grid& grid) const {
    const DefaultFloatEnv float_env;
    CpuCall call = first_row(launch, grid);
    for (call.z = 0; call.z < grid.z; ++call.z) {
      for (call.y = 0; call.y < grid.y; ++call.y) code_.entry()(launch.arguments.data(), &call);
    }
  }

  /// Blocks are numbered along x, then y, then z.
  void run_blocks(const Launch& launch, const Grid& grid, u64 begin, u64 end) const {
    const DefaultFloatEnv float_env;
    const u64 per_row = grid.blocks_per_row();
    CpuCall call = first_row(launch, grid);
    call.streams = outgrows_caches(grid) ? 1 : 0;
    for (u64 row = begin / per_row; begin < end; ++row, begin = row * per_row) {
      const u64 row_start = row * per_row;
      call.x_begin = (begin - row_start) * max_cpu_lanes;
      call.x_end = std::min(std::min(end - row_start, per_row) * max_cpu_lanes, grid.x);
      call.y = row % grid.y;
      call.z = row / grid.y;
      code_.entry()(launch.arguments.data(), &call);
    }
    if (call.streams != 0) std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  /// Short rows are left out, since they would stream many parts of cache lines.
  bool outgrows_caches(const Grid& grid) const {
    constexpr u64 cache_bytes = u64{32} << 20;
    constexpr u64 shortest_row_bytes = 4096;
    const u64 row_bytes = grid.x * cost_.bytes_stored;
    return row_bytes >= shortest_row_bytes && row_bytes * grid.y * grid.z >= cache_bytes;
  }

  LoadedCode code_;
  CubeDim dim_;
  UnitCost cost_;
  u64 grain_;
};

class CpuDevice final : public HostDevice {
 public:
  CpuDevice(std::string name, const CpuCompiler& compiler, const CpuTarget& target)
      : HostDevice(std::move(name),
                   fmt::format("{}, {}-bit vectors", compiler.name(), target.lanes * 32),
                   target.lanes),
        compiler_(compiler),
        target_(target) {}

 private:
  std::string build(const Program& program) const {
    Summary summary{{}, program.cube_dim, estimate_unit_cost(program)};
    program.name.copy(summary.name.data(), summary.name.size() - 1);
    return std::string(reinterpret_cast<const char*>(&summary), sizeof summary) +
           compiler_.object(emit_llvm(program, target_));
  }

  std::shared_ptr<const Executable> open(const std::string& built) const {
    Summary summary{};
    std::memcpy(&summary, built.data(), sizeof summary);
    return std::make_shared<CpuKernel>(summary, target_, built.substr(sizeof summary));
  }

  std::string recall_digest(std::string_view key, FunctionRef<std::string()> work_out) override {
    return cached_on_disk({build_id(), key}, work_out);
  }

  std::shared_ptr<const Executable> compile(const Source& source) override {
    // A device that imitates another has the host's compiler.
    const std::string shape =
        fmt::format("{} {} {} {}", static_cast<int>(target_.family), target_.lanes,
                    target_.vector_registers, target_.multiplies_words_quickly);
    return open(cached_on_disk({build_id(), compiler_.identity(), shape, source.digest},
                               [&] { return build(source.program()); }));
  }

  CpuCompiler compiler_;
  CpuTarget target_;
};

}  // namespace

std::shared_ptr<Device> make_cpu_device(std::string_view processor) {
  const CpuCompiler compiler(processor);
  compiler.require_runnable();
  return std::make_shared<CpuDevice>(processor.empty() ? "cpu" : fmt::format("cpu:{}", processor),
                                     compiler, compiler.target());
}

std::shared_ptr<Device> make_cpu_device_imitating(std::string_view processor) {
  const CpuCompiler host("");
  CpuTarget target = cpu_target(processor);
  // LLVM can split any vector for the host but those of its AES instructions.
  target.aes = host.target().aes;
  target.aes_lanes = host.target().aes_lanes;
  return std::make_shared<CpuDevice>("cpu", host, target);
}

}  // namespace randjit::detail
