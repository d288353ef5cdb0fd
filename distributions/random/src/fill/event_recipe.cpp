#include "event_recipe.hpp"

#include "../draws/layout.hpp"
#include "../engines/engines.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

using Slot = EventRecipe::Slot;

u32 buffer_of(const Value& operand) { return static_cast<u32>(operand.bits()); }

Quad<Value> key_of(std::span<const Value> operands) {
  return {operands[0], operands[1], operands[2], operands[3]};
}

/// The wanted components of a draw, and where they go.
struct Target {
  Value begin;
  Value width;
  /// Takes a u64 offset from `begin`, which may be out of range, and a line as it is stored.
  FunctionRef<void(Value, const Line&)> store;
};

class TracedEvent final : public Event {
 public:
  TracedEvent(const FamilySpec& spec, DType dtype, std::span<const Value> operands, u64 buffered,
              const Target& target)
      : spec_(spec), dtype_(dtype), operands_(operands), buffered_(buffered), target_(target) {}

  Value length() const override { return operands_[Slot::length]; }
  Value begin() const override { return target_.begin; }
  Value end() const override { return target_.begin + target_.width; }

  Value table(Value index) const override {
    const Run row{.buffer = buffer_of(operands_[Slot::table]),
                  .origin = operands_[Slot::table_row],
                  .length = constant(index.type(), 0),
                  .checked = false};
    return row.load(index, 1)[0];
  }

  Value param(std::size_t number, Value component) const override {
    if (number >= spec_.params.size() || !is_number(spec_.params[number])) {
      reject("{} reads parameter {}; it must be a number that is not optional", spec_.name, number);
    }
    const Param& param = spec_.params[number];
    const Value value = given(number, component);
    if (detail::is_number(value)) return param.receive(value, dtype_);
    Value received;
    Check check = checks_of([&] {
                    received = checked_param(spec_.name, param, value, dtype_, param.name);
                  }).at(0);
    if (((buffered_ >> number) & 1) != 0) {
      check.holds = check.holds || offset_of(component) >= target_.width;
      check.values.push_back(cast<u64>(component));
      check.message += ", for component {u64} of a draw";
    }
    require(std::move(check));
    return received;
  }

  void put(Value component, Value value) override { put_line(component, std::array{value}); }

  void put_line(Value first, std::span<const Value> values) override {
    Line line;
    for (const Value& value : values) line.push_back(to_stored(value, dtype_));
    target_.store(offset_of(first), line);
  }

 private:
  Value offset_of(Value component) const {
    return component.same_as(begin()) ? constant(DType::u64, 0) : cast<u64>(component) - begin();
  }

  Value given(std::size_t number, Value component) const {
    const auto slots =
        operands_.subspan(Slot::first_param + (number * EventRecipe::slots_per_param));
    if (((buffered_ >> number) & 1) == 0) return slots[0];
    const Run run{buffer_of(slots[0]), slots[1], slots[2], target_.width};
    return run.load(offset_of(component), 1)[0];
  }

  const FamilySpec& spec_;
  DType dtype_;
  std::span<const Value> operands_;
  u64 buffered_;
  const Target& target_;
};

}  // namespace

EventRecipe::EventRecipe(const Family& family, Engine engine, DType dtype, Form form, u64 buffered)
    : family_(family),
      spec_(*family.spec().event),
      engine_(engine),
      dtype_(dtype),
      form_(form),
      buffered_(buffered),
      identity_{'n' | (static_cast<u64>(engine) << 8) | (static_cast<u64>(form) << 16), family.id(),
                buffered} {}

Value EventRecipe::component(DrawSource& source, Value number,
                             std::span<const Value> operands) const {
  Var result(Value::from_bits(dtype_, 0));
  const auto keep = [&](Value offset, const Line& line) {
    for (u32 n = 0; n < line.size(); ++n) result = select(offset + n == 0, line[n], result);
  };
  const Target target{number, constant(DType::u64, 1), keep};
  TracedEvent event(family_.spec(), dtype_, operands, buffered_, target);
  spec_.sample(Draws(source, dtype_), event);
  return result;
}

Value EventRecipe::element(Value position, std::span<const Value> operands) const {
  Value number = position;
  Value part = constant(DType::u64, 0);
  if (spec_.span != Span::element) {
    const bool indexed = form_ == Form::indexed;
    number = indexed ? position / operands[length] : operands[draw];
    part = indexed ? position - (number * operands[length]) : operands[begin];
  }
  ElementSource source(engine_, key_of(operands), number, form_ == Form::indexed);
  return component(source, part, operands);
}

void EventRecipe::write(std::span<const Value> operands, std::optional<u32> buffer,
                        Value offset) const {
  const auto store = [&](Value index, const Line& line) {
    if (buffer) Run{*buffer, offset, operands[stride], operands[width]}.store(index, line);
  };
  const Target target{operands[begin], operands[width], store};
  TracedEvent event(family_.spec(), dtype_, operands, buffered_, target);
  ElementSource source(engine_, key_of(operands), operands[draw]);
  const auto& sample = spec_.span == Span::whole ? spec_.sample : spec_.sample_short;
  sample(Draws(source, dtype_), event);
}

Grouping EventRecipe::grouping() const {
  constexpr int size = 4;
  if (spec_.span != Span::element) return {};
  if (engine_ != Engine::taus_lcg) return {.size = size, .least_size = 2};
  return {size, taus_tile_units, taus_tile_steps};
}

GroupValues EventRecipe::group(const Group& group, std::span<const Line> operands) const {
  const auto column = [&](int n) {
    Line values;
    for (const Line& line : operands) values.push_back(line[n]);
    return values;
  };
  GroupSource source(engine_, key_of(column(0)), group, false);
  Line values;
  for (int n = 0; n < group.size; ++n) {
    source.begin_element(constant(DType::u32, n));
    values.push_back(component(source, constant(DType::u64, 0), column(n)));
  }
  return {values, source.unfinished(), source.rare()};
}

}  // namespace randjit::detail
