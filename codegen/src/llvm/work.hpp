#pragma once

#include "lanes.hpp"

namespace randjit::detail::llvm {

/// A guess at a program's vector instructions for one chain. It leaves out what almost never runs
/// and what is queued.
struct Work {
  /// Each counted once, which is what a compile pays for.
  int written = 0;
  /// Those in loops counted several times.
  double run = 0;
  /// The part of `written` that works on 64 bits.
  int wide = 0;
  /// A loop that stores or loads keeps several vectors from turn to turn.
  bool carries = false;
  /// Some loop goes on until its last lane is done.
  bool diverges = false;
  /// There is a loop or a `later`.
  bool repeats = false;
  int aes_rounds = 0;
  int stores = 0;
  u64 bytes_stored = 0;
};

Work estimate_work(const Program& program, const LaneAnalysis& lanes, const Region& region);

}  // namespace randjit::detail::llvm
