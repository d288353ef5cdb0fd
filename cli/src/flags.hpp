#pragma once

#include "commands.hpp"
#include "randjit/distributions/detail/options.hpp"

namespace randjit::cli {

/// A number from `least` to `most`, written like 1000, 1e3 or 0x3e8. Errors call it `flag`.
u64 parse_whole(std::string_view flag, std::string_view text, u64 most = ~u64{0}, u64 least = 0);

/// As in `--global-shape`.
std::string flag_for(const detail::Option& option);

detail::CallOptions read_options(const RequestFlags& flags);

/// The request that SPEC names or holds, with the flags applied.
Request load_request(const RequestFlags& flags);

}  // namespace randjit::cli
