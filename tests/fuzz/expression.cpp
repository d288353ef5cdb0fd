// Any text is either refused, or traces to valid IR for each dtype that passes the checks.

#include "randjit/distributions/expression.hpp"

#include "randjit/core/error.hpp"
#include "randjit/distributions/detail/element.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace randjit;
  static std::vector<f32> list{1, 2, 4};
  static const std::vector<Definition> families{{"f", {"a", "b=2"}, {"a < b"}, "uniform(a, b)"}};
  const std::string_view text(data, size);
  std::vector<NamedParam> params;
  if (text.find('S') != std::string_view::npos) params.push_back({"S", Scalar(0.5)});
  if (text.find('T') != std::string_view::npos) params.push_back({"T", TensorRef::of(list)});

  std::optional<Distribution> distribution;
  const DType dtype = all_dtypes[size % all_dtypes.size()];
  try {
    distribution = parse_distribution(text, params, families);
    distribution->family().validate(distribution->params(), dtype);
  } catch (const Error&) {
    return 0;
  }
  if (!distribution->family().spec().event) {
    detail::trace_element(*distribution, dtype, Engine::philox4x32_7);
  }
  return 0;
}
