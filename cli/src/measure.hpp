#pragma once

#include "randjit/distributions/request.hpp"

namespace randjit::cli {

/// One engine's fill on one device.
struct Measurement {
  std::string device;
  /// Or the name of a foreign stream.
  std::string engine;
  /// The tensor's first elements: all of them, except on the interpreter.
  i64 elements = 0;
  f64 seconds = 0;
  f64 compile_seconds = 0;
  /// Of a constant stored to as much memory, by the same device and threads.
  f64 store_bytes_per_second = 0;
  /// XXH3 of the elements, and of the first ones that every device made.
  u64 digest = 0;
  u64 common_digest = 0;
  /// Whether the other devices made the same bits. Empty if there are none.
  std::optional<bool> agrees{};
};

struct Comparison {
  std::string distribution;
  DType dtype;
  Dims shape;
  i64 common_elements = 0;
  std::vector<Measurement> measurements{};

  bool differs() const;
};

/// Times `request` with each engine on each device, for about `seconds` each.
Comparison compare(Request request, std::span<const Engine> engines,
                   std::span<const Client> clients, f64 seconds);

}  // namespace randjit::cli
