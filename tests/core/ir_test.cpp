#include "randjit/core/detail/builder.hpp"
#include "randjit/core/unit.hpp"
#include "support/suite.hpp"

namespace randjit::detail {
namespace {

/// Has a variable, a loop, a branch and a `later`.
Program example() {
  Builder builder("my kernel; }", {8});
  const Value length = builder.add_scalar(DType::u32);
  const Run out{.buffer = builder.add_buffer(DType::u32, Parameter::Kind::output),
                .length = length};
  Var count(cast<u32>(Unit().absolute_pos(Axis::x)));
  loop_while([&] { return count < length; }, [&] { count = count + (length >> 1); });
  const Value total = count;
  rarely(total == 3, [&] {
    later({total, length}, false, [&](Value item, Value round) {
      out.store(item, std::array{length});
      return round < length;
    });
  });
  popcount(total);
  return builder.finish();
}

Id first(const Program& program, Op op) {
  std::vector<Id> found;
  program.walk(program.body, [&](Id id) {
    if (program[id].op == op) found.push_back(id);
  });
  return found.at(0);
}

TEST(Printer, ListsLiveCodeWithInvariantsAheadOfLoops) {
  EXPECT_EQ(to_string(example()),
            R"(kernel randjit_my_kernel___($0: u32, $1: out u32) cube_dim(8, 1, 1) {
  %0: u32 = argument $0
  %1: u64 = absolute_pos x
  %2: u32 = cast %1
  %3: u32 = declare %2
  %4: u32 = shr %0, 1:u32
  loop %7 {
    %6: u32 = get %3
    %7: bool = lt %6, %0
  } {
    %8: u32 = get %3
    %9: u32 = add %8, %4
    set %3, %9
  }
  %11: u32 = get %3
  %12: bool = eq %11, 3:u32
  branch rare %12 {
    later %11, %0, 0:u32, %18 {
      %15: u32 = item
      %16: u32 = item round
      store x1 $1 0:u64, 1:u64, %15, %0, %0
      %18: bool = lt %16, %0
    }
  } {
  }
}
)");
}

TEST(Printer, TellsApartConstantsThatCompareAlike) {
  const auto storing = [](u64 bits) {
    Builder builder("constant", {});
    const detail::Run out{.buffer = builder.add_buffer(DType::f32, Parameter::Kind::output),
                          .length = constant(DType::u32, 1)};
    out.store(0, std::array{Value::from_bits(DType::f32, bits)});
    return to_string(builder.finish());
  };
  EXPECT_NE(storing(0), storing(0x80000000));
  EXPECT_NE(storing(0), storing(1));
  EXPECT_NE(storing(0x7FC00000), storing(0x7FC00001));
}

TEST(Verifier, RejectsEachKindOfDamage) {
  Program program;
  const auto id = [&](Op op) { return first(program, op); };
  const auto at = [&](Op op) -> Instruction& { return program.instructions[id(op)]; };
  const std::vector<std::pair<std::function<void()>, std::string_view>> damages{
      {[&] { program.name = "randjit_a b"; }, "C identifier"},
      {[&] { program.cube_dim.y = 0; }, "no units"},
      {[&] { program.parameters.resize(501); }, "at most 500"},
      {[&] { program.parameters[1].kind = Parameter::Kind::input; }, "store of type u32"},
      {[&] { program.body.push_back(9999); }, "missing or listed twice"},
      {[&] { program.body.push_back(id(Op::cast)); }, "missing or listed twice"},
      {[&] { std::ranges::reverse(program.body); }, "or before it"},
      {[&] { at(Op::add).operands.pop_back(); }, "add has 1 operands"},
      {[&] { at(Op::add).operands[0] = 9999; }, "cannot use"},
      {[&] { at(Op::add).operands[0] = id(Op::declare); }, "cannot use"},
      {[&] { at(Op::add).operands[0] = id(Op::absolute_pos); }, "not defined on (u64, u32)"},
      {[&] { at(Op::add).invariant = true; }, "marked invariant"},
      {[&] { at(Op::cast).op = Op::bitcast; }, "bitcast of type u32"},
      {[&] { at(Op::argument).immediate = 7; }, "argument of type u32"},
      {[&] { at(Op::absolute_pos).immediate = 3; }, "absolute_pos of type u64"},
      {[&] { at(Op::eq).operands[0] = id(Op::add); }, "outside the region"},
      {[&] { at(Op::loop).operands[0] = id(Op::eq); }, "outside the region"},
      {[&] { at(Op::branch).regions.pop_back(); }, "1 regions"},
      {[&] { at(Op::store).operands[4] = id(Op::cast); }, "only invariant values"},
      {[&] { at(Op::cast) = {.op = Op::item, .type = DType::u32}; }, "outside a later"},
  };
  for (const auto& [damage, message] : damages) {
    program = example();
    damage();
    EXPECT_REJECTS(verify(program), message);
  }
}

TEST(Builder, ComputesEachValueOnceAndFoldsConstants) {
  Builder builder("numbering", {});
  const Value a = builder.add_scalar(DType::u32);
  const Value x = builder.add_scalar(DType::f32);
  EXPECT_TRUE((a * 3).same_as(3 * a));
  EXPECT_TRUE(((a + 0) * 1).same_as(a));
  EXPECT_TRUE((a / 8).same_as(a >> 3));
  EXPECT_TRUE(high_half(join(1, a)).same_as(a));
  EXPECT_FALSE((x + 0).same_as(x)) << "-0 + 0 is +0";
  EXPECT_EQ((constant(DType::u8, 200) + 100).bits(), 44U);
}

TEST(Builder, ExplainsMisuse) {
  Var host_variable(0);
  Value stale;
  {
    Builder other("other", {});
    stale = other.add_scalar(DType::u32);
  }
  EXPECT_REJECTS(stale + 1, "no kernel is being traced");

  Builder builder("misuse", {});
  const Value a = builder.add_scalar(DType::u32);
  const Value x = builder.add_scalar(DType::f32);
  EXPECT_REJECTS(a + x, "add got u32 and f32", "cast");
  EXPECT_REJECTS(a + 0.5, "f64", "u32");
  EXPECT_REJECTS(a + -1, "-1 does not fit u32");
  EXPECT_REJECTS(x % x, "rem got f32", "integers");
  EXPECT_REJECTS(sqrt(a), "sqrt got u32", "floats");
  EXPECT_REJECTS(bitcast<u64>(x), "f32", "u64", "one size");
  EXPECT_REJECTS(when(a, [] {}), "u32", "bool");
  EXPECT_REJECTS(repeat(x, [](Value) {}), "f32", "integer");
  EXPECT_REJECTS(a.bits(), "only at run time");
  EXPECT_REJECTS(a + stale, "another kernel");
  EXPECT_REJECTS(host_variable = 1, "declared outside");
  Value escaped;
  when(a > 1, [&] { escaped = Unit().absolute_pos(Axis::x) + 1; });
  EXPECT_REJECTS(escaped + 1, "outside the branch", "Var");
  Value assigned = 0;
  when(a > 1, [&] { assigned = 1; });
  EXPECT_REJECTS(assigned + 1, "assigned", "Var");
  assigned = a;
  repeat(a, [&](Value) { assigned = a * 2; });
  EXPECT_REJECTS(assigned + 1, "assigned", "Var");
  assigned = 4;
  EXPECT_EQ((assigned + 1).bits(), 5U);
}

TEST(Builder, LoopsRunOnTheHostWhenNothingIsTraced) {
  Var total(DType::u32, 0);
  repeat(constant(DType::u32, 10), [&](Value i) { when(i % 2 == 1, [&] { total = total + i; }); });
  EXPECT_EQ(total.get().bits(), 1U + 3 + 5 + 7 + 9);
}

}  // namespace
}  // namespace randjit::detail
