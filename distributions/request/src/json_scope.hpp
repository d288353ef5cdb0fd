#pragma once

#include <cfenv>
#include <clocale>

#include "randjit/core/detail/spare_memory.hpp"

namespace randjit::detail {

/// Shields the JSON library from the host while it works on a text of about this length. It reads
/// numbers with strtod, which follows the locale and the x87's rounding mode, and its destructors
/// allocate.
class JsonScope {
 public:
  explicit JsonScope(std::size_t length) : spare_((1 << 20) + (64 * length), "handle the request") {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    locale_ = uselocale(plain);
    std::fegetenv(&modes_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~JsonScope() {
    std::fesetenv(&modes_);
    uselocale(locale_);
  }
  JsonScope(const JsonScope&) = delete;
  JsonScope& operator=(const JsonScope&) = delete;

 private:
  SpareMemory spare_;
  locale_t locale_;
  std::fenv_t modes_{};
};

}  // namespace randjit::detail
