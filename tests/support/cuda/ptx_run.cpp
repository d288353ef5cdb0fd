#include <cstring>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "support/cuda/ptx_code.hpp"

namespace randjit::test::ptx {
namespace {

/// One unit, which runs until it must wait for others.
class Machine {
 public:
  Machine(const Code& code, std::span<const u64> arguments, std::span<std::byte> shared,
          Memory& memory)
      : code_(code),
        shared_(shared),
        registers_(code.registers),
        arguments_(arguments.begin(), arguments.end()),
        local_(code.local_bytes),
        tables_(code.tables),
        memory_(memory) {}

  /// `which` indexes `special_registers`.
  void set_special(int which, u64 x, u64 y, u64 z) {
    std::ranges::copy(std::array{x, y, z}, registers_.begin() + 1 + (3 * which));
  }

  void start(CubeDim dim, u64 unit) {
    set_special(0, unit % dim.x, unit / dim.x % dim.y, unit / dim.x / dim.y);
    next_ = code_.statements.data();
  }

  /// The statement that `run` stopped at.
  const Statement& waits_at() const { return next_[-1]; }

  void run() {
    using enum Statement::Kind;
    for (const Statement* next = next_;;) {
      const Statement& statement = *next++;
      if ((registers_[statement.guard] & 1) != u64{statement.expected}) continue;
      const auto& operands = statement.operands;
      switch (statement.kind) {
        case compute:
          write(operands[0],
                statement.compute({read(operands[1]), read(operands[2]), read(operands[3]),
                                   read(operands[4]), statement.type, statement.to}));
          break;
        case pack:
        case unpack: move_vector(statement); break;
        case load:
        case store: access(statement); break;
        case compare_and_swap: swap_if_equal(statement); break;
        case branch: next = &code_.statements[statement.offset]; break;
        case atomic: update(statement); break;
        case barrier:
        case shuffle:
        case butterfly:
        case ballot:
        case exit: next_ = next; return;
      }
    }
  }

  u64 read(const Operand& operand) const { return operand.extend(registers_[operand.slot]); }
  void write(const Operand& operand, u64 bits) { registers_[operand.slot] = operand.extend(bits); }

 private:
  void move_vector(const Statement& statement) {
    const bool packs = statement.kind == Statement::Kind::pack;
    u64 word = packs ? 0 : read(statement.operands[0]);
    for (int n = 0; n < statement.elements; ++n) {
      if (packs) {
        word |= read(statement.operands[n + 1]) << (n * statement.type.width);
      } else {
        write(statement.operands[n + 1], word >> (n * statement.type.width));
      }
    }
    if (packs) write(statement.operands[0], word);
  }

  std::byte* locate(Space space, u64 address, std::size_t size) {
    if (space == Space::global && address < table_address) return memory_.at(address, size);
    std::span<std::byte> bytes = local_;
    if (space == Space::shared) {
      bytes = shared_;
      address = static_cast<u32>(address);
    }
    if (space == Space::param) bytes = std::as_writable_bytes(std::span(arguments_));
    if (space == Space::global) {
      bytes = tables_;
      address -= table_address;
    }
    if (address % size != 0 || address >= bytes.size()) {
      detail::fail(ErrorKind::device,
                   "PTX strays to byte {} of its parameters, stack, tables or shared memory",
                   address);
    }
    return &bytes[address];
  }

  void access(const Statement& statement) {
    const std::size_t size = statement.type.width / 8;
    std::byte* bytes = locate(statement.space, read(statement.operands[0]) + statement.offset,
                              size * statement.elements);
    for (int n = 1; n <= statement.elements; ++n, bytes += size) {
      u64 bits = read(statement.operands[n]);
      if (statement.kind == Statement::Kind::store) {
        std::memcpy(bytes, &bits, size);
      } else {
        std::memcpy(&bits, bytes, size);
        write(statement.operands[n], bits);
      }
    }
  }

  void update(const Statement& statement) {
    const auto& operands = statement.operands;
    const std::size_t size = statement.type.width / 8;
    std::byte* bytes = locate(statement.space, read(operands[1]) + statement.offset, size);
    u64 old = 0;
    std::memcpy(&old, bytes, size);
    const u64 bits = statement.compute(
        {operands[0].extend(old), read(operands[2]), 0, 0, statement.type, statement.to});
    std::memcpy(bytes, &bits, size);
    write(operands[0], old);
  }

