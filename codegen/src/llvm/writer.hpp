#pragma once

#include <fmt/format.h>

#include <set>

#include "randjit/core/detail/ir.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::detail::llvm {

/// An LLVM type: a scalar when `lanes` is 0, else a vector.
struct Type {
  enum class Kind : u8 { integer, real, pointer };
  Kind kind = Kind::integer;
  int bits = 32;
  int lanes = 0;

  /// f16 and bf16 are held as i16. A vector of booleans is one of i32, each 0 or -1, because LLVM
  /// packs and unpacks vectors of i1 between blocks.
  static Type of(DType type, int lanes);
  static constexpr Type integer(int bits, int lanes = 0) { return {Kind::integer, bits, lanes}; }
  static constexpr Type real(int bits, int lanes = 0) { return {Kind::real, bits, lanes}; }
  static constexpr Type pointer(int lanes = 0) { return {Kind::pointer, 64, lanes}; }

  Type with_lanes(int count) const { return {kind, bits, count}; }
  int bytes() const { return bits / 8 * std::max(lanes, 1); }
  std::string text() const;
  /// As in the names of intrinsics: `v8f32`.
  std::string suffix() const;
  bool operator==(const Type&) const = default;
};

/// An LLVM value: a register or a constant.
struct Reg {
  Type type;
  std::string name;

  std::string typed() const { return type.text() + " " + name; }
};

/// The constant with these bits, in every lane.
Reg constant(Type type, u64 bits);
/// The vector with `bits(n)` in lane n.
Reg constants(Type type, FunctionRef<u64(int)> bits);
inline Reg word(u64 bits) { return constant(Type::integer(64), bits); }
inline Reg flag(bool value) { return constant(Type::integer(1), value ? 1 : 0); }

/// Writes the text of one function.
class Writer {
 public:
  explicit Writer(std::set<std::string>& declarations) : declarations_(declarations) {}

  /// `head` is the line up to the opening brace.
  std::string finish(std::string_view head) const;

  /// Runs `write` with its instructions going to the function's entry block.
  void in_entry(FunctionRef<void()> write);

  Reg assign(Type type, const std::string& instruction);
  void line(const std::string& instruction);

  Reg binary(std::string_view op, const Reg& a, const Reg& b);
  /// `op` is as in `icmp ult`. The result is i1, or a vector of them.
  Reg compare(std::string_view op, const Reg& a, const Reg& b);
  Reg select(const Reg& condition, const Reg& a, const Reg& b);
  /// Does nothing if the type is already right.
  Reg convert(std::string_view op, const Reg& a, Type to);
  /// Extends or truncates integers.
  Reg resize(const Reg& a, int bits, bool is_signed = false);
  Reg splat(const Reg& scalar, int lanes);
  /// Lane n of the result is lane `source(n)` of `a` followed by `b`.
  Reg shuffle(const Reg& a, const Reg& b, int lanes, FunctionRef<int(int)> source);
  Reg concatenate(std::span<const Reg> parts);
  /// Calls a function that this declares. A result of no bits is void.
  Reg call(Type result, const std::string& name, std::initializer_list<Reg> arguments);
  /// Calls the intrinsic that is overloaded on its first argument's type, which it returns.
  Reg intrinsic(std::string_view name, std::initializer_list<Reg> arguments);

  /// Room on the stack, for the whole function.
  Reg slot(Type type, int count = 1);
  Reg offset(const Reg& pointer, const Reg& bytes);
  /// The address of element `n` of an array of `type`.
  Reg entry(const Reg& array, Type type, const Reg& n);
  Reg load(Type type, const Reg& pointer);
  Reg gather(Type type, const Reg& pointers);
  void store(const Reg& value, const Reg& pointer);

  using Label = u32;
  Label new_label() { return next_++; }
  void begin(Label label);
  void jump(Label to);
  enum class Odds : u8 { even, likely, unlikely };
  void branch(const Reg& condition, Label if_true, Label if_false, Odds odds = Odds::even);
  void when(const Reg& condition, Odds odds, FunctionRef<void()> then);
  void either(const Reg& condition, Odds odds, FunctionRef<void()> then,
              FunctionRef<void()> otherwise);
  void loop_while(FunctionRef<Reg()> condition, FunctionRef<void()> body);
  /// Calls `body` with the number of the lowest set bit. It returns 1 to clear that bit, or else 0.
  void until_cleared(const Reg& bits, FunctionRef<Reg(const Reg&)> body);

 private:
  std::set<std::string>& declarations_;
  std::string entry_;
  std::string body_;
  std::string* text_ = &body_;
  u32 next_ = 0;
};

/// What ends a module: the metadata that Writers refer to.
inline constexpr std::string_view module_metadata =
    "!0 = !{!\"branch_weights\", i32 2000, i32 1}\n"
    "!1 = !{!\"branch_weights\", i32 1, i32 2000}\n"
    "!2 = !{i32 1}\n";

}  // namespace randjit::detail::llvm
