#include "params.hpp"

#include <algorithm>

#include "input.hpp"
#include "npy.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::cli {
namespace {

using detail::reject;

RequestParam read_param(const std::string& name, const std::string& text) {
  if (detail::lowercase(text).ends_with(".npy"))
    return {name, parse_npy(read_file(text, detail::quoted(text)))};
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
