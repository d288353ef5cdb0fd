// LLVM IR as text: types, constants, instructions and blocks.

#include "writer.hpp"

#include <utility>

namespace randjit::detail::llvm {

Type Type::of(DType type, int lanes) {
  if (type == DType::boolean) return integer(lanes == 0 ? 1 : 32, lanes);
  return {is_float(type) && !is_half(type) ? Kind::real : Kind::integer, bits_of(type), lanes};
}

std::string Type::text() const {
  std::string element = "ptr";
  if (kind == Kind::integer) element = bits == 0 ? "void" : fmt::format("i{}", bits);
  if (kind == Kind::real) element = std::array{"half", "float", "double"}[bits / 32];
  return lanes == 0 ? element : fmt::format("<{} x {}>", lanes, element);
}

std::string Type::suffix() const {
  const std::string element =
      kind == Kind::pointer ? "p0" : fmt::format("{}{}", kind == Kind::real ? 'f' : 'i', bits);
  return lanes == 0 ? element : fmt::format("v{}{}", lanes, element);
}

Reg constant(Type type, u64 bits) {
  const Type element = type.with_lanes(0);
  std::string text = std::to_string(type.bits < 64 ? bits & ((u64{1} << type.bits) - 1) : bits);
  if (type.kind == Type::Kind::real) {
    text = fmt::format("bitcast (i{} {} to {})", type.bits, text, element.text());
  }
  return {type, type.lanes == 0 ? text : fmt::format("splat ({} {})", element.text(), text)};
}

Reg constants(Type type, FunctionRef<u64(int)> bits) {
  std::string lanes;
  for (int n = 0; n < type.lanes; ++n) {
    lanes += (n == 0 ? "" : ", ") + constant(type.with_lanes(0), bits(n)).typed();
  }
  return {type, "<" + lanes + ">"};
}

std::string Writer::finish(std::string_view head) const {
  return fmt::format("{} {{\nentry:\n{}  br label %body\nbody:\n{}  ret void\n}}\n\n", head, entry_,
                     body_);
}

void Writer::in_entry(FunctionRef<void()> write) {
  std::string* const resumed = std::exchange(text_, &entry_);
  write();
  text_ = resumed;
}

void Writer::line(const std::string& instruction) {
  text_->append("  ").append(instruction).append("\n");
}

Reg Writer::assign(Type type, const std::string& instruction) {
  Reg result{type, fmt::format("%v{}", next_++)};
  line(result.name + " = " + instruction);
  return result;
}

Reg Writer::binary(std::string_view op, const Reg& a, const Reg& b) {
  return assign(a.type, fmt::format("{} {}, {}", op, a.typed(), b.name));
}

Reg Writer::compare(std::string_view op, const Reg& a, const Reg& b) {
  return {Type::integer(1, a.type.lanes), binary(op, a, b).name};
}

Reg Writer::select(const Reg& condition, const Reg& a, const Reg& b) {
  return assign(a.type, fmt::format("select {}, {}, {}", condition.typed(), a.typed(), b.typed()));
}

Reg Writer::convert(std::string_view op, const Reg& a, Type to) {
  return a.type == to ? a : assign(to, fmt::format("{} {} to {}", op, a.typed(), to.text()));
}

Reg Writer::resize(const Reg& a, int bits, bool is_signed) {
  const std::string_view extend = is_signed ? "sext" : "zext";
  return convert(bits < a.type.bits ? "trunc" : extend, a, Type::integer(bits, a.type.lanes));
}

Reg Writer::splat(const Reg& scalar, int lanes) {
  const Type type = scalar.type.with_lanes(lanes);
  const Reg first =
      assign(type, fmt::format("insertelement {} poison, {}, i32 0", type.text(), scalar.typed()));
  return assign(type, fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer",
                                  first.typed(), type.text(), lanes));
}

Reg Writer::shuffle(const Reg& a, const Reg& b, int lanes, FunctionRef<int(int)> source) {
  std::string order;
  for (int n = 0; n < lanes; ++n) order += fmt::format("{}i32 {}", n == 0 ? "" : ", ", source(n));
  return assign(a.type.with_lanes(lanes), fmt::format("shufflevector {}, {}, <{} x i32> <{}>",
                                                      a.typed(), b.typed(), lanes, order));
}

