#include "randjit/distributions/detail/element.hpp"

#include "graph.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/sampling.hpp"
#include "randjit/distributions/rounding.hpp"

namespace randjit::detail {

ElementProgram trace_element(const Distribution& distribution, DType dtype, Engine engine) {
  const Family& family = distribution.family();
  if (family.spec().event) {
    reject("{} takes or gives arrays; only a distribution of single numbers can be exported",
           family.name());
  }
  family.validate(distribution.params(), dtype);
  Builder builder(family.name(), CubeDim::single());
  const Run out{.buffer = builder.add_buffer(dtype, Parameter::Kind::output),
                .origin = constant(DType::u64, 0),
                .stride = constant(DType::u64, 1),
                .length = constant(DType::u64, 1),
                .checked = false};
  const Value k = builder.add_scalar(DType::u64);
  const Value s = builder.add_scalar(DType::u64);
  const Value position = builder.add_scalar(DType::u64);

  ElementProgram element;
  Line operands{low_half(k), high_half(k), low_half(s), high_half(s)};
  for (std::size_t n = 0; n < distribution.params().size(); ++n) {
    const Param& param = family.spec().params[n];
    const ParamValue& value = distribution.params()[n];
    if (param.extent == Extent::table) {
      reject("{} is a table, which a header cannot hold; write it out as a list", param.name);
    }
    const Scalar* number = number_in(value);
    const DType type = param.passed_as(number != nullptr ? *number : Scalar(0), dtype);
    if (number != nullptr && param.name.starts_with(expression::literal_name)) {
      operands.push_back(constant(type, *number));
      continue;
    }
    // An argument itself would be taken for one that the host has checked.
    operands.push_back(Var(builder.add_scalar(type)));
    element.params.emplace_back(param.name,
                                number != nullptr ? std::optional(*number) : std::nullopt);
  }
  const Checks checks;
  const Value value = Sampling{&family, engine, dtype, true}.element({{position}, operands});
  out.store(constant(DType::u64, 0),
            std::array{select(checks.hold(), value, invalid_value(dtype))});
  element.program = builder.finish();
  return element;
}

}  // namespace randjit::detail
