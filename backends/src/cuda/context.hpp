#pragma once

#include <atomic>

#include "randjit/backends/detail/cuda_driver.hpp"

namespace randjit::detail {

/// One GPU's primary context, which frameworks in the process share. It is retained on first use,
/// because starting it takes memory on the GPU that merely listing devices should not.
class PrimaryContext {
 public:
  PrimaryContext(const CudaDriver& driver, int ordinal);
  ~PrimaryContext();
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;

  const CudaDriver& driver() const { return driver_; }
  int device() const { return device_; }
  void* handle() const;

  /// Rejects a stream of another GPU, whose kernels would fault on this one's memory.
  void require_own(void* stream) const;

 private:
  const CudaDriver& driver_;
  int ordinal_;
  int device_ = 0;
  mutable std::atomic<void*> handle_ = nullptr;
};

/// While it lives a context is current on this thread. Then the caller's own is again.
class CurrentContext {
 public:
  CurrentContext(const CudaDriver& driver, void* context);
  explicit CurrentContext(const PrimaryContext& primary)
      : CurrentContext(primary.driver(), primary.handle()) {}
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  const CudaDriver& driver_;
  bool pushed_ = false;
};

/// While it lives this thread may load code and manage memory without breaking a graph capture.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const CudaDriver& driver) : driver_(driver) {
    driver_.exchange_capture_mode(&mode_);
  }
  ~RelaxedCapture() { driver_.exchange_capture_mode.unchecked(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const CudaDriver& driver_;
  cu::CaptureMode mode_ = cu::CaptureMode::relaxed;
};

}  // namespace randjit::detail
