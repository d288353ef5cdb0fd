#pragma once

#include <mpfr.h>

#include <string>
#include <vector>

#include "randjit/core/value.hpp"

namespace randjit::test {

/// An MPFR number with digits to spare.
class Exact {
 public:
  explicit Exact(f64 number = 0) {
    mpfr_init2(value_, 160);
    mpfr_set_d(value_, number, MPFR_RNDN);
  }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;
  ~Exact() { mpfr_clear(value_); }

  operator mpfr_ptr() { return value_; }
  long double rounded() const { return mpfr_get_ld(value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

/// The error of `got` in units in the last place of `want`, or of `least_size` if that is larger.
/// It is infinite for a wrong NaN or a zero of the wrong sign.
f64 ulp_error(DType type, f64 got, long double want, f64 least_size = 0);

struct Interval {
  f64 low;
  f64 high;
};

/// A function of one argument, and what it is measured against.
struct Unary {
  std::string name;
  Value (*function)(Value);
  /// The errors that docs/reference/math.md states.
  f64 f32_bound;
  f64 f64_bound;
  /// Where its pieces meet, which gets samples of its own.
  Interval busy;
  /// The result starts as a guess, for the functions that are found as roots.
  int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  /// A quick reference in double precision, with the same guess.
  f64 (*screen)(f64 x, f64 guess);
  /// Null when every argument is allowed.
  bool (*holds_at)(f64) = nullptr;

  /// Below -2 lgamma has zeros, near which only its absolute error is small.
  f64 least_size(f64 x) const;
  f64 error(DType type, f64 x, f64 got) const;
  f64 screened_error(f64 x, f64 got) const;
};

const std::vector<Unary>& unary_functions();

}  // namespace randjit::test
