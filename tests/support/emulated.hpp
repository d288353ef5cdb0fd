#pragma once

#include <string>

#include "randjit/core/client.hpp"

namespace randjit::test {

/// A device that compiles for an AArch64 `processor` as the CPU backend would on it, and runs that
/// machine code under qemu-aarch64. Its kernels reach only memory that it allocated. One thread at
/// a time may use it.
Client open_emulated(const std::string& processor);

}  // namespace randjit::test
