#include <cstdlib>

#include "support/paths.hpp"

namespace randjit::test {
namespace {

// Keeps a test program that is run by hand out of the user's own kernel cache.
[[maybe_unused]] const int redirected =
    setenv("RANDJIT_CACHE_DIR", binary_path("test-cache").c_str(), 1);

// Or small tests would check the interpreter in place of compiled code.
[[maybe_unused]] const int waits = setenv("RANDJIT_WAIT_FOR_COMPILER", "1", 0);

}  // namespace
}  // namespace randjit::test
