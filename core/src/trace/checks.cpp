#include "randjit/core/detail/checks.hpp"

#include <utility>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"

namespace randjit::detail {
namespace {

thread_local Checks* innermost = nullptr;

Value as_word(const Value& value) {
  const DType type = value.type();
  return cast<u64>(type == DType::boolean ? value : bitcast(unsigned_of(type), value.as(type)));
}

}  // namespace

std::string shown(const Value& value) { return fmt::format("{{{}}}", name_of(value.type())); }

void require(Value holds, FunctionRef<std::string()> message, std::span<const Value> values) {
  if (!holds.same_as(true)) require({holds, message(), {values.begin(), values.end()}});
}

void require(Check check) {
  if (check.holds.same_as(true)) return;
  Builder* builder = Builder::active();
  if (builder == nullptr) {
    std::vector<u64> words(check.values.size());
    std::ranges::transform(check.values, words.begin(), &Value::bits);
    reject("{}", with_values(check.message, words));
  }
  if (innermost == nullptr) reject("a condition was required where no element is being made");
  std::vector<Var> carried;
  if (builder->depth() > innermost->depth_) {
    builder->outside(innermost->depth_, [&] {
      carried.emplace_back(true);
      for (const Value& value : check.values)
        carried.emplace_back(Value::from_bits(value.type(), 0));
    });
    const Value so_far = carried[0];
    for (std::size_t n = 0; n < check.values.size(); ++n) {
      carried[n + 1] = select(so_far, check.values[n], carried[n + 1]);
    }
    carried[0] = so_far && check.holds;
  }
  innermost->entries_.push_back({std::move(check), std::move(carried)});
}

Checks::Checks() : outer_(innermost), depth_(Builder::current().depth()) { innermost = this; }
Checks::~Checks() { innermost = outer_; }

std::vector<Check> Checks::list() const {
  std::vector<Check> checks;
  checks.reserve(entries_.size());
  for (const auto& [check, carried] : entries_) {
    checks.push_back(carried.empty() ? check
                                     : Check{carried[0], check.message,
                                             Line(carried.begin() + 1, carried.end())});
  }
  return checks;
}

Value Checks::hold() const {
  Value all = true;
  for (const auto& [check, carried] : entries_)
    all = all && (carried.empty() ? check.holds : carried[0].get());
  return all;
}

void Checks::report(Value counts, FunctionRef<Value()> element,
                    FunctionRef<void()> on_failure) const {
  rarely(counts && !hold(), [&] {
    Builder& builder = Builder::current();
    Line words(2 + Failure::most_values, constant(DType::u64, 0));
    words[0] = element();
    const std::vector<Check> checks = list();
    for (auto check = checks.rbegin(); check != checks.rend(); ++check) {
      words[1] = select(check->holds, words[1], builder.add_message(check->message));
      for (std::size_t n = 0; n < check->values.size(); ++n) {
        words.at(2 + n) = select(check->holds, words.at(2 + n), as_word(check->values[n]));
      }
    }
    builder.append({.op = Op::fail}, words);
    on_failure();
  });
}

std::vector<Check> checks_of(FunctionRef<void()> trace) {
  const Checks checks;
  trace();
  return checks.list();
}

bool is_number(const Value& value) {
  return value.is_constant() || Builder::current().definition(value)->op == Op::argument;
}

}  // namespace randjit::detail
