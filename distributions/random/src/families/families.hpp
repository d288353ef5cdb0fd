#pragma once

#include "randjit/distributions/family.hpp"

/// The registry. Each name has a function `FamilySpec name()` in a file of that name.
// clang-format off
#define RANDJIT_FAMILIES(X)      \
  X(bits)                        \
  X(uniform)                     \
  X(normal)                      \
  X(exponential)                 \
  X(lognormal)                   \
  X(truncated_normal)            \
  X(gamma)                       \
  X(log_gamma)                   \
  X(beta)                        \
  X(chi_square)                  \
  X(student_t)                   \
  X(fisher_f)                    \
  X(cauchy)                      \
  X(laplace)                     \
  X(logistic)                    \
  X(gumbel)                      \
  X(weibull)                     \
  X(pareto)                      \
  X(rayleigh)                    \
  X(triangular)                  \
  X(von_mises)                   \
  X(inverse_gaussian)            \
  X(power)                       \
  X(noncentral_chi_square)       \
  X(noncentral_f)                \
  X(bernoulli)                   \
  X(integers)                    \
  X(rademacher)                  \
  X(poisson)                     \
  X(binomial)                    \
  X(geometric)                   \
  X(negative_binomial)           \
  X(hypergeometric)              \
  X(zipf)                        \
  X(logseries)                   \
  X(categorical)                 \
  X(dirichlet)                   \
  X(multinomial)                 \
  X(multivariate_hypergeometric) \
  X(multivariate_normal)         \
  X(permutation)                 \
  X(sobol)
// clang-format on

namespace randjit::families {

#define RANDJIT_DECLARE_FAMILY(name) FamilySpec name();
RANDJIT_FAMILIES(RANDJIT_DECLARE_FAMILY)
#undef RANDJIT_DECLARE_FAMILY

}  // namespace randjit::families
