#pragma once

#include <optional>
#include <vector>

#include "support/cuda/ptx.hpp"

namespace randjit::test::ptx {

struct Type {
  enum class Kind : u8 { bits, signed_integer, real };
  Kind kind = Kind::bits;
  int width = 64;
};

std::optional<Type> parse_type(std::string_view suffix);

/// Operands, each extended to 64 bits as its type says.
struct Inputs {
  u64 a, b, c, d;
  /// From the opcode's last suffix.
  Type type;
  /// From its first, which differs in conversions.
  Type to;
};
using Compute = u64 (*)(const Inputs&);

struct Operation {
  /// A letter for the result and for each operand: `t` the last suffix, `T` the first, `w` twice
  /// as wide as `t`, `u` a u32, `p` a predicate.
  std::string_view signature;
  Compute compute;
};

/// `name` is an opcode without its type suffixes.
std::optional<Operation> find_operation(std::string_view name, std::span<const Type> types);

/// A register, read or written as a type. Constants have registers too.
struct Operand {
  u32 slot = 0;
  u64 mask = ~u64{0};
  u64 sign = 0;

  u64 extend(u64 bits) const { return ((bits & mask) ^ sign) - sign; }
};

enum class Space : u8 { global, param, local, shared };

struct Statement {
  enum class Kind : u8 {
    compute,
    pack,
    unpack,
    load,
    store,
    compare_and_swap,
    atomic,
    branch,
    barrier,
    shuffle,
    butterfly,
    ballot,
    exit
  };
  Kind kind = Kind::exit;
  /// It runs when this register's low bit equals `expected`.
  u32 guard = 0;
  bool expected = false;
  Compute compute = nullptr;
  Type type;
  Type to;
  /// The result, the address or the packed word, then the operands or the vector's elements.
  std::array<Operand, 5> operands;
  int elements = 1;
  Space space = Space::global;
  /// Added to an address, or a branch's target.
  u64 offset = 0;
};

/// Register 0 holds zero. These follow it, three axes each.
inline constexpr std::array<std::string_view, 4> special_registers{"%tid", "%ntid", "%ctaid",
                                                                   "%nctaid"};

inline constexpr u64 table_address = u64{1} << 63;

struct Code {
  std::string entry;
  int arch = 0;
  std::size_t parameter_count = 0;
  u64 most_units_per_cube = 1024;
  std::size_t local_bytes = 0;
  std::size_t shared_bytes = 0;
  /// Some statement makes a unit wait for others.
  bool waits = false;
  /// The module's own arrays, which lie in global memory from `table_address` on.
  std::vector<std::byte> tables;
  /// Each register's first value.
  std::vector<u64> registers;
  std::vector<Statement> statements;
};

Code parse(std::string_view text);

}  // namespace randjit::test::ptx
