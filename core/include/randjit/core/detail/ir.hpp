#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "randjit/core/cube.hpp"

namespace randjit::detail {

/// Which types an arithmetic operation takes. Its operands all have one type, which is also the
/// result's, except in comparisons.
enum class Signature : u8 { number, integer, logic, real, comparison, special };

// Every operation is defined on every input, by `evaluate` and the reference interpreter.
// f16 and bf16 are storage types: they are cast to and from f32, selected and moved, no more.
// Booleans are never cast or compared.
// clang-format off
#define RANDJIT_OPS(X)                                                                            \
  X(constant, 0, special)     /* `immediate` holds the bits */                                    \
  X(argument, 0, special)     /* scalar parameter number `immediate` */                           \
  X(absolute_pos, 0, special) /* u64 position in the whole grid, on axis `immediate` */           \
  X(cube_count, 0, special)   /* u64, on axis `immediate` */                                      \
  X(add, 2, number)           /* integers wrap */                                                 \
  X(sub, 2, number)                                                                               \
  X(mul, 2, number)                                                                               \
  X(div, 2, number)           /* integers truncate; x / 0 = 0; minimum / -1 = minimum */          \
  X(rem, 2, integer)          /* x - (x / y) * y, so x % 0 = x */                                 \
  X(mul_hi, 2, integer)       /* the upper half of the double-width product */                    \
  X(bit_and, 2, logic)                                                                            \
  X(bit_or, 2, logic)                                                                             \
  X(bit_xor, 2, logic)                                                                            \
  X(shl, 2, integer)          /* counts are taken modulo the width */                             \
  X(shr, 2, integer)          /* arithmetic for signed types */                                   \
  X(rotl, 2, integer)                                                                             \
  X(leading_zeros, 1, integer) /* the width, for 0 */                                             \
  X(popcount, 1, integer)                                                                         \
  X(neg, 1, real)                                                                                 \
  X(abs, 1, real)                                                                                 \
  X(sqrt, 1, real)                                                                                \
  X(floor, 1, real)                                                                               \
  X(round_even, 1, real)                                                                          \
  X(fma, 3, real)                                                                                 \
  X(assume_number, 1, real)   /* the identity; tells the builder that no NaN comes through */     \
  X(eq, 2, comparison)                                                                            \
  X(ne, 2, comparison)        /* the only comparison that is true of a NaN */                     \
  X(lt, 2, comparison)                                                                            \
  X(le, 2, comparison)                                                                            \
  X(select, 3, special)       /* condition, if true, if false */                                  \
  X(cast, 1, special)         /* to floats: nearest; float to integer: truncates, saturates, */   \
                              /* NaN gives 0; between integers: extends the source, wraps */      \
  X(bitcast, 1, special)                                                                          \
  X(join, 2, special)         /* u64 from u32 low and high halves */                              \
  X(aes_round, 8, special)    /* a line of four u32, from a state and a key of four each; */     \
                              /* `immediate` is 1 in the last round, which mixes no columns */    \
  X(declare, 1, special)      /* a variable with its first value */                               \
  X(get, 1, special)          /* variable */                                                      \
  X(set, 2, special)          /* variable, value */                                               \
  X(load, 4, special)         /* a line: see Access */                                            \
  X(element, 1, special)      /* value number `immediate` of a line */                            \
  X(store, 4, special)        /* see Access; the `width` values follow its four operands */       \
  X(branch, 1, special)       /* runs region 0 if the operand is true, else region 1 */           \
  X(loop, 1, special)         /* runs region 0; stops unless the operand is true; runs region */  \
                              /* 1; repeats. The operand may be defined in region 0 */            \
  X(later, 4, special)        /* see Later */                                                     \
  X(item, 0, special)         /* u32, in a `later`: the item, or if `immediate` is 1 its round */ \
  X(fail, 6, special)         /* the words of a `Failure`. The unit goes on; the launch fails */
// clang-format on

enum class Op : u8 {
#define RANDJIT_OP_NAME(name, arity, signature) name,
  RANDJIT_OPS(RANDJIT_OP_NAME)
#undef RANDJIT_OP_NAME
};

struct OpInfo {
  std::string_view name;
  std::size_t arity;
  Signature signature;
};
const OpInfo& info(Op op);

/// Whether `evaluate` computes the operation from its operands alone.
constexpr bool is_arithmetic(Op op) { return op >= Op::add && op <= Op::join; }

/// An index into `Program::instructions`.
using Id = u32;
/// Instructions in order. A value is visible to what follows it in its region, at any depth.
using Region = std::vector<Id>;

struct Instruction {
  Op op = Op::constant;
  /// The type of the result, the variable or the memory.
  DType type = DType::boolean;
  std::vector<Id> operands{};
  u64 immediate = 0;
  std::vector<Region> regions{};
  /// Values in the line that is made or stored.
  u16 width = 1;
  /// A load or store honours `Access::length`.
  bool checked = true;
  /// A branch's region 0, or a `later`, almost never runs.
  bool rare = false;
  /// The result depends only on arguments, positions on y and z, and read-only memory.
  bool invariant = false;
};

/// The first operands of a load or store on buffer parameter `immediate`. Value j of the line is
/// element `origin + stride * (index + j)` of the buffer. The sum `index + j` wraps in its own
/// type, u32 or u64, and the rest wraps in u64. Where that sum is not below `length`, a checked
/// load gives zero and a checked store does nothing. Booleans are bytes, and nonzero is true.
struct Access {
  Id origin;
  Id stride;
  Id index;
  Id length;

