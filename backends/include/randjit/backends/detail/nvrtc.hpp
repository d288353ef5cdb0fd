#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace randjit::detail {

enum class CodeFormat : bool { cubin, ptx };

struct CudaTarget {
  /// The compute capability, as in 90 for sm_90.
  int arch = 0;
  CodeFormat format = CodeFormat::cubin;
  bool operator==(const CudaTarget&) const = default;
};

/// One copy of NVIDIA's run-time compiler. It needs neither a driver nor a GPU.
class Nvrtc {
 public:
  static constexpr int oldest_major = 12;
  static constexpr int newest_major = 13;

  /// The copy that `RANDJIT_NVRTC` names, or else the first one found up to version `most_major`.
  /// It stays loaded. An `unavailable` error says where it was sought.
  static const Nvrtc& find(int most_major = newest_major);

  /// In the driver's form: 13000 for 13.0.
  int version() const { return version_; }
  /// The architectures that it compiles for, ascending.
  const std::vector<int>& archs() const { return archs_; }

  /// Compiles with exact floating point, through the disk cache.
  std::string compile(const std::string& source, CudaTarget target) const;

 private:
  explicit Nvrtc(void* library);
  std::string run(const std::string& source, const std::vector<std::string>& options,
                  CodeFormat format) const;

  void* library_;
  int version_ = 0;
  std::vector<int> archs_;
};

/// `arch` is a name such as `sm_90`.
std::string compile_to_ptx(const std::string& source, std::string_view arch);
std::string compile_to_cubin(const std::string& source, std::string_view arch);

}  // namespace randjit::detail
