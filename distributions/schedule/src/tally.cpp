// A histogram of a job's elements. Counts add up in any order, so units add them atomically.

#include "leaves.hpp"

namespace randjit::detail {
namespace {

/// The last of the first `bins` edges that is not above `x`, or 0.
Value bin_of(const Run& edges, Value bins, Value x) {
  Var bin(DType::u32, 0);
  Var left(bins);
  loop_while([&] { return left > 1; },
             [&] {
               const Value half = left / 2;
               bin = select(edges.load(bin + half, 1)[0] <= x, bin + half, bin);
               left = left - half;
             });
  return bin;
}

}  // namespace

void tally(const Client& client, const Job& job, const Stretch& stretch, std::span<const f64> edges,
           std::span<u64> counts, KeptTable& tables) {
  // Units that run at the same time should seldom meet at a counter.
  constexpr u64 most_counters = 1 << 17;
  constexpr u64 leaves_to_a_copy = 256;
  const u64 pitch = ceil_div(counts.size(), 8) * 8;
  const u64 copies = std::bit_floor(std::clamp<u64>(most_counters / pitch, 1, 256));
  const Handle totals = client.create_from(std::vector<u64>(copies * pitch));
  const Handle bounds = client.create_from(edges);

  Scratch scratch;
  Leaves leaves(job, stretch, scratch);
  Inputs& inputs = leaves.recipe().inputs;
  inputs.bake("tally", true);
  const Slot totals_slot = inputs.output(DType::u64, totals.data());
  const Slot edges_slot = inputs.table(DType::f64, bounds.data());
  const Slot bins = inputs.number(DType::u32, edges.size() - 1);
  const Slot copy_size = inputs.number(DType::u32, pitch);
  const Slot last_copy = inputs.number(DType::u32, copies - 1);
  const Slot low = inputs.number(DType::f64, std::bit_cast<u64>(edges.front()));
  const Slot high = inputs.number(DType::f64, std::bit_cast<u64>(edges.back()));
  const auto count_leaf = [&](const Site& leaf) {
    const Value unchecked = constant(DType::u32, 0);
    const Run edge_run{.buffer = edges_slot.number, .length = unchecked, .checked = false};
    const Run counters{.buffer = totals_slot.number, .length = unchecked, .checked = false};
    const Value copy = cast<u32>(leaf.position() / leaves_to_a_copy) & leaf[last_copy];
    leaves.for_each(leaf, [&](const Visit& visit) {
      Value first = copy * leaf[copy_size];
      for (const Value& result : visit.results) {
        const Value x = cast<f64>(result);
        const Value place = first + bin_of(edge_run, leaf[bins], x);
        when(visit.exists && x >= leaf[low] && x <= leaf[high],
             [&] { counters.atomic(Combine::add, place, constant(DType::u64, 1)); });
        first = first + leaf[bins];
      }
    });
    return Line{constant(DType::u8, 0)};
  };
  const Handle unused = client.empty(element_count(leaves.shape()));
  leaves.run(client, {unused, DType::u8, leaves.shape()}, count_leaf,
             {.table = &tables, .frozen = true});

  const std::vector<u64> found = client.read<u64>(totals);
  for (u64 copy = 0; copy < copies; ++copy) {
    for (std::size_t n = 0; n < counts.size(); ++n) counts[n] += found[(copy * pitch) + n];
  }
}

}  // namespace randjit::detail
