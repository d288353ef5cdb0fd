// A GPU's plane pays for a retry whether one unit needs it or all do. So each unit holds one item,
// which may be another's, and the plane runs them only when it has 32.

#include "plane_queue.hpp"

#include "randjit/core/cooperate.hpp"
#include "randjit/core/unit.hpp"

namespace randjit::detail {
namespace {

/// The place of set bit number `n`, counted from 0.
Value place_of_set_bit(Value bits, Value n) {
  Value above = constant(DType::u32, plane_size);
  for (u32 width = plane_size / 2; width != 0; width /= 2) {
    above = select(popcount(bits << (above - width)) <= n, above - width, above);
  }
  return plane_size - above;
}

}  // namespace

void finish_in_plane(const Items& items, FunctionRef<Value(Value)> item_at, Value is_last,
                     FunctionRef<Value(Value, Value)> body) {
  Builder& builder = Builder::current();
  std::vector<Var> held;

  builder.outside(0, [&] {
    while (held.size() < 2) held.emplace_back(DType::u32, 0);
    held.emplace_back(false);
  });
  Var& item = held[0];
  Var& round = held[1];
  Var& is_holding = held[2];

  Var bits(items.bits);
  const auto deal = [&] {
    const Value own = bits;
    const Value lower_lanes = (1 << cast<u32>(Unit().unit_pos_plane())) - 1;
    // A unit is about to store over what another has stored.
    const Value offers = builder.append({.op = Op::ballot, .type = DType::u32, .immediate = 1},
                                        std::array{own != 0});
    const Value takers = plane_ballot(!is_holding.get());
    const Value bit = 31 - leading_zeros(own | 1);
    const Value rank = popcount(takers & lower_lanes);
    const Value takes = !is_holding.get() && rank < popcount(offers);
    const Value giver = place_of_set_bit(offers, rank);
    const Value ahead = plane_ballot(((items.ahead >> bit) & 1) != 0);
    item = select(takes, plane_shuffle(item_at(bit), giver), item);
    round = select(takes, (ahead >> giver) & 1, round);
    is_holding = is_holding || takes;
    bits = select(popcount(offers & lower_lanes) < popcount(takers), own & ~(1 << bit), own);
  };
  loop_while([&] { return plane_any(bits != 0 || (is_last && is_holding)); },
             [&] {
               deal();
               const Value is_ready = plane_all(is_holding) || (is_last && !plane_any(bits != 0));
               when(is_ready && is_holding, [&] {
                 is_holding = body(item, round);
                 round = round + 1;
               });
             });
}

}  // namespace randjit::detail
