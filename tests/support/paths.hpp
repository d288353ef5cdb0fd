#pragma once

#include <string>

namespace randjit::test {

/// A path in the checkout, as in `source_path("tests/vectors/blocks.json")`.
std::string source_path(const std::string& relative);
/// A path in the build folder.
std::string binary_path(const std::string& relative);

}  // namespace randjit::test
