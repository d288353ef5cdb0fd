// x86 multiplies even and odd lanes apart. Leaving Philox's words in that order spares the
// shuffles.

#include "swizzle.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

namespace randjit::detail::llvm {
namespace {

/// That two values be in the same order or in opposite ones. One that is not met costs a shuffle.
struct Wish {
  /// The loops around that shuffle.
  int weight;
  Id a;
  Id b;
  bool opposite = false;
};
constexpr int required = std::numeric_limits<int>::max();

/// `plain` stands for all that is in plain order.
void add_wishes(std::vector<Wish>& wishes, const Program& program, const LaneAnalysis& lanes,
                const SharedProducts& shared, const Region& region, int loops) {
  const auto plain = static_cast<Id>(program.instructions.size());
  for (const Id id : region) {
    const Instruction& instruction = program[id];
    const Op op = instruction.op;
    std::span<const Id> inputs = instruction.operands;
    Id user = id;
    if (shared.contains(id) || op == Op::get) {
      wishes.push_back({required, id, op == Op::get ? inputs[0] : shared.at(id)});
      continue;
    }
    if (op == Op::set) {
      user = inputs[0];
      inputs = inputs.subspan(1);
    } else if (!lanes[id].varying || instruction.type != DType::u32 ||
               (op != Op::declare && !tolerates_swizzle(instruction))) {
      wishes.push_back({required, id, plain});
    }
    for (const Id input : inputs) {
      if (lanes[input].varying)
        wishes.push_back({loops, user, input, op == Op::mul_hi && tolerates_swizzle(instruction)});
    }
    for (const Region& nested : instruction.regions) {
      add_wishes(wishes, program, lanes, shared, nested, loops + (op == Op::loop ? 1 : 0));
    }
  }
}

}  // namespace

SharedProducts find_shared_products(const Program& program, const LaneAnalysis& lanes) {
  SharedProducts shared;
  const auto search = [&](const Region& region) {
    std::map<std::vector<Id>, Id> uppers;
    for (const Id id : region) {
      const Instruction& instruction = program[id];
      if (instruction.type != DType::u32 || !lanes[id].varying) continue;
      if (instruction.op == Op::mul_hi) uppers.emplace(instruction.operands, id);
      if (instruction.op == Op::mul && uppers.contains(instruction.operands)) {
        shared.emplace(id, uppers[instruction.operands]);
      }
    }
  };
  search(program.body);
  program.walk(program.body, [&](Id id) { std::ranges::for_each(program[id].regions, search); });
  return shared;
}

bool tolerates_swizzle(const Instruction& instruction) {
  const Op op = instruction.op;
  return instruction.type == DType::u32 && (op == Op::mul_hi || op == Op::mul || op == Op::bit_xor);
}

std::vector<bool> find_swizzled(const Program& program, const LaneAnalysis& lanes,
                                const SharedProducts& shared) {
  std::vector<Wish> wishes;
  add_wishes(wishes, program, lanes, shared, program.body, 0);
  // Among equals, the order of the program decides.
  std::ranges::sort(wishes, {},
                    [](const Wish& wish) { return std::tuple(-wish.weight, wish.a, wish.b); });

  // A forest, in which each value knows whether its order is the opposite of its parent's. Roots
  // are the highest numbers, so the plain order is one.
  std::vector<Id> parents(program.instructions.size() + 1);
  std::iota(parents.begin(), parents.end(), 0);
  std::vector<bool> opposite(parents.size());
  const auto root_of = [&](Id id) {
    bool differs = false;
    for (; parents[id] != id; id = parents[id]) differs = differs != opposite[id];
    return std::pair(id, differs);
  };
  for (const Wish& wish : wishes) {
    const auto [a, a_differs] = root_of(wish.a);
    const auto [b, b_differs] = root_of(wish.b);
    if (a == b) continue;
    parents[std::min(a, b)] = std::max(a, b);
    opposite[std::min(a, b)] = (a_differs != b_differs) != wish.opposite;
  }
  std::vector<bool> swizzled(program.instructions.size());
  for (Id id = 0; id < swizzled.size(); ++id) swizzled[id] = root_of(id).second;
  return swizzled;
}

Reg swizzle(Writer& w, const Reg& a) {
  return w.shuffle(a, a, a.type.lanes,
                   [](int n) { return (n & ~3) | ((n & 1) << 1) | ((n & 2) >> 1); });
}

Products multiply_words(Writer& w, const Reg& a, const Reg& b, bool swizzles) {
  const int half = a.type.lanes / 2;
  const Type pairs = Type::integer(64, half);
  // x86 takes the even and the odd lanes apart, and Arm the first and the second half.
  const auto part = [&](const Reg& x, int which) {
    if (!swizzles) {
      return w.resize(w.shuffle(x, x, half, [&](int n) { return (which * half) + n; }), 64);
    }
    const Reg both = w.convert("bitcast", x, pairs);
    return which == 0 ? w.binary("and", both, constant(pairs, 0xFFFFFFFF))
                      : w.binary("lshr", both, constant(pairs, 32));
  };
  const auto product = [&](int which) {
    const Reg left = part(a, which);
    return w.convert("bitcast", w.binary("mul", left, part(b, which)), a.type);
  };
  return {product(0), product(1)};
}

Reg halves(Writer& w, const Products& products, bool upper, bool swizzles) {
  const int lanes = products.first.type.lanes;
  return w.shuffle(products.first, products.second, lanes, [&](int n) {
    return (upper ? 1 : 0) + (swizzles ? (n & ~3) + (n % 2 * 2) + (n % 4 / 2 * lanes) : 2 * n);
  });
}

}  // namespace randjit::detail::llvm
