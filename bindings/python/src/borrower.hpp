#pragma once

#include <vector>

#include "convert.hpp"
#include "randjit/core/tensor.hpp"

namespace randjit::python {

/// Views Python's tensors without copying, and keeps their memory alive. Needs the GIL throughout.
class Borrower {
 public:
  /// CUDA tensors are made ready for work on `stream`. Null is the legacy default stream.
  void use_stream(void* stream) { stream_ = stream; }

  /// A NumPy array, a writable buffer, a DLPack tensor or a `View`.
  TensorRef output(nb::handle object);
  /// Call once the output is filled. One that kernels cannot address was filled by way of a copy.
  void finish_output() const;
  /// Also anything that NumPy makes an array of, such as a list.
  TensorRef input(nb::handle object, std::string_view argument);

 private:
  enum class Access : u8 { read, write };
  TensorRef from_numpy(nb::handle array, Access access, std::string_view argument);
  TensorRef from_dlpack(nb::handle tensor, Access access, std::string_view argument);
  nb::object export_capsule(nb::handle tensor) const;

  void* stream_ = nullptr;
  std::vector<nb::object> owners_;
  /// Outputs and their copies.
  std::vector<std::pair<nb::object, nb::object>> stand_ins_;
};

/// Where the elements of a NumPy array start.
void* data_of_ndarray(nb::handle array);

/// Defines `View`, by which a framework's adapter vouches for memory that it keeps alive.
void bind_view(nb::module_& module);

}  // namespace randjit::python
