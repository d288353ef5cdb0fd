// Traces a program again, phase by phase, so that the builder folds and lifts what the cut allows.

#include <algorithm>
#include <map>
#include <set>

#include "../trace/apply.hpp"
#include "phases.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/passes.hpp"
#include "uniformity.hpp"

namespace randjit::detail {
namespace {

constexpr u64 cache_line = 64;
/// For the loads of a last plane that is not full.
constexpr u32 slack = plane_size * max_line_width * sizeof(u64);

class Cutter {
 public:
  explicit Cutter(const Program& source)
      : source_(source), phases_(source), builder_({}, source.cube_dim) {}

  CutProgram cut() {
    for (const std::string& message : source_.messages) builder_.add_message(message);
    for (const Parameter& parameter : source_.parameters) {
      if (parameter.kind == Parameter::Kind::scalar) {
        builder_.add_scalar(parameter.type);
      } else {
        builder_.add_buffer(parameter.type, parameter.kind);
      }
    }
    while (cube_pos_.size() < 3) cube_pos_.push_back(builder_.add_scalar(DType::u64));
    const auto first_buffer = static_cast<u32>(builder_.program().parameters.size());

    shared_.resize(source_.shared.size());
    place_shared(true);
    const u32 zeroed = block_bytes_;
    place_shared(false);

    run_cube(source_.body);
    Program program = builder_.finish();
    program.name = source_.name;
    return {std::move(program), first_buffer, block_bytes_ + slack, zeroed};
  }

 private:
  /// An array in the block.
  struct Array {
    u32 buffer;
    u64 origin;
  };

  /// The cube's own code reads what is the same for all units from the first.
  Value unit() const { return unit_.value_or(constant(DType::u64, 0)); }

  Array allocate(DType type, u64 length) {
    if (!buffers_.contains(type))
      buffers_[type] = builder_.add_buffer(type, Parameter::Kind::output);
    const Array array{buffers_[type], block_bytes_ / static_cast<u64>(size_of(type))};
    block_bytes_ += ceil_div(length * size_of(type), cache_line) * cache_line;
    return array;
  }

  void place_shared(bool zeroed) {
    for (std::size_t n = 0; n < shared_.size(); ++n) {
      const SharedArray& array = source_.shared[n];
      if (array.starts_as_zeros == zeroed) shared_[n] = allocate(array.type, array.length + 1);
    }
  }

  /// Loads this unit's copy of a carried value, or with `stored` stores it.
  Value carry(Id id, std::optional<Value> stored = {}) {
    const DType type = source_[id].type;
    const u64 units = source_.cube_dim.units();
    if (!carried_.contains(id)) carried_[id] = allocate(type, units);
    Line operands{constant(DType::u64, carried_[id].origin), constant(DType::u64, 1), unit(),
                  constant(DType::u64, units)};
    if (stored) operands.push_back(*stored);
    const Value line = builder_.append({.op = stored ? Op::store : Op::load,
                                        .type = type,
                                        .immediate = carried_[id].buffer,
                                        .checked = false},
                                       operands);
    return stored ? line : builder_.pure(Op::element, type, std::array{line});
  }

  Value unit_pos(int axis) const {
    const CubeDim dim = source_.cube_dim;
    const std::array<u64, 4> strides{1, dim.x, u64{dim.x} * dim.y, dim.units()};
    if (dim[axis] == 1) return constant(DType::u64, 0);
    const Value steps = unit() / strides[axis];
    return strides[axis + 1] == dim.units() ? steps : steps % dim[axis];
  }

  Value value(Id id) {
    if (const auto found = of_cube_.find(id); found != of_cube_.end()) return found->second;
    if (const auto found = of_unit_.find(id); found != of_unit_.end()) return found->second;
    return phases_.is_free(id) ? copy(id) : carry(id);
  }

  Line values(std::span<const Id> ids) {
    Line line;
    for (const Id id : ids) line.push_back(value(id));
    return line;
  }

  /// Traces one instruction at the current point.
  Value copy(Id id) {
    const Instruction& original = source_[id];
    const int axis = static_cast<int>(original.immediate);
    if (const auto found = as_cube_pos(source_, original)) return cube_pos_[*found];
    if (const auto found = as_unit_pos(source_, original)) return unit_pos(*found);
    switch (original.op) {
      case Op::constant: return Value::from_bits(original.type, original.immediate);
      case Op::absolute_pos: return (cube_pos_[axis] * source_.cube_dim[axis]) + unit_pos(axis);
      case Op::argument:
      case Op::cube_count:
      case Op::aes_round:
      case Op::element:
        return builder_.pure(original.op, original.type, values(original.operands),
                             original.immediate, original.width);
      case Op::branch:
      case Op::loop:
      case Op::later: return copy_construct(id, [&](const Region& region) { run_unit(region); });
      default: break;
    }
    Line operands = values(original.operands);
    if (is_arithmetic(original.op)) return apply(original.op, original.type, operands);
    Instruction instruction = original;
    instruction.operands.clear();
    if (original.shared) move_to_block(instruction, operands);
    return builder_.append(std::move(instruction), operands);
  }

