#include "randjit/distributions/registry.hpp"

#include "../families/families.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit {

std::span<const Family> registered_families() {
#define RANDJIT_MAKE_FAMILY(name) Family(families::name()),
  // Never destroyed: other threads may still be filling when the process exits.
  static const auto& all = *new std::vector<Family>{RANDJIT_FAMILIES(RANDJIT_MAKE_FAMILY)};
#undef RANDJIT_MAKE_FAMILY
  return all;
}

const Family& family(std::string_view name) {
#define RANDJIT_FAMILY_NAME(name) std::string_view(#name),
  static constexpr std::array names{RANDJIT_FAMILIES(RANDJIT_FAMILY_NAME)};
#undef RANDJIT_FAMILY_NAME
  return registered_families()[detail::find_name("distribution", name, names)];
}

}  // namespace randjit
