#include "npy.hpp"

#include <algorithm>
#include <charconv>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

using detail::quoted;
using detail::reject;

std::string_view without_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

/// What follows a key in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at =
      std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  const std::size_t colon = header.find(':', at);
  if (colon == std::string_view::npos) reject("its header has no {}", key);
  return without_spaces(header.substr(colon + 1));
}

/// The text between an opening character at the start and a closing one.
std::string_view enclosed(std::string_view value, std::string_view openers,
                          std::string_view closers, std::string_view key) {
  const std::size_t end = value.find_first_of(closers, 1);
  if (end == std::string_view::npos || openers.find(value[0]) == std::string_view::npos) {
    reject("its {} is {}; it must be that of a plain array", key, quoted(value.substr(0, 30)));
  }
  return value.substr(1, end - 1);
}

std::string npy_type(DType dtype) {
  return fmt::format("{}{}{}", size_of(dtype) == 1 ? '|' : '<', detail::row_of(dtype).numpy_kind,
                     size_of(dtype));
}

DType dtype_from(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType type : all_dtypes) {
    // A file does not say which float of 8 bits it holds.
    if (!is_quarter(type) && code == npy_type(type).substr(1)) return type;
  }
  reject("its dtype is {}; it must be a boolean, an integer or a float", quoted(descr));
}

Dims shape_from(std::string_view tuple) {
  Dims shape;
  for (std::string_view rest = without_spaces(tuple); !rest.empty();) {
    i64 extent = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), extent);
    // Python 2 wrote an L after each extent.
    rest = without_spaces({end + (end != rest.end() && *end == 'L' ? 1 : 0), rest.end()});
    if (error != std::errc{} || extent < 0 || (!rest.empty() && rest[0] != ',')) {
      reject("its shape is {}; it must be whole numbers", quoted(tuple));
    }
    shape.push_back(extent);
    rest = without_spaces(rest.substr(rest.empty() ? 0 : 1));
  }
  return shape;
}

std::string_view header_of(std::string_view file) {
  if (file.starts_with("PK")) reject("it is a .npz archive; save one array with numpy.save");
  if (!file.starts_with("\x93NUMPY") || file.size() < 12) {
    reject("it does not start like a .npy file; write it with numpy.save");
  }
  const int version = static_cast<u8>(file[6]);
  if (version < 1 || version > 3) reject("its format is version {}; it must be 1, 2 or 3", version);
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t n = start; n-- > 8;) length = (length << 8) | static_cast<u8>(file[n]);
  if (length > file.size() - start) reject("it ends inside its header");
  return file.substr(start, length);
}

Dims column_major_strides(const Dims& shape) {
  const auto reversed = [](const Dims& dims) {
    Dims result;
    for (std::size_t axis = dims.size(); axis-- > 0;) result.push_back(dims[axis]);
    return result;
  };
  return reversed(dense_strides(reversed(shape)));
}

}  // namespace

std::string npy_header(DType dtype, const Dims& shape) {
  std::string extents;
  for (const i64 extent : shape) extents += fmt::format("{},", extent);
  const std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}",
                                         npy_type(dtype), extents);
  // After the magic string, version 1.0 and the length, padding aligns the data to 64 bytes.
  constexpr std::size_t prefix = 10;
  const std::size_t length = ((prefix + fields.size()) / 64 * 64) + 64 - prefix;
  return fmt::format("\x93NUMPY\x01{}{}{}{:<{}}\n", '\0', static_cast<char>(length % 256),
                     static_cast<char>(length / 256), fields, length - 1);
}

OwnedTensor parse_npy(std::string bytes) {
  const std::string_view header = header_of(bytes);
  const std::string_view descr = enclosed(value_of(header, "descr"), "'\"", "'\"", "dtype");
  const DType dtype = dtype_from(descr);
  const bool big_endian = descr.starts_with('>');
  const Dims shape = shape_from(enclosed(value_of(header, "shape"), "(", ")", "shape"));
  const std::string_view order = value_of(header, "fortran_order");
  const bool by_columns = order.starts_with("True");
  if (!by_columns && !order.starts_with("False")) reject("its fortran_order is not True or False");

  const std::size_t size = size_of(dtype);
  const std::size_t wanted = static_cast<std::size_t>(element_count(shape)) * size;
  const auto start = static_cast<std::size_t>(header.data() + header.size() - bytes.data());
  if (bytes.size() - start != wanted) {
    reject("it has {} bytes of data; {} of shape {} needs {}", bytes.size() - start, name_of(dtype),
           shape.to_string(), wanted);
  }
  // Moving the data to the front aligns it, whatever the header's length.
  const auto data = std::make_shared<std::string>(std::move(bytes.erase(0, start)));
  for (std::size_t at = 0; big_endian && at < wanted; at += size) {
    std::reverse(data->data() + at, data->data() + at + size);
  }
  return {Handle(std::shared_ptr<void>(data, data->data()), wanted, Place::host()),
          {dtype, shape, by_columns ? column_major_strides(shape) : dense_strides(shape)}};
}

}  // namespace randjit::cli
