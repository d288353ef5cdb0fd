#include "randjit/core/detail/builder.hpp"

#include <cmath>
#include <utility>

#include "../ir/signature.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/passes.hpp"

namespace randjit::detail {
namespace {

thread_local Builder* active_builder = nullptr;

/// Users' text reaches generated source only through this.
std::string identifier(std::string_view name) {
  std::string safe = "randjit_";
  for (const char letter : name.substr(0, 48)) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9');
    safe += plain ? letter : '_';
  }
  return safe;
}

[[noreturn]] void reject_escape(std::string_view kernel) {
  reject(
      "a value in {} was used outside the branch or loop that made or assigned it; carry it out in "
      "a Var",
      kernel);
}

}  // namespace

std::atomic<int> traces_in_process = 0;

Builder::Builder(std::string_view name, CubeDim cube_dim)
    : outer_(active_builder), serial_(static_cast<u32>(unique_id())), scopes_(1) {
  program_.name = identifier(name);
  program_.cube_dim = cube_dim;
  active_builder = this;
  ++traces_in_process;
}

Builder::~Builder() {
  --traces_in_process;
  active_builder = outer_;
}

SuspendTrace::SuspendTrace() : suspended_(std::exchange(active_builder, nullptr)) {}
SuspendTrace::~SuspendTrace() { active_builder = suspended_; }

Builder* Builder::active() { return active_builder; }

Builder& Builder::current() {
  if (active_builder == nullptr) {
    reject("a kernel's value was used while no kernel is being traced; only constants may be");
  }
  return *active_builder;
}

Program Builder::finish() {
  Program program = program_;
  program.body = scopes_.front().region;
  remove_dead_code(program);
  verify(program);
  return program;
}

Value Builder::add_scalar(DType type) {
  program_.parameters.push_back({Parameter::Kind::scalar, type});
  const u64 slot = program_.parameters.size() - 1;
  return value_of(place({.op = Op::argument, .type = type, .immediate = slot}, 0));
}

u32 Builder::add_shared(const SharedArray& array) {
  program_.shared.push_back(array);
  return static_cast<u32>(program_.shared.size() - 1);
}

u32 Builder::add_buffer(DType type, Parameter::Kind kind) {
  program_.parameters.push_back({kind, type});
  return static_cast<u32>(program_.parameters.size() - 1);
}

u64 Builder::add_message(const std::string& message) {
  std::vector<std::string>& messages = program_.messages;
  const u64 number = std::ranges::find(messages, message) - messages.begin();
  if (number == messages.size()) messages.push_back(message);
  return number;
}

void Builder::mark_assigned(Value& value) const {
  require_current(value);
  const std::size_t region = scopes_.back().serial;
  if (region > max_bits(DType::u16) || (!value.is_constant() && value.trace_ != serial_)) return;
  value.trace_ = serial_;
  value.assigned_in_ = static_cast<u16>(region);
}

void Builder::require_current(const Value& value) const {
  if (value.trace_ == serial_ && ended_[value.assigned_in_]) reject_escape(program_.name);
}

Value Builder::unmarked(Value value) {
  value.assigned_in_ = 0;
  return value;
}

Id Builder::id_of(const Value& value) {
  require_current(value);
  if (value.is_constant()) {
    return numbered({.op = Op::constant, .type = value.type(), .immediate = value.bits()});
  }
  if (value.trace_ != serial_) reject("a value of another kernel was used in {}", program_.name);
  if (facts_[value.bits_].depth == closed) reject_escape(program_.name);
  return static_cast<Id>(value.bits_);
}

Value Builder::value_of(Id id) const {
  const Instruction& instruction = program_[id];
  if (instruction.op == Op::constant) {
    return Value::from_bits(instruction.type, instruction.immediate);
  }
  Value value;
  value.type_ = instruction.type;
  value.kind_ = Value::Kind::traced;
  value.trace_ = serial_;
  value.bits_ = id;
  return value;
}

const Instruction* Builder::definition(const Value& value) {
  return value.is_constant() ? nullptr : &program_.instructions[id_of(value)];
}

Builder::Nan Builder::nan_of(const Value& value) { return facts_[id_of(value)].nan; }

