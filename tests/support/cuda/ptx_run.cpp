#include <cstring>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "support/cuda/ptx_code.hpp"

namespace randjit::test::ptx {
namespace {

/// Runs units one after another. Kernels have no barriers or shared memory to tell.
class Machine {
 public:
  Machine(const Code& code, std::span<const u64> arguments, Memory& memory)
      : code_(code),
        registers_(code.registers),
        arguments_(arguments.begin(), arguments.end()),
        local_(code.local_bytes),
        tables_(code.tables),
        memory_(memory) {}

  /// `which` indexes `special_registers`.
  void set_special(int which, u64 x, u64 y, u64 z) {
    std::ranges::copy(std::array{x, y, z}, registers_.begin() + 1 + (3 * which));
  }

  void run_unit() {
    using enum Statement::Kind;
    for (const Statement* next = code_.statements.data();;) {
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
        case exit: return;
      }
    }
  }

 private:
  u64 read(const Operand& operand) const { return operand.extend(registers_[operand.slot]); }
  void write(const Operand& operand, u64 bits) { registers_[operand.slot] = operand.extend(bits); }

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
    if (space == Space::param) bytes = std::as_writable_bytes(std::span(arguments_));
    if (space == Space::global) {
      bytes = tables_;
      address -= table_address;
    }
    if (address % size != 0 || address >= bytes.size()) {
      detail::fail(ErrorKind::device, "PTX strays to byte {} of its parameters, stack or tables",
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
  std::vector<u64> registers_;
  std::vector<u64> arguments_;
  std::vector<std::byte> local_;
  std::vector<std::byte> tables_;
  Memory& memory_;
};

}  // namespace

Module::Module(std::string_view text) : code_(std::make_shared<Code>(parse(text))) {}

const std::string& Module::entry() const { return code_->entry; }
int Module::arch() const { return code_->arch; }
std::size_t Module::parameter_count() const { return code_->parameter_count; }
u64 Module::most_units_per_cube() const { return code_->most_units_per_cube; }

void Module::run_cube(CubeCount position, CubeCount count, CubeDim dim,
                      std::span<const u64> arguments, Memory& memory) const {
  const detail::DefaultFloatEnv float_env;
  Machine machine(*code_, arguments, memory);
  machine.set_special(1, dim.x, dim.y, dim.z);
  machine.set_special(2, position.x, position.y, position.z);
  machine.set_special(3, count.x, count.y, count.z);
  for (u64 unit = 0; unit < dim.units(); ++unit) {
    machine.set_special(0, unit % dim.x, unit / dim.x % dim.y, unit / dim.x / dim.y);
    machine.run_unit();
  }
}

}  // namespace randjit::test::ptx
