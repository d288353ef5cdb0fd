#pragma once

#include <map>
#include <optional>

#include "randjit/core/control.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// Records the operations on Values while it lives, as this thread's current trace. It numbers
/// values, so that each is computed once, and lifts invariant ones to the top of the program.
class Builder {
 public:
  Builder(std::string_view name, CubeDim cube_dim);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// This thread's trace, or null.
  static Builder* active();
  /// This thread's trace; an error if there is none.
  static Builder& current();

  /// The verified program, without dead code.
  Program finish();
  const Program& program() const { return program_; }

  /// Adds a parameter. Arguments are passed in the order of these calls.
  Value add_scalar(DType type);
  u32 add_buffer(DType type, Parameter::Kind kind);
  void name_buffer(u32 buffer, std::string name) {
    program_.parameters.at(buffer).name = std::move(name);
  }
  u32 add_shared(const SharedArray& array);

  /// Whether long, regular code such as a cipher's rounds goes in a loop. A CPU's compiler writes
  /// each instruction for several vectors; a GPU's writes it once, and lifts more out of straight
  /// code.
  bool rolls_loops = true;
  /// Whether the library may take shared memory of its own, where that is only for speed.
  bool lends_shared = false;

  /// The number that `fail` knows a message by.
  u64 add_message(const std::string& message);

  /// Adds an operation without effects, or finds it already there.
  Value pure(Op op, DType type, std::span<const Value> operands, u64 immediate = 0, u16 width = 1);
  /// Adds `instruction` at the current point, with these operands after any that it has.
  Value append(Instruction instruction, std::span<const Value> operands);

  /// Traces a nested region. `guard`, if given, is true whenever the region runs.
  Region region(FunctionRef<void()> trace, std::optional<Value> guard = {}, bool rare = false);
  /// Adds to a region that `region` returned, before its owner is appended.
  void extend(Region& region, FunctionRef<void()> trace);

  /// How many regions are open around the current point.
  std::size_t depth() const { return scopes_.size() - 1; }
  /// Whether the current point may be reached more than once each time that `depth` is.
  bool repeats_within(std::size_t depth) const;
  /// Traces into the open region at `depth`, so ahead of the constructs still open inside it.
  void outside(std::size_t depth, FunctionRef<void()> trace);
  /// An invariant condition that holds whenever the current point is reached from `depth`.
  Value invariant_guard(std::size_t depth);

  /// The instruction behind a value that is visible here.
  Id id_of(const Value& value);
  Value value_of(Id id) const;
  /// How many regions are open around the instruction of a value that is visible here.
  std::size_t depth_of(const Value& value) { return facts_[id_of(value)].depth; }
  /// The instruction that computed a value; null for a constant.
  const Instruction* definition(const Value& value);

  /// Notes in a Value that it was assigned at the current point.
  void mark_assigned(Value& value) const;
  /// Rejects a Value that was assigned in a region that has ended.
  void require_current(const Value& value) const;
  /// The value without that note, for code that carries it out of the region in a Var.
  static Value unmarked(Value value);

  /// What is known of a float's NaNs.
  enum class Nan : u8 { never, same_bits_everywhere, backend_specific };
  Nan nan_of(const Value& value);

 private:
  using Number = std::tuple<Op, DType, u64, std::vector<Id>>;
  struct Scope {
    Region region;
    std::map<Number, Id> numbers;
    std::optional<Value> guard;
    bool rare = false;
    /// An index into `ended_`.
    std::size_t serial = 0;
  };
  struct Facts {
    /// The depth of the region that holds the instruction, or `closed`.
    std::size_t depth;
    Nan nan;
  };
  static constexpr std::size_t closed = ~std::size_t{0};

  Id place(Instruction instruction, std::size_t depth);
  Id numbered(Instruction instruction);
  Nan nan_of(const Instruction& instruction) const;
  void set_depth(const Region& region, std::size_t depth);

  DefaultFloatEnv float_env_;
  Builder* outer_;
  u32 serial_;
  Program program_;
  std::vector<Facts> facts_;
  std::vector<Scope> scopes_;
  std::vector<bool> ended_{false};
};

/// While it lives nothing is being traced, so loops and variables run on the host.
class SuspendTrace {
 public:
  SuspendTrace();
  ~SuspendTrace();
  SuspendTrace(const SuspendTrace&) = delete;
  SuspendTrace& operator=(const SuspendTrace&) = delete;

 private:
  Builder* suspended_;
};

/// The u32 operands of a `later`.
struct Items {
  Value bits;
  Value base;
  Value ahead = 0;
};

/// Runs `body(item, round)` as `Later` describes. It returns whether the item needs another round.
void later(const Items& items, bool rare, FunctionRef<Value(Value, Value)> body);

/// As the operation of that name says. Asking costs a call, so a loop asks once in many turns.
Value interrupted();

/// The float with any backend-specific NaN replaced by the canonical one.
Value canonical(Value value);

/// A strided run of a buffer's elements, as `Access` describes.
struct Run {
  u32 buffer = 0;
  Value origin = 0;
  Value stride = 1;
  Value length{};
  bool checked = true;
  /// `buffer` is the number of a shared array.
  bool shared = false;

  /// The elements from `index` on. It has the type of `length`.
  Line load(Value index, int width) const;
  void store(Value index, std::span<const Value> values) const;
  void atomic(Combine combine, Value index, Value value) const;
};

}  // namespace randjit::detail