Builder::Nan Builder::nan_of(const Instruction& instruction) const {
  if (!is_float(instruction.type)) return Nan::never;
  const auto source = [&](std::size_t n) { return facts_[instruction.operands[n]].nan; };
  switch (instruction.op) {
    case Op::constant:
      return std::isnan(Scalar::from_bits(instruction.type, instruction.immediate).real())
                 ? Nan::same_bits_everywhere
                 : Nan::never;
    case Op::assume_number: return Nan::never;
    case Op::argument:
    case Op::element:
    case Op::bitcast: return Nan::same_bits_everywhere;
    case Op::select: return std::max(source(1), source(2));
    case Op::neg:
    case Op::abs:
    case Op::floor:
    case Op::round_even:
    case Op::cast: return source(0) == Nan::never ? Nan::never : Nan::backend_specific;
    default: return Nan::backend_specific;
  }
}

Id Builder::place(Instruction instruction, std::size_t depth) {
  verify_types(program_, instruction);
  instruction.invariant = can_be_invariant(program_, instruction, depth == 0);
  const auto id = static_cast<Id>(program_.instructions.size());
  facts_.push_back({depth, nan_of(instruction)});
  program_.instructions.push_back(std::move(instruction));
  scopes_[depth].region.push_back(id);
  return id;
}

Id Builder::numbered(Instruction instruction) {
  Number number{instruction.op, instruction.type, instruction.immediate, instruction.operands};
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.numbers.find(number); found != scope.numbers.end()) {
      return found->second;
    }
  }
  std::size_t home = depth();
  if (instruction.operands.empty()) {
    home = 0;
  } else if (can_be_invariant(program_, instruction, false)) {
    while (home > 0 && !scopes_[home].rare) --home;
    for (const Id id : instruction.operands) home = std::max(home, facts_[id].depth);
  }
  const Id id = place(std::move(instruction), home);
  scopes_[home].numbers.emplace(std::move(number), id);
  return id;
}

Value Builder::pure(Op op, DType type, std::span<const Value> operands, u64 immediate, u16 width) {
  Instruction instruction{.op = op, .type = type, .immediate = immediate, .width = width};
  for (const Value& operand : operands) instruction.operands.push_back(id_of(operand));
  return value_of(numbered(std::move(instruction)));
}

Value Builder::append(Instruction instruction, std::span<const Value> operands) {
  for (const Value& operand : operands) instruction.operands.push_back(id_of(operand));
  return value_of(place(std::move(instruction), depth()));
}

void Builder::set_depth(const Region& region, std::size_t depth) {
  for (const Id id : region) facts_[id].depth = depth;
}

Region Builder::region(FunctionRef<void()> trace, std::optional<Value> guard, bool rare) {
  scopes_.push_back(
      {.region = {}, .numbers = {}, .guard = guard, .rare = rare, .serial = ended_.size()});
  ended_.push_back(false);
  trace();
  ended_[scopes_.back().serial] = true;
  Region region = std::move(scopes_.back().region);
  scopes_.pop_back();
  set_depth(region, closed);
  return region;
}

void Builder::extend(Region& region, FunctionRef<void()> trace) {
  region = this->region([&] {
    scopes_.back().region = region;
    set_depth(region, depth());
    trace();
  });
}

bool Builder::repeats_within(std::size_t depth) const {
  // Only the sides of a branch have guards.
  return std::ranges::any_of(std::span(scopes_).subspan(depth + 1),
                             [](const Scope& scope) { return !scope.guard; });
}

void Builder::outside(std::size_t depth, FunctionRef<void()> trace) {
  const auto first_hidden = scopes_.begin() + static_cast<std::ptrdiff_t>(depth) + 1;
  std::vector<Scope> hidden(std::make_move_iterator(first_hidden),
                            std::make_move_iterator(scopes_.end()));
  scopes_.resize(depth + 1);
  for (const Scope& scope : hidden) set_depth(scope.region, closed);
  trace();
  for (Scope& scope : hidden) {
    set_depth(scope.region, scopes_.size());
    scopes_.push_back(std::move(scope));
  }
}

Value Builder::invariant_guard(std::size_t depth) {
  Line guards;
  for (const Scope& scope : std::span(scopes_).subspan(depth + 1)) {
    if (!scope.guard || scope.guard->is_constant()) continue;
    const auto id = static_cast<Id>(scope.guard->bits_);
    if (program_[id].invariant && facts_[id].depth <= depth) guards.push_back(*scope.guard);
  }
  Value all = true;
  outside(depth, [&] {
    for (const Value& guard : guards) all = all && guard;
  });
  return all;
}

}  // namespace randjit::detail