  static constexpr std::size_t operand_count = 4;
  explicit Access(const Instruction& instruction)
      : origin(instruction.operands[0]),
        stride(instruction.operands[1]),
        index(instruction.operands[2]),
        length(instruction.operands[3]) {}
};

/// The operands of a `later`, which runs its region for the item `base + j` of each set bit j of
/// `bits`, some time between this point and the end of the launch. An item starts in the round that
/// bit j of `ahead` gives, and while `again` comes out true it is run in the next round too. The
/// region, which may define `again`, reads only `item` and invariant values from outside, and no
/// `later` is nested in it. That lets a CPU gather sparse work from many units into full vectors.
struct Later {
  Id bits;
  Id base;
  Id ahead;
  Id again;

  explicit Later(const Instruction& instruction)
      : bits(instruction.operands[0]),
        base(instruction.operands[1]),
        ahead(instruction.operands[2]),
        again(instruction.operands[3]) {}
};

inline constexpr int max_line_width = 64;

/// Each parameter is passed as one 64-bit word, a scalar in the low bits and zero above.
struct Parameter {
  enum class Kind : u8 { scalar, input, output };
  Kind kind;
  DType type;
};

/// CUDA passes at most 4 KiB of arguments.
inline constexpr std::size_t max_parameters = 500;

struct Program {
  /// A C identifier, for profilers and listings.
  std::string name;
  CubeDim cube_dim;
  std::vector<Parameter> parameters;
  /// Holds dead instructions too: only those that `body` reaches count.
  std::vector<Instruction> instructions;
  Region body;
  /// What `fail` can say. Empty if the program has none.
  std::vector<std::string> messages;

  const Instruction& operator[](Id id) const { return instructions[id]; }

  /// Calls `visit(id)` on each instruction of `region` in order, before those nested in it.
  template <class Visit>
  void walk(const Region& region, const Visit& visit) const {
    for (const Id id : region) {
      visit(id);
      for (const Region& nested : instructions[id].regions) walk(nested, visit);
    }
  }
};

/// Rejects a program that breaks a rule above. Backends may assume that it passed.
void verify(const Program& program);

/// Rejects one instruction whose operands have the wrong number or types.
void verify_types(const Program& program, const Instruction& instruction);

/// Unlinks whatever no store or `fail` depends on.
void remove_dead_code(Program& program);

/// A listing that differs whenever the programs do.
std::string to_string(const Program& program);

}  // namespace randjit::detail