  void swap_if_equal(const Statement& statement) {
    const auto& [old, address, expected, desired, unused] = statement.operands;
    std::byte* bytes = memory_.at(read(address), sizeof(u64));
    u64 found = 0;
    std::memcpy(&found, bytes, sizeof found);
    const u64 stored = found == read(expected) ? read(desired) : found;
    std::memcpy(bytes, &stored, sizeof stored);
    write(old, found);
  }

  const Code& code_;
  std::span<std::byte> shared_;
  const Statement* next_ = code_.statements.data();
  std::vector<u64> registers_;
  std::vector<u64> arguments_;
  std::vector<std::byte> local_;
  std::vector<std::byte> tables_;
  Memory& memory_;
};

void require_together(std::span<const Machine> units) {
  for (const Machine& unit : units) {
    if (&unit.waits_at() != &units[0].waits_at()) {
      detail::fail(ErrorKind::device,
                   "PTX has units that wait at different places, and would hang");
    }
  }
}

void exchange(std::span<Machine> plane) {
  using enum Statement::Kind;
  constexpr u64 junk = 0xBAD0BAD0;
  const Statement& statement = plane[0].waits_at();
  const auto& [result, value, lane, clamp, members] = statement.operands;
  std::vector<u64> values;
  u64 votes = 0;
  for (const Machine& unit : plane) {
    votes |= (unit.read(value) & 1) << values.size();
    values.push_back(unit.read(value));
  }
  for (std::size_t own = 0; own < plane.size(); ++own) {
    Machine& unit = plane[own];
    const bool is_whole = statement.kind == ballot
                              ? unit.read(lane) == 0xFFFFFFFF
                              : unit.read(members) == 0xFFFFFFFF && unit.read(clamp) == 31;
    if (!is_whole) detail::fail(ErrorKind::device, "PTX names part of a plane");
    const u64 source = (statement.kind == butterfly ? own ^ unit.read(lane) : unit.read(lane)) % 32;
    const u64 moved = source < plane.size() ? values[source] : junk;
    unit.write(result, statement.kind == ballot ? votes : moved);
  }
}

/// Up to the next barrier, or to the end.
void run_plane(std::span<Machine> plane) {
  using enum Statement::Kind;
  for (;;) {
    for (Machine& unit : plane) unit.run();
    const auto has_ended = [](const Machine& unit) { return unit.waits_at().kind == exit; };
    if (std::ranges::all_of(plane, has_ended)) return;
    require_together(plane);
    if (plane[0].waits_at().kind == barrier) return;
    exchange(plane);
  }
}

/// The last plane goes first, so that a missing barrier shows.
void run_together(std::span<Machine> units) {
  for (;;) {
    for (std::size_t plane = ceil_div(units.size(), 32); plane-- > 0;) {
      run_plane(units.subspan(32 * plane, std::min<std::size_t>(32, units.size() - (32 * plane))));
    }
    const auto waits = [](const Machine& unit) {
      return unit.waits_at().kind == Statement::Kind::barrier;
    };
    if (std::ranges::none_of(units, waits)) return;
    require_together(units);
  }
}

}  // namespace

Module::Module(std::string_view text) : code_(std::make_shared<Code>(parse(text))) {}

const std::string& Module::entry() const { return code_->entry; }
int Module::arch() const { return code_->arch; }
std::size_t Module::parameter_count() const { return code_->parameter_count; }
u64 Module::most_units_per_cube() const { return code_->most_units_per_cube; }

void Module::run_cube(CubeCount position, CubeCount count, CubeDim dim,
                      std::span<const u64> arguments, Memory& memory) const {
  const detail::DefaultFloatEnv float_env;
  std::vector<std::byte> shared(code_->shared_bytes, std::byte{0xBD});
  Machine machine(*code_, arguments, shared, memory);
  machine.set_special(1, dim.x, dim.y, dim.z);
  machine.set_special(2, position.x, position.y, position.z);
  machine.set_special(3, count.x, count.y, count.z);
  std::vector<Machine> waiting;
  for (u64 unit = 0; unit < dim.units(); ++unit) {
    machine.start(dim, unit);
    code_->waits ? waiting.push_back(machine) : machine.run();
  }
  run_together(waiting);
}

}  // namespace randjit::test::ptx
