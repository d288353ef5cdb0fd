// The table of operations, and questions about a whole program.

#include <algorithm>

#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

const OpInfo& info(Op op) {
#define RANDJIT_OP_INFO(name, arity, signature) OpInfo{#name, arity, Signature::signature},
  static constexpr std::array table{RANDJIT_OPS(RANDJIT_OP_INFO)};
#undef RANDJIT_OP_INFO
  return table.at(static_cast<std::size_t>(op));
}

std::string_view name_of(Combine combine) {
  constexpr auto names = std::to_array<std::string_view>({"add", "min", "max", "and", "or", "xor"});
  return names.at(static_cast<std::size_t>(combine));
}

bool contains(const Program& program, const Region& region, bool (*matches)(Op)) {
  bool found = false;
  program.walk(region, [&](Id id) { found = found || matches(program[id].op); });
  return found;
}

bool cooperates(const Program& program) {
  return !program.shared.empty() || contains(program, program.body, [](Op op) {
    return op == Op::cube_number || op == Op::barrier || spans_plane(op);
  });
}

u64 shared_bytes(const Program& program) {
  u64 bytes = 0;
  for (const SharedArray& array : program.shared) bytes += array.bytes();
  return bytes;
}

}  // namespace randjit::detail
