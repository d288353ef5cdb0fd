#include "randjit/core/dtype.hpp"

#include <algorithm>

#include "randjit/core/detail/names.hpp"

namespace randjit {

std::string_view name_of(DType type) {
  return detail::dtype_rows.at(static_cast<std::size_t>(type)).name;
}

DType parse_dtype(std::string_view name) {
  const std::string lower = detail::lowercase(name);
  std::array<std::string_view, all_dtypes.size()> names;
  for (const DType type : all_dtypes) {
    if (detail::row_of(type).numpy_name == lower) return type;
    names[static_cast<std::size_t>(type)] = name_of(type);
  }
  return all_dtypes[detail::find_name("dtype", name, names)];
}

}  // namespace randjit
