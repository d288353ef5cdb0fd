#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "randjit/core/cube.hpp"

namespace randjit::detail {

/// Which types an arithmetic operation takes. Its operands all have one type, which is also the
/// result's, except in comparisons. The other operations have rules of their own, and give: a value
/// (`special`); a variable or a line (`handle`); nothing (`statement`); or nothing, and yet change
/// what a launch does (`effect`).
enum class Signature : u8 {
  number,
  integer,
  logic,
  real,
  comparison,
  special,
  handle,
  statement,
  effect,
};

// Every operation is defined on every input, by `evaluate` and the reference interpreter.
// f16 and bf16 are storage types: they are cast to and from f32, selected and moved, no more.
// The floats of 8 bits are never cast. Booleans are never cast or compared.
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
  X(aes_round, 8, handle)     /* a line of four u32, from a state and a key of four each; */     \
                              /* `immediate` is 1 in the last round, which mixes no columns */    \
  X(declare, 1, handle)       /* a variable with its first value */                               \
  X(get, 1, special)          /* variable */                                                      \
  X(set, 2, statement)        /* variable, value */                                               \
  X(load, 4, handle)          /* a line: see Access */                                            \
  X(element, 1, special)      /* value number `immediate` of a line */                            \
  X(store, 4, effect)         /* see Access; the `width` values follow its four operands */       \
  X(branch, 1, statement)     /* runs region 0 if the operand is true, else region 1 */           \
  X(loop, 1, statement)       /* runs region 0; stops unless the operand is true; runs region */  \
                              /* 1; repeats. The operand may be defined in region 0 */            \
  X(later, 4, statement)      /* see Later */                                                     \
  X(item, 0, special)         /* u32, in a `later`: the item, or if `immediate` is 1 its round */ \
  X(fail, 6, effect)          /* the words of a `Failure`. The unit goes on; the launch fails */  \
  X(atomic, 5, effect)        /* like a store of one value, which `combine` joins to the old */   \
  X(interrupted, 0, special)  /* whether the host has given the launch up, so that nothing */    \
                              /* more of it counts. A GPU never does */                           \
  X(cube_number, 0, special)  /* u64 position of the cube on x. It is invariant, and so only */   \
                              /* for programs that run a cube at a time */                        \
  X(barrier, 0, effect)       /* waits for the cube's units, and shows each what all have stored */ \
  X(shuffle, 2, special)      /* value, lane: that value of the unit at the u32 lane, modulo */   \
                              /* 32, of this plane. Like the next, it moves 32 or 64 bits, and */ \
                              /* its result must not be used if the plane has no such unit */     \
  X(exchange, 1, special)     /* the value of the unit whose lane is this one's ^ `immediate` */  \
  X(ballot, 1, special)       /* u32 with a bit for each lane whose boolean is true. If */        \
                              /* `immediate` is 1, the plane's earlier stores are done first */   \
  X(each_unit, 1, statement)  /* see `cut_at_barriers`, the only source of these */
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

/// Whether an operation has a result that others may take as an operand.
inline bool gives_value(Op op) { return info(op).signature <= Signature::special; }

/// Whether all the units of a plane must reach the operation together.
constexpr bool spans_plane(Op op) { return op >= Op::shuffle && op <= Op::ballot; }

constexpr bool is_access(Op op) { return op == Op::load || op == Op::store || op == Op::atomic; }

/// What an `atomic` does. Each commutes with itself, so the order of the units cannot show.
enum class Combine : u8 { add, min, max, bit_and, bit_or, bit_xor };
std::string_view name_of(Combine combine);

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
  /// An access is to `Program::shared[immediate]`, and not to a parameter.
  bool shared = false;
  Combine combine = Combine::add;
  /// A branch's region 0, or a `later`, almost never runs.
  bool rare = false;
  /// The result depends only on arguments, positions on y and z, and read-only memory.
  bool invariant = false;
};

inline bool orders_stores(const Instruction& instruction) {
  return instruction.op == Op::ballot && instruction.immediate == 1;
}

/// The first operands of an access to buffer parameter `immediate`. Value j of the line is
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
/// `bits`, some time before the next barrier or the end of the launch. An item starts in the round
/// that bit j of `ahead` gives, and while `again` comes out true it is run in the next round too.
/// The region, which may define `again`, reads only `item` and invariant values from outside, and
/// no `later` is nested in it. That lets a CPU gather sparse work from many units into full
/// vectors.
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
  /// What errors call a buffer.
  std::string name{};
};

/// As in `f32`, `in f32` or `out f32`.
std::string to_string(Parameter::Kind kind, DType type);

/// Memory of one cube.
struct SharedArray {
  DType type;
  u32 length;
  /// Otherwise the program writes each element before it uses what it reads there.
  bool starts_as_zeros = true;

  /// With what pads it to the next array.
  u64 bytes() const { return ceil_div(u64{length} * size_of(type), 8) * 8; }
};

/// CUDA passes at most 4 KiB of arguments.
inline constexpr std::size_t max_parameters = 500;

struct Program {
  /// A C identifier, for profilers and listings.
  std::string name;
  CubeDim cube_dim;
  std::vector<Parameter> parameters;
  std::vector<SharedArray> shared;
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

/// Rejects a program that breaks a rule above, or in which a barrier or a plane operation may be
/// reached by only some of the units that it is for. Backends may assume that it passed.
void verify(const Program& program);

/// Rejects one instruction whose operands have the wrong number or types.
void verify_types(const Program& program, const Instruction& instruction);

/// Whether a region holds, at any depth, an instruction whose operation `matches`.
bool contains(const Program& program, const Region& region, bool (*matches)(Op));

/// Whether the units of a cube work together, so that they cannot run one after another.
bool cooperates(const Program& program);

u64 shared_bytes(const Program& program);

/// A listing that differs whenever the programs do.
std::string to_string(const Program& program);

}  // namespace randjit::detail
