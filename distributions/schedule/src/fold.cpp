// The launches of a fold: one that makes the leaves, and then one for each two levels of the tree.

#include "randjit/distributions/detail/fold.hpp"

#include "randjit/distributions/detail/prepared_job.hpp"
#include "statistics.hpp"

namespace randjit::detail {
namespace {

constexpr u64 fan_in = 4;

/// One level of many trees on the device: field by field, and within a field tree by tree.
struct Level {
  Level(const Client& client, std::size_t fields, u64 tree_count, u64 node_count)
      : trees(tree_count), nodes(node_count) {
    while (pitch < nodes) pitch *= fan_in;
    memory = client.empty(fields * trees * pitch * sizeof(u64));
  }

  TensorRef field(std::size_t number, const Dims& shape, const Dims& strides) const {
    return {memory, DType::u64, shape, strides, static_cast<i64>(number * trees * pitch)};
  }

  u64 trees;
  u64 nodes;
  /// A power of `fan_in`, so that the children of node n are those from `fan_in * n` on.
  u64 pitch = 1;
  Handle memory;
};

void bake(Inputs& inputs, const Folding& folding) {
  inputs.bake("statistic", folding.statistic);
  for (const DType dtype : folding.dtypes) inputs.bake("of", name_of(dtype));
}

Level parents_of(const Client& client, const Folding& folding, const Level& level) {
  const Level parents(client, folding.fields(), level.trees, ceil_div(level.nodes, fan_in));
  const Dims shape{static_cast<i64>(parents.trees * parents.pitch)};
  const TensorRef out = parents.field(0, shape, {1});
  Job job{Recipe("join"), out};
  Inputs& inputs = job.recipe.inputs;
  inputs.id().mark_lasting();
  bake(inputs, folding);
  const Slot children = inputs.table(DType::u64, level.memory.data());
  const Slot field_size = inputs.number(DType::u64, level.trees * level.pitch);
  const Slot last_place = inputs.number(DType::u32, level.pitch - 1);
  const Slot nodes = inputs.number(DType::u32, level.nodes);
  for (std::size_t n = 1; n < folding.fields(); ++n) {
    job.recipe.also_writes(parents.field(n, shape, {1}));
  }
  job.recipe.several = [&](const Site& at) {
    const Value first = at.position() * fan_in;
    std::vector<Line> states(fan_in);
    for (u64 n = 0; n < folding.fields(); ++n) {
      const Run run{children.number, at[field_size] * n, 1, at[field_size]};
      const Line line = run.load(first, fan_in);
      for (u64 child = 0; child < fan_in; ++child) states[child].push_back(line[child]);
    }
    for (u32 width = 1; width < fan_in; width *= 2) {
      for (u32 left = 0; left < fan_in; left += 2 * width) {
        const Value has_right = (cast<u32>(first) & at[last_place]) + (left + width) < at[nodes];
        const Line both = join_subtrees(folding, states[left], states[left + width]);
        for (std::size_t n = 0; n < both.size(); ++n) {
          states[left][n] = select(has_right, both[n], states[left][n]);
        }
      }
    }
    return states[0];
  };
  run(client, job);
  return parents;
}

std::vector<u64> root_of(const Client& client, const Folding& folding, Level first) {
  // Each is kept until the read has waited for the launch that reads it.
  std::vector<Level> levels{std::move(first)};
  while (levels.back().nodes > 1) levels.push_back(parents_of(client, folding, levels.back()));
  return client.read<u64>(levels.back().memory);
}

std::vector<u64> joined(const Client& client, const Folding& folding, const std::vector<u64>& left,
                        const std::vector<u64>& right) {
  const Level pair(client, folding.fields(), left.size() / folding.fields(), 2);
  std::vector<u64> words(left.size() * pair.pitch);
  for (std::size_t n = 0; n < left.size(); ++n) {
    words[n * pair.pitch] = left[n];
    words[(n * pair.pitch) + 1] = right[n];
  }
  client.write(pair.memory, std::as_bytes(std::span(words)));
  return root_of(client, folding, pair);
}

}  // namespace

void Forest::add(const Client& client, Subtree next) {
  while (!subtrees_.empty() && subtrees_.back().level == next.level &&
         (next.first >> next.level) % 2 == 1) {
    const Subtree& left = subtrees_.back();
    next = {left.first, left.level + 1, joined(client, folding_, left.words, next.words)};
    subtrees_.pop_back();
  }
  subtrees_.push_back(std::move(next));
}

std::vector<u64> Forest::root(const Client& client) const {
  if (subtrees_.empty()) return {};
  std::vector<u64> words = subtrees_.back().words;
  for (std::size_t n = subtrees_.size() - 1; n-- > 0;) {
    words = joined(client, folding_, subtrees_[n].words, words);
  }
  return words;
}

void for_each_subtree(u64 begin, u64 end, u64 extent, u64 most_leaves,
                      FunctionRef<void(u64, int)> visit) {
  const u64 end_leaf = ceil_div(end, leaf_size);
  for (u64 leaf = begin / leaf_size; leaf < end_leaf;) {
    // Only the last may lack leaves.
    const u64 fitting = end == extent ? std::bit_ceil(end_leaf - leaf) : end_leaf - leaf;
    const int level = std::min<int>(std::bit_width(std::clamp<u64>(most_leaves, 1, fitting)) - 1,
                                    std::countr_zero(leaf));
    visit(leaf, level);
    leaf += u64{1} << level;
  }
}

u64 leaves_in_launch(const DeviceProperties& device) { return device.is_gpu ? 1 << 22 : 1 << 16; }

std::vector<u64> fold(const Client& client, const Job& job, const Folding& folding,
                      const Stretch& stretch, KeptTable& tables) {
  Scratch scratch;
  Leaves leaves(job, stretch, scratch);
  const Dims& shape = leaves.shape();
  const Level level(client, folding.fields(), element_count(shape) / shape.back(), shape.back());
  Dims padded = shape;
  padded.back() = static_cast<i64>(level.pitch);
  const auto field = [&](std::size_t n) { return level.field(n, shape, dense_strides(padded)); };
  bake(leaves.recipe().inputs, folding);
  for (std::size_t n = 1; n < folding.fields(); ++n) leaves.recipe().also_writes(field(n));
  const auto fields_of_leaf = [&](const Site& leaf) {
    return fold_leaf(folding,
                     [&](FunctionRef<void(const Visit&)> visit) { leaves.for_each(leaf, visit); });
  };
  leaves.run(client, field(0), fields_of_leaf, {.table = &tables, .frozen = true, .at_once = true});
  return root_of(client, folding, level);
}

}  // namespace randjit::detail
