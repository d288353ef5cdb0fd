#pragma once

#include <dlpack/dlpack.h>
#include <algorithm>
#include <optional>

#include "randjit/backends/detail/table.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/tensor.hpp"

namespace randjit::bindings {

inline std::optional<DType> find_dtype(DLDataType type) {
  // The C interface also builds with DLPack 0.6, which predates these.
  constexpr u8 boolean_code = 6;
  constexpr u8 e4m3fn_code = 10;
  constexpr u8 e5m2_code = 12;
  const auto code_of = [](DType dtype) -> u8 {
    if (dtype == DType::boolean) return boolean_code;
    if (dtype == DType::bf16) return kDLBfloat;
    if (is_quarter(dtype)) return dtype == DType::f8e5m2 ? e5m2_code : e4m3fn_code;
    if (is_float(dtype)) return kDLFloat;
    return is_signed(dtype) ? kDLInt : kDLUInt;
  };
  for (const DType dtype : all_dtypes) {
    if (type.code == code_of(dtype) && type.bits == bits_of(dtype) && type.lanes == 1) return dtype;
  }
  return {};
}

inline DType from_dlpack(DLDataType type) {
  if (const std::optional<DType> dtype = find_dtype(type)) return *dtype;
  detail::reject(
      "a tensor has DLPack type code {} with {} bits and {} lanes; it must hold booleans, "
      "integers, or floats of 16 to 64 bits, e4m3fn or e5m2",
      type.code, type.bits, type.lanes);
}

inline Place from_dlpack(DLDevice device) {
  for (const detail::Backend& backend : detail::backends()) {
    if (std::ranges::count(backend.dlpack_types, device.device_type) == 0) continue;
    return {backend.place, backend.place == Place::Kind::host ? 0 : device.device_id};
  }
  detail::reject("a tensor has DLPack device type {}; it must be on the CPU or on CUDA",
                 static_cast<int>(device.device_type));
}

inline Dims dims_from(const i64* values, int rank, std::string_view argument) {
  if (rank < 0 || static_cast<std::size_t>(rank) > max_rank) {
    detail::reject("{} has {} axes; it must have 0 to {}", argument, rank, max_rank);
  }
  if (rank > 0 && values == nullptr)
    detail::reject("{} is null; it needs {} values", argument, rank);
  return Dims(std::span(values, static_cast<std::size_t>(rank)));
}

inline TensorSpec spec_of(const DLTensor& tensor) {
  const Dims shape = dims_from(tensor.shape, tensor.ndim, "shape");
  if (tensor.strides == nullptr) return TensorSpec::dense(from_dlpack(tensor.dtype), shape);
  return {from_dlpack(tensor.dtype), shape, dims_from(tensor.strides, tensor.ndim, "strides")};
}

inline TensorRef from_dlpack(const DLTensor& tensor) {
  return {std::bit_cast<void*>(std::bit_cast<u64>(tensor.data) + tensor.byte_offset),
          spec_of(tensor), from_dlpack(tensor.device)};
}

}  // namespace randjit::bindings
