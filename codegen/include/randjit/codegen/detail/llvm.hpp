#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include "randjit/core/detail/evaluate_aes.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/ir.hpp"

namespace randjit::detail {

/// What the emitter needs to know of a processor.
struct CpuTarget {
  enum class Family : u8 { x86_64, aarch64 };
  Family family = Family::x86_64;
  /// 32-bit lanes in a vector register.
  int lanes = 4;
  int vector_registers = 16;
  enum class Aes : u8 { none, x86, arm };
  Aes aes = Aes::none;
  /// The 32-bit lanes that one AES instruction takes.
  int aes_lanes = 4;
  /// Multiplying words is quicker than gathering the lower halves of whole products.
  bool multiplies_words_quickly = false;
};

/// The most units that one pass of a kernel's loop covers.
inline constexpr u64 max_cpu_lanes = 64;

/// One call of a CPU kernel runs the units from `x_begin` up to `x_end` of the row at `y` and `z`.
/// `x_begin` is a multiple of `max_cpu_lanes`.
struct CpuCall {
  u64 x_begin;
  u64 x_end;
  u64 y;
  u64 z;
  std::array<u64, 3> cube_count;
  /// 1 asks for stores that bypass the caches, and so for a fence before another thread reads them.
  u64 bypasses;
  /// If not null, it answers `interrupted`, given the context.
  u64 (*poll)(u64) = nullptr;
  u64 poll_context = 0;
  /// `fail` replaces it for a lesser element.
  Failure failure{};
};
using CpuEntry = void (*)(const u64* arguments, CpuCall* call);

/// The memory that one cube of a program needs, if its units cooperate.
struct CubeMemory {
  u32 bytes;
  /// So many at the start must be zero when a cube starts.
  u32 zeroed_bytes;
};

struct CpuModule {
  /// Defines a `CpuEntry` called `program.name`. Variables are stack slots, which the compiler must
  /// promote to registers; it needs no other pass.
  std::string text;
  /// If this is there, the entry runs one cube, and must be called by `run_cubes`.
  std::optional<CubeMemory> cube;
};

CpuModule emit_llvm(const Program& program, const CpuTarget& target);

/// Runs the cubes numbered from `begin` up to `end`, along x, then y, then z. Of `call` it needs
/// only the counts and the failure. `block` holds `memory.bytes`.
inline void run_cubes(CpuEntry entry, std::span<const u64> arguments, CpuCall& call,
                      CubeMemory memory, std::byte* block, u64 begin, u64 end) {
  std::array<u64, max_parameters + 3 + all_dtypes.size()> words;
  u64* position = std::ranges::copy(arguments, words.data()).out;
  std::fill_n(position + 3, all_dtypes.size(), std::bit_cast<u64>(block));
  const auto [along_x, along_y, along_z] = call.cube_count;
  position[0] = begin % along_x;
  position[1] = begin / along_x % along_y;
  position[2] = begin / along_x / along_y;
  for (; begin < end; ++begin) {
    std::memset(block, 0, memory.zeroed_bytes);
    entry(words.data(), &call);
    for (int axis = 0; axis < 3 && ++position[axis] == call.cube_count[axis]; ++axis) {
      position[axis] = 0;
    }
  }
}

/// A guess at what one unit does.
struct UnitCost {
  double operations;
  u64 bytes_stored;
  /// It has loops or retries, so may take any time.
  bool open_ended;
  /// It asks whether it is `interrupted`, as one unit may take long.
  bool polls;
};
UnitCost estimate_unit_cost(const Program& program);

/// The name of `move_lines` in that module.
inline constexpr std::string_view move_lines_symbol = "randjit.move_lines";

/// What a kernel hands to `move_lines` when it cannot use whole vectors: at a ragged end, under a
/// partial mask, or with a stride. Lane l holds `width` elements from `index + l * width` on.
struct LineMove {
  std::byte* memory;
  /// The lanes' lines, one after another.
  std::byte* lines;
  u64 stride;
  u64 index;
  /// The largest value of the index's type, at which it wraps.
  u64 index_mask;
  u64 length;
  /// A bit for each lane that takes part.
  u64 active;
  u64 width;
  u64 element_size;
  u64 is_store;
};

/// Does what `Access` describes. A load leaves skipped elements of `lines` as they were.
void move_lines(const LineMove* move);

inline constexpr std::string_view mix_blocks_symbol = "randjit.mix_blocks";

/// An AES round with a key of zero on each block, for processors that have no such instruction.
void mix_blocks(AesBlock* blocks, u64 count, u64 last);

}  // namespace randjit::detail
