// Any text is either refused, or traces to valid IR for each dtype that passes the checks.

#include "randjit/distributions/expression.hpp"

#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/rehearsal.hpp"
#include "randjit/core/error.hpp"
#include "randjit/distributions/detail/element.hpp"
#include "randjit/distributions/fill.hpp"

namespace randjit {
namespace {

/// Such a text may suit no shape or dtype that is tried here, but its IR is never ill-formed.
void trace_all_results(const Distribution& distribution) try {
  static const Client client = detail::rehearsal_of(open_device("reference"));
  std::vector<f64> memory(48);
  std::vector<TensorRef> outs;
  for (std::size_t n = 0; n < distribution.family().result_count(); ++n)
    outs.emplace_back(&memory[6 * n], TensorSpec::dense(DType::f64, {2, 3}));
  fill(client, Key::from_seed(0), distribution, outs);
} catch (const Error& error) {
  // The verifier's words.
  for (const char* phrase : {"instruction", "is not defined on (", "regions;", "invariant"}) {
    if (std::string_view(error.what()).find(phrase) != std::string_view::npos) throw;
  }
}

}  // namespace
}  // namespace randjit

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
  const FamilySpec& spec = distribution->family().spec();
  const auto is_table = [](const Param& param) { return param.extent == Extent::table; };
  if (spec.event || !spec.results.empty() || std::ranges::any_of(spec.params, is_table)) {
    trace_all_results(*distribution);
  } else {
    detail::trace_element(*distribution, dtype, Engine::philox4x32_7);
  }
  return 0;
}
