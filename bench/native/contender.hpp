#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "randjit/core/client.hpp"

namespace randjit::bench {

/// Queues one fill.
using Fill = std::function<void()>;

/// Something that this machine cannot measure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One way to fill, whose benchmark is named `subject/owner/way/elements`.
struct Contender {
  /// A distribution and a dtype, as in "gamma(2.5) f32".
  std::string subject;
  std::string owner;
  std::string way;
  /// An output of about so many elements.
  std::function<TensorSpec(i64 elements)> layout;
  /// Does all that need not be timed.
  std::function<Fill(const Client&, const TensorRef& out)> prepare;
  /// Whose memory it fills.
  std::string device = "cpu";
  /// It has no threads of its own, so each thread gets a generator and a part of the output.
  bool is_serial = false;
  /// Turns one of its values into one of the subject's.
  f64 (*comparable)(f64) = [](f64 value) { return value; };
};

/// A `width` is the length of a vector draw.
inline auto dense(DType dtype, i64 width = 0) {
  return [=](i64 elements) {
    return TensorSpec::dense(
        dtype, width == 0 ? Dims{elements} : Dims{std::max<i64>(elements / width, 1), width});
  };
}

using Contenders = std::vector<Contender>;

void add_ours(Contenders& all, const std::string& device);
void add_layouts_and_streams(Contenders& all);
/// A constant fill, which no other can much outrun, and on a GPU the host's share of a launch.
void add_floors(Contenders& all, const std::string& device);
void add_mkl(Contenders& all);
void add_curand(Contenders& all, const std::string& device);
void add_loops(Contenders& all);

/// Its version, and the library of kernels that it chose, which shows its instruction set.
std::string describe_mkl();

}  // namespace randjit::bench
