#pragma once

#include "affinity.hpp"

namespace randjit::detail {

/// Under OMP_PROC_BIND and its kin, an OpenMP runtime such as PyTorch's binds the main thread to
/// the first of its places, and means parallel work to use them all. Gives the cores of all the
/// places if `own` is that first one, and otherwise `own`.
Affinity without_openmp_binding(const Affinity& own);

}  // namespace randjit::detail
