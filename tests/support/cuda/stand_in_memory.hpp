#pragma once

#include <list>
#include <map>
#include <vector>

#include "support/cuda/ptx.hpp"
#include "support/cuda/stand_in.hpp"

namespace randjit::test::stand_in {

/// Thrown inside the stand-in, and returned by its entry points. The numbers are cuda.h's.
enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  invalid_device = 101,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  invalid_handle = 400,
  not_found = 500,
  illegal_address = 700,
  misaligned_address = 716,
  not_supported = 801,
  capture_unsupported = 900,
  capture_invalidated = 901,
  capture_implicit = 906,
};

inline void require(bool holds, Status otherwise) {
  if (!holds) throw Status{otherwise};
}

/// One GPU's allocations. Pages cost nothing until they are touched.
class DeviceMemory final : public ptx::Memory {
 public:
  u64 allocate(std::size_t size, u64 capacity);
  void free(u64 address);
  /// Host memory that kernels can address, and the address that they must use.
  void* map_host(std::size_t size);
  u64 address_of_mapped(void* memory) const;

  /// Null unless the bytes lie within one allocation.
  std::byte* find(u64 address, std::size_t size) const;
  std::byte* at(u64 address, std::size_t size) override;

  void add_to(Counts& counts) const;

 private:
  /// Sizes by device address.
  std::map<u64, std::size_t> blocks_;
  std::list<std::vector<u64>> mapped_;
  u64 used_ = 0;
  Counts counts_;
};

}  // namespace randjit::test::stand_in
