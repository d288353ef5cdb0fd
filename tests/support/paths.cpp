#include "support/paths.hpp"

#include <cstdlib>

namespace randjit::test {
namespace {

/// The variables let a packed copy of the tests run on another machine.
std::string folder(const char* variable, const char* as_built) {
  const char* moved = std::getenv(variable);
  return std::string(moved != nullptr ? moved : as_built) + "/";
}

}  // namespace

std::string source_path(const std::string& relative) {
  return folder("RANDJIT_TEST_SOURCE_DIR", RANDJIT_SOURCE_DIR) + relative;
}

std::string binary_path(const std::string& relative) {
  return folder("RANDJIT_TEST_BINARY_DIR", RANDJIT_BINARY_DIR) + relative;
}

}  // namespace randjit::test
