#include "params.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "npy.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

using detail::reject;

std::string read_file(const std::string& path) {
  const auto cannot_read = [&](std::string_view reason) {
    detail::fail(ErrorKind::io, "cannot read {}: {}", detail::quoted(path), reason);
  };
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) cannot_read(error.message());
  std::string bytes(size, '\0');
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) cannot_read(std::strerror(errno));
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  return bytes;
}

RequestParam read_param(const std::string& name, const std::string& text) {
  if (detail::lowercase(text).ends_with(".npy")) return {name, parse_npy(read_file(text))};
  if (text.starts_with('[')) return RequestParam::from_json(name, text);
  try {
    return {name, parse_number(text)};
  } catch (const Error&) {
    reject(
        "the value must be a number such as 0.5, a list such as [1, 2], or a file ending in .npy");
  }
}

}  // namespace

void apply_params(Request& request, std::span<const std::string> assignments) {
  std::vector<std::string> given;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      reject("--param is {}; it must be NAME=VALUE or NAME=FILE.npy", detail::quoted(assignment));
    }
    const std::string name = assignment.substr(0, equals);
    if (std::ranges::count(given, name) != 0) {
      reject("--param has {} twice; give it once", detail::quoted(name));
    }
    given.push_back(name);
    std::erase_if(request.params, [&](const RequestParam& param) { return param.name == name; });
    try {
      request.params.push_back(read_param(name, assignment.substr(equals + 1)));
    } catch (const Error& error) {
      detail::fail(error.kind(), "--param {}: {}", detail::quoted(assignment), error.what());
    }
  }
}

}  // namespace randjit::cli
