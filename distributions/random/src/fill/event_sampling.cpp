// Gives a vector family's sampler its table, its parameters and a place for its components.

#include "event_sampling.hpp"

#include "randjit/distributions/detail/layout.hpp"

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/unit.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {
namespace {

/// The wanted components of a draw, and where they go.
struct Target {
  Value begin;
  Value width;
  /// Takes a u64 offset from `begin`, which may be out of range, and a line as it is stored.
  FunctionRef<void(Value, const Line&)> store;
  bool has_room_for_notes = false;
  std::optional<Value> lane{};
};

class TracedEvent final : public Event {
 public:
  TracedEvent(const EventSampling& sampling, const Site& at, const Target& target)
      : sampling_(sampling),
        spec_(sampling.base.family->spec()),
        dtype_(sampling.base.dtype),
        at_(at),
        target_(target) {}

  Value length() const override { return at_[sampling_.length]; }
  Value begin() const override { return target_.begin; }
  Value end() const override { return target_.begin + target_.width; }

  Value table(Value index) const override {
    const Run row{.buffer = sampling_.table.number,
                  .origin = at_[sampling_.table_row],
                  .length = constant(index.type(), 0),
                  .checked = false};
    return row.load(index, 1)[0];
  }

  Value param(std::size_t number, Value component) const override {
    if (number < spec_.params.size() && spec_.params[number].raw_tensors) {
      const Slot slot = sampling_.params[number].value;
      return at_.values[slot.number];
    }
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
    if (sampling_.params[number].buffered) {
      check.holds = check.holds || offset_of(component) >= target_.width;
      check.values.push_back(cast<u64>(component));
      check.message += ", for component {u64} of a draw";
    }
    require(std::move(check));
    return received;
  }

  u32 room_for_notes() const override { return target_.has_room_for_notes ? most_notes : 0; }
  void note(Value index, Value value) override {
    notes().store(place_of_note(index), std::array{value});
  }
  Value noted(Value index) override { return notes().load(place_of_note(index), 1)[0]; }

  std::optional<Value> lane() const override { return target_.lane; }

  void put(Value component, Value value) override { put_line(component, std::array{value}); }

  void put_line(Value first, std::span<const Value> values) override {
    Line line;
    for (const Value& value : values) line.push_back(to_stored(value, dtype_));
    target_.store(offset_of(first), line);
  }

 private:
  /// Only those that are used take up the caches.
  static constexpr u32 most_notes = 2048;

  static Value place_of_note(Value index) {
    return (cast<u64>(index) * Unit().cube_dim()) + Unit().unit_pos();
  }

  Run notes() {
    Builder& builder = Builder::current();
    const u32 length = most_notes * builder.program().cube_dim.x;
    if (!notes_) notes_ = builder.add_shared({working_type(dtype_), length, false});
    return {.buffer = *notes_,
            .length = constant(DType::u64, length),
            .checked = false,
            .shared = true};
  }

  Value offset_of(Value component) const {
    return component.same_as(begin()) ? constant(DType::u64, 0) : cast<u64>(component) - begin();
  }

  Value given(std::size_t number, Value component) const {
    const auto& [value, buffered, origin, stride] = sampling_.params[number];
    if (!buffered) return at_[value];
    const Run run{value.number, at_[origin], at_[stride], target_.width};
    return run.load(offset_of(component), 1)[0];
  }

  const EventSampling& sampling_;
  const FamilySpec& spec_;
  DType dtype_;
  const Site& at_;
  const Target& target_;
  std::optional<u32> notes_;
};

Value component(const EventSampling& sampling, DrawSource& source, Value number, const Site& at) {
  const DType dtype = sampling.base.dtype;
  Var result(Value::from_bits(dtype, 0));
  const auto keep = [&](Value offset, const Line& line) {
    for (u32 n = 0; n < line.size(); ++n) result = select(offset + n == 0, line[n], result);
  };
  const Target target{number, constant(DType::u64, 1), keep};
  TracedEvent event(sampling, at, target);
  sampling.base.family->spec().event->sample(Draws(source, dtype), event);
  return result;
}

}  // namespace

Value EventSampling::element(const Site& at) const {
  Value number = at.position();
  Value part = constant(DType::u64, 0);
  if (base.family->spans_last_axis()) {
    number = base.indexed ? at.position() / at[length] : at[draw];
    part = base.indexed ? at.position() - (number * at[length]) : at[begin];
  }
  ElementSource source(base.engine, key_at(at), number, base.indexed);
  return component(*this, source, part, at);
}

GroupValues EventSampling::group(const Group& group, std::span<const Site> sites) const {
  GroupSource source(base.engine, key_at(sites[0]), group, false);
  Line values;
  for (int n = 0; n < group.size; ++n) {
    source.begin_element(constant(DType::u32, n));
    values.push_back(component(*this, source, constant(DType::u64, 0), sites[n]));
  }
  return {values, source.unfinished(), source.rare()};
}

void EventSampling::row(const Site& at, const RowSink& sink) const {
  const auto store = [&](Value index, const Line& line) {
    if (sink.out) sink.out->store(index, line);
  };
  const Target target{at[begin], sink.width, store, sink.has_room_for_notes, sink.lane};
  TracedEvent event(*this, at, target);
  ElementSource source(base.engine, key_at(at), at[draw]);
  const EventSpec& spec = *base.family->spec().event;
  (spec.span == Span::whole ? spec.sample : spec.sample_short)(Draws(source, base.dtype), event);
}

}  // namespace randjit::detail
