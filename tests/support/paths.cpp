#include "support/paths.hpp"

namespace randjit::test {

std::string source_path(const std::string& relative) { return RANDJIT_SOURCE_DIR "/" + relative; }
std::string binary_path(const std::string& relative) { return RANDJIT_BINARY_DIR "/" + relative; }

}  // namespace randjit::test
