// Built for AArch64 and run under qemu, with the CPU backend's own imports and floating-point
// guard.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "imports.hpp"
#include "protocol.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"

using namespace randjit;
using namespace randjit::test::emulation;

/// Spares the runner a build of fmt for AArch64.
void detail::throw_formatted(ErrorKind /*kind*/, fmt::string_view /*format*/,
                             fmt::format_args /*args*/) {
  std::abort();
}

namespace {

void run(Order& order, void* data) {
  for (std::size_t n = 0; n < order.arguments.size(); ++n) {
    if (order.is_buffer[n]) order.arguments[n] += std::bit_cast<u64>(data);
  }
  const detail::DefaultFloatEnv float_env;
  detail::CpuCall call{0, order.units[0], 0, 0, order.cube_count, 0};
  const auto entry = std::bit_cast<detail::CpuEntry>(order.entry);
  if (order.cube) {
    std::vector<std::byte> block(order.cube->bytes);
    const auto [x, y, z] = order.cube_count;
    run_cubes(entry, std::span(order.arguments).first(order.argument_count), call, *order.cube,
              block.data(), 0, x * y * z);
  }
  for (call.z = 0; !order.cube && call.z < order.units[2]; ++call.z) {
    for (call.y = 0; call.y < order.units[1]; ++call.y) {
      entry(order.arguments.data(), &call);
    }
  }
  std::memcpy(static_cast<char*>(data) + order.failure, &call.failure, sizeof call.failure);
}

}  // namespace

int main() {
  void* code = mmap(std::bit_cast<void*>(code_address), code_size, PROT_READ | PROT_EXEC,
                    MAP_SHARED | MAP_FIXED, memory_descriptor, 0);
  void* data =
      mmap(nullptr, data_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_descriptor, code_size);
  if (code == MAP_FAILED || data == MAP_FAILED) return 1;
  for (const auto& [name, address] : detail::kernel_imports()) {
    dprintf(socket_descriptor, "\"%s\" = %p;\n", name, address);
  }
  // An awkward host: flush to zero, and round downward.
  __builtin_aarch64_set_fpcr((1U << 24) | (2U << 22));
  for (Order order{};
       write(socket_descriptor, "", 1) == 1 && std::fread(&order, sizeof order, 1, stdin) == 1;) {
    run(order, data);
  }
}
