#pragma once

#include <string_view>

#include "race.hpp"

namespace randjit::bench {

/// MKL's fills of `count` elements for the row called `row`, one for each of its engines that is
/// worth racing. None if the benchmark was built without MKL, or if MKL lacks the distribution.
std::vector<Contender> mkl_contenders(std::string_view row, i64 count, void* out);

/// The library of kernels that MKL chose, which shows whether it is on its fast path.
std::string mkl_kernels();

}  // namespace randjit::bench
