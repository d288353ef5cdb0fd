#pragma once

#include <map>
#include <mutex>

#include "context.hpp"
#include "randjit/codegen/detail/cuda.hpp"

namespace randjit::detail {

/// Where one GPU's kernels report an invalid element. It is host memory that the GPU can address,
/// so looking at it never waits. Like code it is never freed, since a captured graph may hold it.
class StatusWord {
 public:
  /// The two arguments that a kernel with these messages takes after its own.
  std::array<u64, 2> arguments_for(const PrimaryContext& context,
                                   const std::vector<std::string>& messages);

  bool is_set() const;
  /// If it is set, clears it and throws.
  void report(std::string_view device);

 private:
  std::mutex mutex_;
  std::atomic<CudaStatus*> status_ = nullptr;
  void* on_device_ = nullptr;
  std::vector<std::string> messages_;
  /// Where each kernel's messages begin.
  std::map<std::vector<std::string>, u64> starts_;
};

}  // namespace randjit::detail
