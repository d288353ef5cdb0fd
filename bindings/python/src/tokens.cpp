#include "common/tokens.hpp"

#include "bind.hpp"
#include "calls.hpp"
#include "result.hpp"

namespace randjit::python {
namespace {

void sample_tokens(nb::handle logits, nb::handle keys, nb::handle out, const nb::dict& keywords) {
  Arguments arguments(keywords);
  const TensorRef tokens = arguments.output(out);
  const TensorRef rows = arguments.input(logits, "logits");
  const Client client = arguments.client(tokens.place());
  arguments.upload(client);
  with_key(
      keys, client, !arguments.has_stream(), [&] { return arguments.key(keys, client); },
      [&](const KeySource& source) {
        fill_given(arguments, client, tokens, [&](const TensorRef& target) {
          sample_logits(client, source, rows, target, bindings::token_options(arguments.params()));
        });
      });
}

}  // namespace

void bind_tokens(nb::module_& module) { module.def("sample_logits", sample_tokens); }

}  // namespace randjit::python
