#include "randjit/core/dtype.hpp"

#include <algorithm>

#include "randjit/core/detail/names.hpp"

namespace randjit {
namespace {

using Names = std::array<std::string_view, all_dtypes.size()>;
constexpr Names names{"bool", "u8",  "u16", "u32",  "u64", "i8", "i16",
                      "i32",  "i64", "f16", "bf16", "f32", "f64"};
constexpr Names numpy_names{"bool_", "uint8", "uint16",  "uint32",   "uint64",  "int8",   "int16",
                            "int32", "int64", "float16", "bfloat16", "float32", "float64"};

}  // namespace

std::string_view name_of(DType type) { return names.at(static_cast<std::size_t>(type)); }

DType parse_dtype(std::string_view name) {
  const auto* const numpy = std::ranges::find(numpy_names, detail::lowercase(name));
  if (numpy != numpy_names.end()) return all_dtypes[numpy - numpy_names.begin()];
  return all_dtypes[detail::find_name("dtype", name, names)];
}

}  // namespace randjit
