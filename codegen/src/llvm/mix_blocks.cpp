// The AES round that kernels call on a processor that has none.

#include <span>

#include "randjit/codegen/detail/llvm.hpp"

namespace randjit::detail {

void mix_blocks(AesBlock* blocks, u64 count, u64 last) {
  for (AesBlock& block : std::span(blocks, count)) block = evaluate_aes_round(block, {}, last != 0);
}

}  // namespace randjit::detail
