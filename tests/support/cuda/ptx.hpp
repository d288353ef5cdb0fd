#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "randjit/core/cube.hpp"

// An interpreter for the PTX that NVRTC makes of randjit's kernels. It follows the PTX manual and
// shares no arithmetic with the IR's evaluator. It knows only exact operations.

namespace randjit::test::ptx {

/// Global memory.
class Memory {
 public:
  virtual ~Memory() = default;
  /// Where the host keeps these bytes. Throws if a GPU would fault.
  virtual std::byte* at(u64 address, std::size_t size) = 0;
};

struct Code;

/// A module with one entry, all of whose parameters take 64 bits.
class Module {
 public:
  /// Throws an Error that quotes the first statement it does not know.
  explicit Module(std::string_view text);

  const std::string& entry() const;
  int arch() const;
  std::size_t parameter_count() const;
  u64 most_units_per_cube() const;

  /// Runs every unit of the cube at `position`.
  void run_cube(CubeCount position, CubeCount count, CubeDim dim, std::span<const u64> arguments,
                Memory& memory) const;

 private:
  std::shared_ptr<const Code> code_;
};

/// The first opcode that is approximate, flushes subnormals or may be contracted; empty if none.
std::string inexact_opcode(std::string_view text);

/// A 16-bit float with that many exponent bits, rounded to nearest as `cvt.rn` does.
u16 narrow(f32 value, int exponent_bits);
f32 widen(u16 bits, int exponent_bits);

}  // namespace randjit::test::ptx
