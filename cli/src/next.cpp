#include "flags.hpp"
#include "output.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::cli {

void next(const NextFlags& flags) {
  Request request = load_request(flags.request);
  if (!request.foreign) detail::reject("the stream is native; only a foreign one has a next state");
  const StreamState state = RequestedTensor(request).next_state();
  request.foreign->advance(state);
  print((flags.as_request ? request.to_json() : state.to_json()) + "\n");
}

}  // namespace randjit::cli
