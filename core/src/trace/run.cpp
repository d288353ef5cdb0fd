#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

Value access(const Run& run, Op op, Value index, i64 width, std::span<const Value> values,
             Combine combine = {}) {
  if (width < 1 || width > max_line_width) {
    reject("a line's width is {}; it must be from 1 to {}", width, max_line_width);
  }
  Builder& builder = Builder::current();
  const Program& program = builder.program();
  const DType type =
      run.shared ? program.shared.at(run.buffer).type : program.parameters.at(run.buffer).type;
  Line operands{run.origin.as(DType::u64), run.stride.as(DType::u64), index.as(run.length.type()),
                run.length};
  for (const Value& value : values) operands.push_back(canonical(value.as(type)));
  return builder.append({.op = op,
                         .type = type,
                         .immediate = run.buffer,
                         .width = static_cast<u16>(width),
                         .checked = run.checked,
                         .shared = run.shared,
                         .combine = combine},
                        operands);
}

}  // namespace

Line Run::load(Value index, int width) const {
  const Value line = access(*this, Op::load, index, width, {});
  Line values;
  for (int n = 0; n < width; ++n) {
    values.push_back(Builder::current().pure(Op::element, line.type(), std::array{line}, n));
  }
  return values;
}

void Run::store(Value index, std::span<const Value> values) const {
  access(*this, Op::store, index, std::ssize(values), values);
}

void Run::atomic(Combine combine, Value index, Value value) const {
  access(*this, Op::atomic, index, 1, std::array{value}, combine);
}

}  // namespace randjit::detail
