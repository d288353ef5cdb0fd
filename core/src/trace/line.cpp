#include "randjit/core/line.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit {

Line map_line(const Line& a, const Line& b, const Line& c,
              FunctionRef<Value(Value, Value, Value)> function) {
  if (a.size() != b.size() || a.size() != c.size()) {
    detail::reject("an operation got lines of {} and {} values; they must have one width", a.size(),
                   a.size() != b.size() ? b.size() : c.size());
  }
  Line results;
  results.reserve(a.size());
  for (std::size_t n = 0; n < a.size(); ++n) results.push_back(function(a[n], b[n], c[n]));
  return results;
}

Line map_line(const Line& a, const Line& b, FunctionRef<Value(Value, Value)> function) {
  return map_line(a, b, b, [&](Value x, Value y, Value) { return function(x, y); });
}

Line map_line(const Line& a, FunctionRef<Value(Value)> function) {
  return map_line(a, a, [&](Value x, Value) { return function(x); });
}

Value line_sum(const Line& line) {
  if (line.empty()) detail::reject("line_sum got an empty line; it needs at least one value");
  if (line.size() == 1) return line[0];
  const std::size_t half = (line.size() + 1) / 2;
  Line sums;
  for (std::size_t n = 0; n < half; ++n) {
    sums.push_back(n + half < line.size() ? line[n] + line[n + half] : line[n]);
  }
  return line_sum(sums);
}

namespace on_lines {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a function's name.
#define RANDJIT_DEFINE_UNARY(name)                                \
  Line name(const Line& a) {                                      \
    return map_line(a, [](Value x) { return randjit::name(x); }); \
  }
#define RANDJIT_DEFINE_BINARY(name)                                              \
  Line name(const Line& a, const Line& b) {                                      \
    return map_line(a, b, [](Value x, Value y) { return randjit::name(x, y); }); \
  }                                                                              \
  Line name(const Line& a, Value b) { return name(a, Line(a.size(), b)); }       \
  Line name(Value a, const Line& b) { return name(Line(b.size(), a), b); }
// NOLINTEND(bugprone-macro-parentheses)
RANDJIT_LINE_UNARY(RANDJIT_DEFINE_UNARY)
RANDJIT_LINE_BINARY(RANDJIT_DEFINE_BINARY)

Line cast(DType type, const Line& a) {
  return map_line(a, [&](Value x) { return randjit::cast(type, x); });
}

Line bitcast(DType type, const Line& a) {
  return map_line(a, [&](Value x) { return randjit::bitcast(type, x); });
}

}  // namespace on_lines
}  // namespace randjit
