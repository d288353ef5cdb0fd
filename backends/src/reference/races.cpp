#include "races.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

std::string verb(Op op, Combine combine) {
  if (op == Op::atomic) return fmt::format("applies atomic_{} to", name_of(combine));
  return op == Op::load ? "reads" : "writes";
}

}  // namespace

void RaceWatch::start_cube(u64 cube) {
  cube_ = cube;
  pass_barrier();
}

bool RaceWatch::are_unordered(const Touch& earlier, const Touch& now, bool shared) {
  if (earlier.epoch == 0) return false;
  if (earlier.cube != now.cube) return !shared;
  return earlier.epoch == now.epoch && earlier.unit != now.unit;
}

void RaceWatch::note(const Instruction& access, u32 unit, u64 address, u64 element, bool changes) {
  const u64 size = size_of(access.type);
  const u64 page = (address / size / page_elements * sizeof(u64)) + size - 1;
  const u64 place = address / size % page_elements;
  const Touch now{cube_, epoch_, static_cast<u16>(unit), access.combine};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const bool is_own = kinds[kind] == access.op;
    const auto found = is_own ? pages_[kind].try_emplace(page).first : pages_[kind].find(page);
    if (found == pages_[kind].end()) continue;
    Touches& touches = found->second[place];
    for (const Touch& earlier : touches) {
      const bool commutes =
          is_own && (access.op == Op::store ? !changes : earlier.combine == now.combine);
      if (!commutes && are_unordered(earlier, now, access.shared)) {
        report(access, element, now, kinds[kind], earlier);
      }
    }
    if (is_own) touches[are_unordered(touches[0], now, access.shared) ? 1 : 0] = now;
  }
}

void RaceWatch::report(const Instruction& access, u64 element, const Touch& now, Op other_op,
                       const Touch& other) const {
  std::string memory = fmt::format("shared memory {}", access.immediate);
  if (!access.shared) memory = program_.parameters[access.immediate].name;
  if (memory.empty()) memory = fmt::format("buffer {}", access.immediate);
  reject("{} has a race: unit {} of cube {} {} element {} of {}, and unit {} of cube {} {} it; {}",
         program_.name, other.unit, other.cube, verb(other_op, other.combine), element, memory,
         now.unit, now.cube, verb(access.op, now.combine),
         other.cube == now.cube
             ? "put a sync_cube between them, or use one kind of atomic operation"
             : "cubes run in no order, so use one kind of atomic operation, or two launches");
}

}  // namespace randjit::detail
