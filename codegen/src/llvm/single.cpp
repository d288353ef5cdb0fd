// Accesses that are made one lane at a time: atomic updates, and a store whose lanes all have one
// address.

#include "arithmetic.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {
namespace {

/// `atomicrmw`'s name for the update.
std::string_view update_name(const Instruction& atomic) {
  if (atomic.combine == Combine::min && is_unsigned(atomic.type)) return "umin";
  if (atomic.combine == Combine::max && is_unsigned(atomic.type)) return "umax";
  return name_of(atomic.combine);
}

void update_plainly(Writer& w, const Instruction& atomic, const Reg& pointer, const Reg& value) {
  const Reg old = w.load(value.type, pointer);
  const std::string_view name = name_of(atomic.combine);
  const bool compares = atomic.combine == Combine::min || atomic.combine == Combine::max;
  const std::string intrinsic = fmt::format("{}{}", is_signed(atomic.type) ? 's' : 'u', name);
  w.store(compares ? w.intrinsic(intrinsic, {old, value}) : w.binary(name, old, value), pointer);
}

}  // namespace

Pass::ByLane Pass::by_lane(Id id) {
  if (spreads_[id].varying) {
    const Vectors held = in_plain_order(id);
    return [this, array = spill(held), type = held[0].type.with_lanes(0)](const Reg& lane) {
      return w.load(type, w.entry(array, type, lane));
    };
  }
  return [this, first = scalar(id), step = spreads_[id].step](const Reg& lane) {
    if (step == 0) return first;
    return w.binary("add", first, w.resize(w.binary("mul", lane, word(step)), first.type.bits));
  };
}

/// Any lane will do: if their values differ, they race.
void Pass::store_once(const Instruction& store) {
  const Access at(store);
  const Reg lane = w.intrinsic("cttz", {active_bits(), flag(true)});
  const Reg first = scalar(at.index);
  for (int n = 0; n < store.width; ++n) {
    const Reg index = w.binary("add", first, constant(first.type, n));
    const Reg inside = store.checked ? w.compare("icmp ult", index, scalar(at.length)) : flag(true);
    Reg value = by_lane(store.operands[Access::operand_count + n])(lane);
    if (store.type == DType::boolean) value = w.resize(w.resize(value, 1), 8);
    const Reg pointer = address(store, scalar(at.origin), scalar(at.stride), index);
    w.when(inside, Writer::Odds::likely, [&] { w.store(value, pointer); });
  }
}

/// A bit for each active lane that is in bounds, unless its value would change nothing.
Reg Pass::lanes_that_update(const Instruction& atomic) {
  const Access at(atomic);
  const Vectors index = in_plain_order(at.index);
  const Vectors length = in_plain_order(at.length);
  const Vectors value = in_plain_order(atomic.operands.back());
  const bool skips_zero = atomic.combine == Combine::add || atomic.combine == Combine::bit_or ||
                          atomic.combine == Combine::bit_xor;
  return to_bits(among_active(per_chain([&](int chain) {
    Reg wanted = constant(Type::integer(1, width_), 1);
    if (atomic.checked) wanted = w.compare("icmp ult", index[chain], length[chain]);
    if (skips_zero) {
      const Reg zero = constant(value[chain].type, 0);
      wanted = w.binary("and", wanted, w.compare("icmp ne", value[chain], zero));
    }
    return from_condition(w, wanted);
  })));
}

void Pass::emit_atomic(const Instruction& atomic) {
  const Access at(atomic);
  const ByLane origin = by_lane(at.origin);
  const ByLane stride = by_lane(at.stride);
  const ByLane value = by_lane(atomic.operands.back());
  // One thread runs a whole cube.
  const bool is_private = atomic.immediate >= function_.module.first_cube_buffer;
  const auto update = [&](const Reg& lane, const Reg& index) {
    const Reg pointer = address(atomic, origin(lane), stride(lane), index);
    const Reg own = value(lane);
    if (is_private) return update_plainly(w, atomic, pointer, own);
    w.assign(own.type, fmt::format("atomicrmw {} {}, {} monotonic", update_name(atomic),
                                   pointer.typed(), own.typed()));
  };
  if (is_private && mask_.vectors.empty()) {
    // A stray index goes to the array's spare element, so nothing need branch.
    const Vectors given = in_plain_order(at.index);
    const Vectors length = in_plain_order(at.length);
    const Type type = given[0].type.with_lanes(0);
    const Reg indices = spill(
        per_chain([&](int chain) { return w.intrinsic("umin", {given[chain], length[chain]}); }));
    for (int lane = 0; lane < lanes(); ++lane) {
      // Or LLVM would extract each from its vector, which is slower.
      const Reg pointer = w.offset(indices, word(u64{1} * lane * type.bytes()));
      update(word(lane),
             w.assign(type, fmt::format("load volatile {}, {}", type.text(), pointer.typed())));
    }
    return;
  }
  const ByLane index = by_lane(at.index);
  w.until_cleared(lanes_that_update(atomic), [&](const Reg& lane) {
    update(lane, index(lane));
    return word(1);
  });
}

}  // namespace randjit::detail::llvm
