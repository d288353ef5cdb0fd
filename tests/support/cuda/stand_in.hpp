#pragma once

#include <string>

#include "randjit/backends/detail/cuda_driver.hpp"

// A stand-in for NVIDIA's driver. It enforces the driver's rules as cuda.h states them, and runs
// launches in the PTX interpreter. Work waits in its stream until something waits for it, and
// device addresses fault on the host, so that no mistake about either goes unseen.

namespace randjit::test::stand_in {

struct Gpu {
  int arch;
  int multiprocessors;
  /// Runs only the first and last cubes of each launch, which makes huge tensors affordable.
  bool samples_cubes = false;
};

/// By ordinal. The small ones make units loop even over small tensors.
inline constexpr std::array gpus{Gpu{90, 1},  Gpu{75, 1}, Gpu{80, 1},        Gpu{120, 1},
                                 Gpu{990, 1}, Gpu{35, 1}, Gpu{90, 132, true}};
enum Ordinal : u8 { sm_90, sm_75, sm_80, sm_120, future, ancient, sampling };

detail::cu::Result get_proc_address(const char* name, void** function, int version, u64 flags,
                                    int* status);

/// The backend's view of the stand-in, shared by the process.
const detail::CudaDriver& driver();

/// A client of the real backend on one of `gpus`. Clients of one GPU share a kernel cache.
Client open(Ordinal gpu);

/// Ways in which a test may make the driver differ.
struct Conditions {
  int version = 13000;
  int init_result = 0;
  std::string missing_function{};
  u64 memory_bytes = u64{1} << 36;
  bool has_memory_pools = true;
  /// Of the first GPU.
  int arch = gpus[0].arch;
};

/// Applies conditions while it lives. Its end also clears a fault, which no real driver can.
class Scenario {
 public:
  explicit Scenario(const Conditions& conditions = {});
  ~Scenario();
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
};

/// tests/python/stand_in.py lists these too.
struct Counts {
  i64 context_references = 0;
  i64 live_allocations = 0;
  i64 allocations = 0;
  /// Those of `allocations` that were made in stream order.
  i64 allocations_in_order = 0;
  i64 waits = 0;
  i64 bytes_copied = 0;
  i64 ptx_loads = 0;
  i64 cubin_loads = 0;
  i64 launches = 0;
  /// Loads and stores of global memory by kernels.
  i64 accesses = 0;
  i64 accesses_of_16_bytes = 0;
};

/// Totals since the process began.
Counts counts();

}  // namespace randjit::test::stand_in