Reg Writer::concatenate(std::span<const Reg> parts) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = (parts.size() + 1) / 2;
  const Reg first = concatenate(parts.first(half));
  Reg second = concatenate(parts.subspan(half));
  const int rest = second.type.lanes;
  if (rest < first.type.lanes)
    second = shuffle(second, second, first.type.lanes, [](int n) { return n; });
  return shuffle(first, second, first.type.lanes + rest, [](int n) { return n; });
}

Reg Writer::call(Type result, const std::string& name, std::initializer_list<Reg> arguments) {
  std::string types;
  std::string values;
  for (const Reg& argument : arguments) {
    const std::string separator = types.empty() ? "" : ", ";
    types += separator + argument.type.text();
    values += separator + argument.typed();
  }
  declarations_.insert(fmt::format("declare {} @{}({})\n", result.text(), name, types));
  const std::string text = fmt::format("call {} @{}({})", result.text(), name, values);
  if (result.bits != 0) return assign(result, text);
  line(text);
  return {};
}

Reg Writer::intrinsic(std::string_view name, std::initializer_list<Reg> arguments) {
  const Type type = arguments.begin()->type;
  return call(type, fmt::format("llvm.{}.{}", name, type.suffix()), arguments);
}

Reg Writer::slot(Type type, int count) {
  Reg pointer;
  in_entry([&] {
    pointer = assign(Type::pointer(),
                     count == 1 ? "alloca " + type.text()
                                : fmt::format("alloca [{} x {}], align 32", count, type.text()));
  });
  return pointer;
}

Reg Writer::offset(const Reg& pointer, const Reg& bytes) {
  return assign(Type::pointer(bytes.type.lanes),
                fmt::format("getelementptr i8, {}, {}", pointer.typed(), bytes.typed()));
}

Reg Writer::entry(const Reg& array, Type type, const Reg& n) {
  return offset(array, binary("mul", n, word(type.bytes())));
}

Reg Writer::load(Type type, const Reg& pointer) {
  return assign(type, fmt::format("load {}, {}, align 1", type.text(), pointer.typed()));
}

Reg Writer::gather(Type type, const Reg& pointers) {
  return call(type, fmt::format("llvm.masked.gather.{}.v{}p0", type.suffix(), type.lanes),
              {pointers, constant(Type::integer(32), 1), constant(Type::integer(1, type.lanes), 1),
               constant(type, 0)});
}

void Writer::store(const Reg& value, const Reg& pointer) {
  line(fmt::format("store {}, {}, align 1", value.typed(), pointer.typed()));
}

void Writer::begin(Label label) { *text_ += fmt::format("b{}:\n", label); }
void Writer::jump(Label to) { line(fmt::format("br label %b{}", to)); }

void Writer::branch(const Reg& condition, Label if_true, Label if_false, Odds odds) {
  constexpr std::array<std::string_view, 3> weights{"", ", !prof !0", ", !prof !1"};
  line(fmt::format("br {}, label %b{}, label %b{}{}", condition.typed(), if_true, if_false,
                   weights[static_cast<int>(odds)]));
}

void Writer::when(const Reg& condition, Odds odds, FunctionRef<void()> then) {
  const Label taken = new_label();
  const Label after = new_label();
  branch(condition, taken, after, odds);
  begin(taken);
  then();
  jump(after);
  begin(after);
}

void Writer::either(const Reg& condition, Odds odds, FunctionRef<void()> then,
                    FunctionRef<void()> otherwise) {
  const std::array sides{new_label(), new_label()};
  const Label after = new_label();
  branch(condition, sides[0], sides[1], odds);
  for (const Label side : sides) {
    begin(side);
    (side == sides[0] ? then : otherwise)();
    jump(after);
  }
  begin(after);
}

void Writer::loop_while(FunctionRef<Reg()> condition, FunctionRef<void()> body) {
  const Label header = new_label();
  const Label repeated = new_label();
  const Label after = new_label();
  jump(header);
  begin(header);
  branch(condition(), repeated, after);
  begin(repeated);
  body();
  jump(header);
  begin(after);
}

void Writer::until_cleared(const Reg& bits, FunctionRef<Reg(const Reg&)> body) {
  const Reg remaining = slot(bits.type);
  store(bits, remaining);
  loop_while([&] { return compare("icmp ne", load(bits.type, remaining), word(0)); },
             [&] {
               const Reg left = load(bits.type, remaining);
               const Reg done = body(intrinsic("cttz", {left, flag(true)}));
               store(binary("and", left, binary("sub", left, done)), remaining);
             });
}

}  // namespace randjit::detail::llvm
