#include "randjit/core/control.hpp"

#include "apply.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit {

using detail::Builder;
using detail::Op;
using detail::Region;

namespace {

void branch(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise, bool rare) {
  condition = condition.as(DType::boolean);
  if (condition.is_constant()) {
    (condition.bits() != 0 ? then : otherwise)();
    return;
  }
  Builder& builder = Builder::current();
  Region taken = builder.region(then, condition, rare);
  Region not_taken = builder.region(otherwise, !condition);
  builder.append(
      {.op = Op::branch, .regions = {std::move(taken), std::move(not_taken)}, .rare = rare},
      std::array{condition});
}

}  // namespace

Var::Var(Value initial) : slot_(initial.as(initial.type())) {
  if (Builder* builder = Builder::active()) {
    slot_ = builder->append({.op = Op::declare, .type = type()}, std::array{slot_});
  }
}

Value Var::get() const {
  if (!slot_.is_constant()) {
    return Builder::current().append({.op = Op::get, .type = type()}, std::array{slot_});
  }
  // In a kernel a NaN leaves a variable as the canonical one, which any arithmetic gives here.
  return is_float(type()) && is_nan(slot_).bits() != 0 ? -slot_ : slot_;
}

void Var::set(Value value) {
  value = value.as(type());
  if (!slot_.is_constant()) {
    Builder::current().append({.op = Op::set, .type = type()}, std::array{slot_, value});
  } else if (Builder::active() == nullptr) {
    slot_ = value;
  } else {
    detail::reject("a Var was set in a kernel but declared outside it; declare it inside");
  }
}

void when(Value condition, FunctionRef<void()> then) {
  branch(condition, then, [] {}, false);
}

void when(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  branch(condition, then, otherwise, false);
}

void rarely(Value condition, FunctionRef<void()> then) {
  branch(condition, then, [] {}, true);
}

void rarely(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  branch(condition, then, otherwise, true);
}

Value choose(Value condition, FunctionRef<Value()> then, FunctionRef<Value()> otherwise) {
  condition = condition.as(DType::boolean);
  if (condition.is_constant()) return (condition.bits() != 0 ? then : otherwise)();
  Builder& builder = Builder::current();
  Line sides;
  sides.reserve(2);
  std::vector<Region> regions;
  regions.push_back(builder.region([&] { sides.push_back(Builder::unmarked(then())); }, condition));
  regions.push_back(
      builder.region([&] { sides.push_back(Builder::unmarked(otherwise())); }, !condition));
  const DType type = detail::unify("choose", sides);
  if (regions[0].empty() && regions[1].empty()) return select(condition, sides[0], sides[1]);

  Var result(Value::from_bits(type, 0));
  for (std::size_t side = 0; side < 2; ++side) {
    builder.extend(regions[side], [&] { result = sides[side]; });
  }
  builder.append({.op = Op::branch, .regions = std::move(regions)}, std::array{condition});
  return result;
}

void loop_while(FunctionRef<Value()> condition, FunctionRef<void()> body) {
  Builder* builder = Builder::active();
  if (builder == nullptr) {
    while (condition().as(DType::boolean).bits() != 0) body();
    return;
  }
  detail::Id proceed = 0;
  Region header =
      builder->region([&] { proceed = builder->id_of(condition().as(DType::boolean)); });
  Region repeated = builder->region(body);
  builder->append(
      {.op = Op::loop, .operands = {proceed}, .regions = {std::move(header), std::move(repeated)}},
      {});
}

void repeat(Value count, FunctionRef<void(Value)> body) {
  if (!is_integer(count.type())) {
    detail::reject("repeat got a count of type {}; it takes an integer", name_of(count.type()));
  }
  Var done(count.type(), 0);
  loop_while([&] { return done < count; },
             [&] {
               const Value index = done;
               body(index);
               done = index + 1;
             });
}

bool is_invariant(Value value) {
  return value.is_constant() || Builder::current().definition(value)->invariant;
}

void detail::later(const Items& items, bool rare, FunctionRef<Value(Value, Value)> body) {
  Builder& builder = Builder::current();
  std::vector<Id> operands;
  for (const Value& word : {items.bits, items.base, items.ahead}) {
    operands.push_back(builder.id_of(word.as(DType::u32)));
  }
  const auto trace = [&] {
    const Value item = builder.append({.op = Op::item, .type = DType::u32}, {});
    const Value round = builder.append({.op = Op::item, .type = DType::u32, .immediate = 1}, {});
    operands.push_back(builder.id_of(body(item, round).as(DType::boolean)));
  };
  Region region = builder.region(trace, {}, rare);
  builder.append({.op = Op::later,
                  .operands = std::move(operands),
                  .regions = {std::move(region)},
                  .rare = rare},
                 {});
}

Value detail::interrupted() {
  return Builder::current().append({.op = Op::interrupted, .type = DType::boolean}, {});
}

}  // namespace randjit
