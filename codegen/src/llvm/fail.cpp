// `fail`, which keeps the least element's words in the call's `Failure`.

#include "pass.hpp"

namespace randjit::detail::llvm {

void Pass::emit_fail(const Instruction& fail) {
  constexpr Type i64 = Type::integer(64);
  std::vector<Reg> words;
  words.reserve(fail.operands.size());
  for (const Id operand : fail.operands) words.push_back(spill(in_plain_order(operand)));
  const Reg kept = w.offset({Type::pointer(), "%call"}, word(offsetof(CpuCall, failure)));
  w.until_cleared(active_bits(), [&](const Reg& lane) {
    const auto own = [&](std::size_t n) { return w.load(i64, w.entry(words[n], i64, lane)); };
    w.when(w.compare("icmp ult", own(0), w.load(i64, kept)), Writer::Odds::unlikely, [&] {
      for (std::size_t n = 0; n < words.size(); ++n) w.store(own(n), w.entry(kept, i64, word(n)));
    });
    return word(1);
  });
}

}  // namespace randjit::detail::llvm