  void move_to_block(Instruction& access, Line& operands) const {
    const Array array = shared_[access.immediate];
    const Value& index = operands[2];
    const Value& length = operands[3];
    const bool is_own = index.same_as(unit()) && length.is_constant() &&
                        length.bits() >= source_.cube_dim.units() + access.width - 1;
    operands[0] = operands[0] + array.origin;
    access.immediate = array.buffer;
    access.shared = false;
    access.checked = access.checked && !is_own;
  }

  Value copy_construct(Id id, FunctionRef<void(const Region&)> run) {
    const Instruction& original = source_[id];
    Instruction construct{.op = original.op, .rare = original.rare};
    // A loop's condition and a later's last operand come from the first region.
    const std::size_t outer = original.operands.size() - (original.op == Op::branch ? 0 : 1);
    for (const Value& operand : values(std::span(original.operands).first(outer))) {
      construct.operands.push_back(builder_.id_of(operand));
    }
    for (const Region& region : original.regions) {
      const bool is_first = construct.regions.empty();
      const auto trace = [&] {
        run(region);
        if (construct.operands.size() == original.operands.size()) return;
        construct.operands.push_back(builder_.id_of(value(original.operands.back())));
      };
      construct.regions.push_back(builder_.region(trace, {}, original.rare && is_first));
    }
    return builder_.append(std::move(construct), {});
  }

  void run_unit(const Region& region) {
    for (const Id id : region) {
      if (!phases_.belongs_to_cube(id)) of_unit_.emplace(id, copy(id));
    }
  }

  void run_cube(const Region& region) {
    for (const Id id : region) {
      if (const Phase* phase = phases_.starting_at(id)) run_phase(*phase);
      if (!phases_.cuts(id) || source_[id].op == Op::barrier) continue;
      copy_construct(id, [&](const Region& nested) { run_cube(nested); });
    }
  }

  Value units_in(const Phase& phase) {
    const Value all = constant(DType::u64, source_.cube_dim.units());
    if (!phase.guarded) return all;
    const Instruction& condition = source_[source_[phase.body[0]].operands[0]];
    if (condition.op == Op::eq) return constant(DType::u64, 1);
    return min(cast<u64>(value(condition.operands[1])), all);
  }

  void run_phase(const Phase& phase) {
    source_.walk(phase.body, [&](Id id) {
      if (phases_.belongs_to_cube(id)) of_cube_.emplace(id, copy(id));
    });
    const Value units = units_in(phase);
    Region region = builder_.region([&] {
      unit_.emplace(builder_.append({.op = Op::absolute_pos, .type = DType::u64}, {}));
      run_between_barriers(phase.guarded ? source_[phase.body[0]].regions[0] : phase.body);
      unit_.reset();
      of_unit_.clear();
    });
    builder_.append({.op = Op::each_unit, .regions = {std::move(region)}}, std::array{units});
  }

  /// Takes up what earlier phases left, runs `body`, and leaves what later ones need.
  void run_between_barriers(const Region& body) {
    std::set<Id> made;
    std::set<Id> changed;
    source_.walk(body, [&](Id id) { made.insert(id); });
    source_.walk(body, [&](Id id) {
      if (source_[id].op == Op::set) changed.insert(source_[id].operands[0]);
      if (phases_.is_carried(id)) changed.insert(id);
      for (const Id used : source_[id].operands) {
        if (made.contains(used) || phases_.belongs_to_cube(used)) continue;
        if (!of_unit_.contains(used)) of_unit_.emplace(used, take_up(used));
      }
    });
    run_unit(body);
    for (const Id id : changed) {
      if (!phases_.is_carried(id)) continue;
      const Value now = of_unit_.at(id);
      const bool is_variable = source_[id].op == Op::declare;
      carry(id, is_variable ? builder_.append({.op = Op::get, .type = now.type()}, std::array{now})
                            : now);
    }
  }

  Value take_up(Id id) {
    if (source_[id].op != Op::declare) return value(id);
    return builder_.append({.op = Op::declare, .type = source_[id].type}, std::array{carry(id)});
  }

  const Program& source_;
  Phases phases_;
  Builder builder_;
  Line cube_pos_;
  std::map<DType, u32> buffers_;
  u32 block_bytes_ = 0;
  std::vector<Array> shared_;
  std::map<Id, Array> carried_;
  std::map<Id, Value> of_cube_;
  /// These two are of the phase that is being traced.
  std::optional<Value> unit_;
  std::map<Id, Value> of_unit_;
};

}  // namespace

CutProgram cut_at_barriers(const Program& program) { return Cutter(program).cut(); }

}  // namespace randjit::detail
