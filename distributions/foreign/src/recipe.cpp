#include "recipe.hpp"

#include "counter.hpp"
#include "randjit/core/control.hpp"

namespace randjit::detail {

Slot StreamRecipe::pass(DType type, u64 bits) {
  operands_.push_back(Operand::scalar(type, bits & max_bits(unsigned_of(type))));
  return {operands_.size() - 1, type};
}

Slot StreamRecipe::pass(DType type, const TensorRef& tensor, std::string_view argument) {
  tensors_.push_back({operands_.size(), tensor, std::string(argument)});
  return pass(type, 0);
}

Slot StreamRecipe::pass_checked(const TensorRef& tensor, const Param& param,
                                std::string_view stream) {
  checked_.push_back({operands_.size(), param, stream});
  identity_ += param.domain.to_string();
  return pass(*param.type, tensor, param.name);
}

void StreamRecipe::check(std::span<const Value> operands) const {
  for (const auto& [number, param, stream] : checked_) {
    checked_param(stream, param, operands[number], *param.type, param.name);
  }
}

std::vector<Operand> StreamRecipe::operands_for(const TensorRef& out) const {
  std::vector<Operand> operands = operands_;
  for (const auto& [number, tensor, argument] : tensors_) {
    operands[number] = Operand::tensor(tensor, out, argument);
  }
  return operands;
}

void StreamRecipe::define(ElementFunction element, u32 pitch, u32 steps) {
  grouping_ = {1, pitch, steps};
  element_ = std::move(element);
}

void StreamRecipe::define(ElementFunction element, int size,
                          std::function<Line(std::span<const Site>)> group) {
  grouping_ = {size};
  element_ = std::move(element);
  group_ = std::move(group);
}

void StreamRecipe::define(const BlockLayout& layout) {
  const auto skip = [slot = layout.skip](const Site& at) {
    return slot ? at[*slot] : constant(DType::u32, 0);
  };
  const auto element = [=](const Site& at) {
    const Value entry = at.position() + cast<u64>(skip(at));
    const Value value =
        pick(layout.block(at, {entry / layout.per_block}), low_half(entry) % layout.per_block);
    return layout.finish ? layout.finish(at, value) : value;
  };
  define(element, layout.per_block, [=](std::span<const Site> sites) {
    const Site& first = sites[0];
    Line values = straddle(
        [&](const Index& index) { return layout.block(first, index); },
        {first.index.base / layout.per_block, first.index.offset / layout.per_block}, skip(first));
    for (std::size_t n = 0; layout.finish && n < values.size(); ++n) {
      values[n] = layout.finish(sites[n], values[n]);
    }
    return values;
  });
}

Value StreamRecipe::element(Value position, std::span<const Value> operands) const {
  check(operands);
  return element_({{position}, operands});
}

GroupValues StreamRecipe::group(const Group& group, std::span<const Line> operands) const {
  std::vector<Line> columns(group.size);
  std::vector<Site> sites;
  for (int n = 0; n < group.size; ++n) {
    for (const Line& line : operands) columns[n].push_back(line[n]);
    check(columns[n]);
    sites.push_back({{group.segment_start, (group.number * group.size) + n}, columns[n]});
  }
  return {group_ ? group_(sites) : Line{element_(sites[0])}};
}

Line choose_words(int count, Value condition, FunctionRef<Line()> then,
                  FunctionRef<Line()> otherwise) {
  std::vector<Var> words;
  while (std::ssize(words) < count) words.emplace_back(DType::u32, 0);
  when(
      condition, [&] { std::ranges::copy(then(), words.begin()); },
      [&] { std::ranges::copy(otherwise(), words.begin()); });
  return {words.begin(), words.end()};
}

Line straddle(FunctionRef<Line(const Index&)> block, const Index& index, Value skip) {
  Line both = block(index);
  if (skip.same_as(constant(DType::u32, 0))) return both;
  std::vector<Var> values(both.begin(), both.end());
  when(skip != 0, [&] {
    for (const Value& value : block({index.base, index.offset + 1})) both.push_back(value);
    for (std::size_t n = 0; n < values.size(); ++n) {
      values[n] = pick(std::span(both).subspan(n, values.size()), skip);
    }
  });
  return {values.begin(), values.end()};
}

// With N-bit words and 2^shift the least power of two that is at least d, the reciprocal is
// ceil(2^(N - 1 + shift) / d). That is exact for dividends of N - 1 bits (Granlund and Montgomery).
Divisor::Divisor(StreamRecipe& recipe, DType type, u64 divisor) {
  divisor = std::max<u64>(divisor, 1);
  const u128 power = u128{1} << (bits_of(type) - 1 + std::bit_width(divisor - 1));
  divisor_ = recipe.pass(type, divisor);
  reciprocal_ = recipe.pass(type, static_cast<u64>((power + divisor - 1) / divisor));
}

Divisor::Result Divisor::divide(const Site& at, Value dividend) const {
  const Value divisor = at[divisor_];
  const Value shift = bits_of(divisor.type()) - leading_zeros(divisor - 1);
  const Value quotient = mul_hi(dividend << 1, at[reciprocal_]) >> shift;
  return {quotient, dividend - (quotient * divisor)};
}

}  // namespace randjit::detail
