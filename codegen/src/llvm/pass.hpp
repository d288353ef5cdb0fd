#pragma once

#include <functional>
#include <map>
#include <optional>

#include "blocks.hpp"
#include "lanes.hpp"

#include "randjit/codegen/detail/llvm.hpp"
#include "swizzle.hpp"
#include "wide.hpp"
#include "writer.hpp"

namespace randjit::detail::llvm {

/// A value's part in a select that is made on addresses.
enum class Pick : u8 { none, choice, address };
std::vector<Pick> find_picks(const Program& program, const LaneAnalysis& lanes);

/// What the functions of one module share.
struct Module {
  const Program& program;
  const CpuTarget& target;
  LaneAnalysis lanes;
  /// Invariant values at the top of the program. A function computes those that it uses on entry.
  std::vector<bool> hoisted{};
  SharedProducts shared_products{};
  std::vector<bool> swizzled{};
  BlockPlan blocks{};
  std::vector<Pick> picks{};
  /// Buffers from this one on are a cube's own memory.
  u64 first_cube_buffer = ~u64{0};
  /// Clean stores may bypass the caches.
  bool may_bypass = false;

  std::set<std::string> declarations{};
};

/// The branches and accesses that a clean pass takes for granted.
std::set<Id> find_assumptions(const Module& module);

/// The `later`s in a region.
std::vector<Id> laters_in(const Program& program, const Region& region);

/// How many vectors of units to work on at once.
int chains_for(const Module& module, const Region& region);

/// The items that a `later` has gathered.
struct ItemQueue {
  Reg entries;
  Reg count;

  /// The queue is drained once it holds this many.
  static constexpr int batch = 512;
  static constexpr int capacity = batch + (32 * max_cpu_lanes);
  static std::string drain_name(Id later) { return fmt::format("drain{}", later); }
};

/// One function, whose parameters are `%arguments` and `%call`.
struct Function {
  explicit Function(Module& owner) : module(owner), w(owner.declarations) {}

  Module& module;
  Writer w;
  /// What the entry block holds, by instruction.
  std::map<Id, std::vector<Reg>> invariants;
  std::map<Id, Reg> splats;
  std::map<Id, ItemQueue> queues;

  /// A word of the `CpuCall` or an argument, loaded on entry.
  Reg call_field(std::size_t byte_offset);
  Reg argument(u64 slot, Type type);
  /// Asks the host whether it has given the launch up.
  Reg poll();
  void drain(Id later);
  void drain_pending(const Region& region);
};

/// A varying value: one vector for each chain.
using Vectors = std::vector<Reg>;
/// A varying line.
using Lines = std::vector<Vectors>;

inline std::vector<Reg> in_chain(const Lines& line, int chain) {
  std::vector<Reg> elements;
  elements.reserve(line.size());
  for (const Vectors& element : line) elements.push_back(element[chain]);
  return elements;
}

/// Emits a region for `chains` vectors of units at once. Each operation is written for every chain
/// in turn, so that the processor always has independent work.
class Pass {
 public:
  Pass(Function& function, int chains, std::set<Id> assumed = {});

  int lanes() const { return width_ * chains_; }

  /// How many of the units from `x` up to `end` are clean, or fewer.
  Reg clean_units(const std::set<Id>& assumed, const Reg& x, const Reg& end);
  /// Runs a region for the units from `x` on, or those of them that are below `end`.
  void run_units(const Region& region, const Reg& x, const std::optional<Reg>& end);
  /// Runs a `later`'s region for the first of the `count` entries at `entries`, and adds to `kept`
  /// those that need another round.
  void run_items(Id later, const Reg& entries, const Reg& count, const ItemQueue& kept);

 private:
  /// The active lanes, of which there is at least one.
  struct Mask {
    /// Empty when all are.
    Vectors vectors;
    /// A cheap flag that is true only if all are.
    std::optional<Reg> all = flag(true);
  };

  // pass.cpp
  void emit(const Region& region);
  void emit(Id id);
  std::vector<Reg> emit_scalars(Id id);
  void emit_vectors(Id id);
  void emit_words(Id id);

