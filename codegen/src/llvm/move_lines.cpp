// The slow path of loads and stores, which kernels call.

#include <bit>
#include <cstring>

#include "randjit/codegen/detail/llvm.hpp"

namespace randjit::detail {
namespace {

/// Moves `count` consecutive elements of the lines, from index `first` on, all in bounds.
template <class Element>
void move_run(const LineMove& move, std::byte* lines, u64 first, u64 count) {
  const u64 step = move.stride * sizeof(Element);
  const bool is_store = move.is_store != 0;
  std::byte* memory = move.memory + static_cast<i64>(first * step);
  if (step == sizeof(Element)) {
    std::memcpy(is_store ? memory : lines, is_store ? lines : memory, count * sizeof(Element));
    return;
  }
  for (u64 n = 0; n < count; ++n, lines += sizeof(Element)) {
    std::byte* element = memory + static_cast<i64>(n * step);
    std::memcpy(is_store ? element : lines, is_store ? lines : element, sizeof(Element));
  }
}

/// Like `move_run`, for the part that is in bounds. The index may wrap back into bounds once.
template <class Element>
void move_clipped(const LineMove& move, std::byte* lines, u64 first, u64 count) {
  first &= move.index_mask;
  if (first < move.length) {
    move_run<Element>(move, lines, first, std::min(count, move.length - first));
  }
  const u64 before_wrap = move.index_mask - first;
  if (before_wrap < count - 1) {
    move_run<Element>(move, lines + ((before_wrap + 1) * sizeof(Element)), 0,
                      std::min(count - 1 - before_wrap, move.length));
  }
}

template <class Element>
void move_elements(const LineMove& move) {
  for (u64 left = move.active; left != 0;) {
    const u64 lane = std::countr_zero(left);
    const u64 lanes = std::countr_one(left >> lane);
    move_clipped<Element>(move, move.lines + (lane * move.width * sizeof(Element)),
                          move.index + (lane * move.width), lanes * move.width);
    left &= lane + lanes == 64 ? 0 : ~u64{0} << (lane + lanes);
  }
}

}  // namespace

void move_lines(const LineMove* move) {
  switch (move->element_size) {
    case 1: return move_elements<u8>(*move);
    case 2: return move_elements<u16>(*move);
    case 4: return move_elements<u32>(*move);
    default: return move_elements<u64>(*move);
  }
}

}  // namespace randjit::detail
