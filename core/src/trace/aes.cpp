#include "randjit/core/aes.hpp"

#include <algorithm>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/evaluate_aes.hpp"

namespace randjit {

std::array<Value, 4> aes_round(const std::array<Value, 4>& state, const std::array<Value, 4>& key,
                               bool last) {
  std::array<Value, 8> operands;
  for (std::size_t n = 0; n < 4; ++n) {
    operands[n] = state[n].as(DType::u32);
    operands[4 + n] = key[n].as(DType::u32);
  }
  std::array<Value, 4> result;
  if (std::ranges::all_of(operands, &Value::is_constant)) {
    std::array<detail::AesBlock, 2> blocks{};
    for (std::size_t n = 0; n < operands.size(); ++n) blocks[n / 4][n % 4] = operands[n].bits();
    std::ranges::transform(detail::evaluate_aes_round(blocks[0], blocks[1], last), result.begin(),
                           [](u32 word) { return constant(DType::u32, word); });
    return result;
  }
  detail::Builder& builder = detail::Builder::current();
  const Value block = builder.pure(detail::Op::aes_round, DType::u32, operands, last ? 1 : 0, 4);
  for (std::size_t n = 0; n < 4; ++n) {
    result[n] = builder.pure(detail::Op::element, DType::u32, std::array{block}, n);
  }
  return result;
}

}  // namespace randjit