  const std::vector<Reg>& scalars(Id id);
  /// The value in lane 0 of something that is not varying.
  const Reg& scalar(Id id) { return scalars(id)[0]; }
  Vectors vectors(Id id);
  Vectors vectors_in_order(Id id, bool swizzled);
  Vectors arithmetic(Id id);
  Vectors across_widths(Id id);
  Reg blend(const Reg& boolean, const Reg& if_true, const Reg& if_false);
  Vectors ramp(const Reg& first, u64 step);
  /// Puts the lanes on the stack, in an array.
  Reg spill(const Vectors& value);
  Vectors per_chain(FunctionRef<Reg(int)> make) const;

  // control.cpp
  void emit_variable(Id id);
  void emit_branch(const Instruction& branch);
  void emit_loop(const Instruction& loop);

  void under(const std::optional<Reg>& all, FunctionRef<Vectors()> condition, bool rare,
             FunctionRef<void()> body);
  void under_first(const Reg& count, FunctionRef<void()> body);
  /// Of a bound check: whether lane 0 passes, and if so how far it is from the limit.
  std::pair<Reg, Reg> distance_to_bound(Id condition);
  std::optional<Reg> holds_for_all(Id condition);
  Vectors among_active(const Vectors& condition);
  Reg any(const Vectors& booleans);
  Reg to_bits(const Vectors& booleans);
  Reg active_bits();
  Reg all_active();

  // clean.cpp
  const Reg& scalar_ahead(Id id);
  Reg units_below(Id condition);

  // picks.cpp
  void pick_address(Id id);
  Vectors picked(Id id);

  // later.cpp
  void emit_later(Id id);

  // cubes.cpp
  void emit_each_unit(const Instruction& each);
  bool is_own_lane(Id masked) const;
  Reg plane_scalar(const Instruction& instruction);
  Vectors plane_vectors(const Instruction& instruction);

  // single.cpp
  /// A value, ready to give its scalar in any lane.
  using ByLane = std::function<Reg(const Reg& lane)>;
  ByLane by_lane(Id id);
  void store_once(const Instruction& store);
  void emit_atomic(const Instruction& atomic);
  Reg lanes_that_update(const Instruction& atomic);

  // fail.cpp
  void emit_fail(const Instruction& fail);

  // aes.cpp
  std::vector<Reg> aes_scalars(const Instruction& round);
  void emit_aes(Id id);
  Lines blocks(std::span<const Id> words, bool whole);
  Lines affine_blocks(const std::array<std::optional<Id>, 4>& words, bool whole);
  Lines transposed(const Lines& rows);

  // memory.cpp
  std::vector<Reg> load_scalars(const Instruction& load);
  void emit_load(Id id);
  Lines packed_booleans(std::span<const Id> booleans);
  void emit_store(Id id);
  void store_lines(Id id, const Lines& line);
  Vectors in_plain_order(Id id);
  Reg address(const Instruction& access, const Reg& origin, const Reg& stride, const Reg& index);
  Reg first_address(const Instruction& access);
  /// The elements that are in bounds from the first lane's index on.
  Reg room(const Instruction& access);
  bool is_whole(Id id) const;
  void store_narrow(const Instruction& store);
  Reg is_contiguous(const Instruction& access);
  void move_lines(const Instruction& access, const Reg& lines);
  Vectors addresses_from(const Vectors& origin, const Instruction& access, int element,
                         const Reg& elsewhere);
  Vectors addresses(const Instruction& access, int element, const Reg& elsewhere);

  // scatter.cpp
  Reg has_whole_lines(const Instruction& access);
  void scatter_lines(const Instruction& store, const Lines& line);
  void scatter(const Reg& value_array, Type value_type, const Vectors& pointers);

  Function& function_;
  Writer& w;
  const Program& program_;
  const LaneAnalysis& spreads_;
  const std::vector<bool>& swizzled_;
  WideOrder wide_;
  int width_;
  int chains_;
  std::set<Id> assumed_;

  Reg x_;
  Lines item_;
  Mask mask_;
  /// By instruction: its scalar or its vectors; a variable's stack slots; a uniform load's line.
  std::map<Id, std::vector<Reg>> values_;
  std::map<Id, Lines> lines_;
  std::map<Id, Lines> blocks_;
  /// On Arm, a round's vectors before their keys, and those keys.
  std::map<Id, std::vector<std::pair<Reg, Reg>>> unkeyed_;
  std::map<Id, Reg> addresses_;
  std::map<Id, std::vector<Products>> products_;
  /// The results of 64-bit comparisons at that width.
  std::map<Id, Vectors> wide_masks_;
};

}  // namespace randjit::detail::llvm
