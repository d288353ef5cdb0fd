#include <fmt/format.h>

#include <algorithm>

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/device.hpp"
#include "support/random_program.hpp"

namespace randjit::test {
namespace {

using detail::Parameter;
using Buffers = std::vector<std::vector<u64>>;

/// What each buffer holds after a launch.
Buffers run(const Client& client, const RandomProgram& made) {
  std::vector<Handle> handles(made.arguments.size());
  std::vector<u64> words;
  for (std::size_t n = 0; n < handles.size(); ++n) {
    const bool scalar = made.program.parameters[n].kind == Parameter::Kind::scalar;
    if (!scalar) handles[n] = client.create_from(made.arguments[n]);
    words.push_back(scalar ? made.arguments[n][0] : std::bit_cast<u64>(handles[n].data()));
  }
  client.device()
      .kernel(detail::KernelId(to_string(made.program)), [&] { return made.program; })
      ->launch({words, made.count, client.queue()});
  Buffers buffers;
  for (const Handle& handle : handles) {
    buffers.push_back(handle.size() != 0 ? client.read<u64>(handle) : std::vector<u64>());
  }
  return buffers;
}

}  // namespace

std::string first_difference(const Client& client, const RandomProgram& made) {
  const Buffers want = run(open_device("reference"), made);
  const Buffers got = run(client, made);
  for (std::size_t n = 0; n < want.size(); ++n) {
    const auto [wanted, found] = std::ranges::mismatch(want[n], got[n]);
    if (wanted == want[n].end()) continue;
    return fmt::format("buffer ${} at byte {} holds {:x} and not {:x} after\n{}", n,
                       8 * (wanted - want[n].begin()), *found, *wanted, to_string(made.program));
  }
  return {};
}

u64 setting(const char* name, u64 otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace randjit::test
