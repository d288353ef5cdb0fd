// AES rounds. A chain's blocks take four vectors. Block s of vector j is that of lane 4s + j, which
// a transposition within 128 bits turns into words, unless blocks stay in the order of memory.

#include "lines.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {
namespace {

constexpr Type block_type = Type::integer(32, 4);

Reg block_of(Writer& w, std::span<const Reg> words) {
  Reg block{block_type, "poison"};
  for (std::size_t n = 0; n < words.size(); ++n) {
    block = w.assign(block_type, fmt::format("insertelement {}, {}, i32 {}", block.typed(),
                                             words[n].typed(), n));
  }
  return block;
}

Reg x86_round(Writer& w, const Reg& state, const Reg& key, bool last) {
  const Type type = Type::integer(64, state.type.lanes / 2);
  const std::string width = type.lanes == 2 ? "" : fmt::format(".{}", 64 * type.lanes);
  return w.call(type, fmt::format("llvm.x86.aesni.aesenc{}{}", last ? "last" : "", width),
                {w.convert("bitcast", state, type), w.convert("bitcast", key, type)});
}

/// Arm's round takes its key first, and so has none at its end.
Reg arm_mix(Writer& w, const Reg& state, const Reg& first_key, bool last) {
  const Type bytes = Type::integer(8, 16);
  Reg block = w.call(bytes, "llvm.aarch64.crypto.aese",
                     {w.convert("bitcast", state, bytes), w.convert("bitcast", first_key, bytes)});
  if (!last) block = w.call(bytes, "llvm.aarch64.crypto.aesmc", {block});
  return w.convert("bitcast", block, state.type);
}

Reg portable_round(Writer& w, const Reg& state, const Reg& key, bool last) {
  const Reg blocks = w.slot(Type::integer(32), state.type.lanes);
  w.store(state, blocks);
  w.call(Type::integer(0), std::string(mix_blocks_symbol),
         {blocks, word(state.type.lanes / 4), word(last ? 1 : 0)});
  return w.binary("xor", w.load(state.type, blocks), key);
}

/// A round on each block of a vector, in pieces as wide as the processor takes.
Reg round_on(Writer& w, const CpuTarget& target, const Reg& state, const Reg& key, bool last) {
  if (target.aes == CpuTarget::Aes::none) return portable_round(w, state, key, last);
  if (target.aes == CpuTarget::Aes::arm) {
    return w.binary("xor", arm_mix(w, state, constant(state.type, 0), last), key);
  }
  const int lanes = std::min(state.type.lanes, target.aes_lanes);
  std::vector<Reg> pieces;
  for (int first = 0; first < state.type.lanes; first += lanes) {
    const auto piece = [&](const Reg& all) {
      if (lanes == all.type.lanes) return all;
      return w.shuffle(all, all, lanes, [&](int n) { return first + n; });
    };
    const Reg blocks = piece(state);
    pieces.push_back(w.convert("bitcast", x86_round(w, blocks, piece(key), last), blocks.type));
  }
  return w.concatenate(pieces);
}

}  // namespace

std::vector<Reg> Pass::aes_scalars(const Instruction& round) {
  std::vector<Reg> words;
  for (const Id operand : round.operands) words.push_back(scalar(operand));
  const Reg state = block_of(w, std::span(words).first(4));
  const Reg key = block_of(w, std::span(words).last(4));
  const Reg block = round_on(w, function_.module.target, state, key, round.immediate != 0);
  words.clear();
  for (int n = 0; n < 4; ++n) {
    words.push_back(
        w.assign(Type::integer(32), fmt::format("extractelement {}, i32 {}", block.typed(), n)));
  }
  return words;
}

/// An absent word is zero.
Lines Pass::affine_blocks(const std::array<std::optional<Id>, 4>& words, bool whole) {
  std::vector<Reg> fixed(4, constant(Type::integer(32), 0));
  std::array<u64, 4> steps{};
  const auto is_hoisted = [&](std::size_t n) { return function_.module.hoisted[*words[n]]; };
  for (std::size_t n = 0; n < 4; ++n) {
    if (words[n] && is_hoisted(n)) fixed[n] = scalar(*words[n]);
  }
  Reg first;
  w.in_entry([&] {
    const Reg block = block_of(w, fixed);
    first = w.shuffle(block, block, width_, [](int n) { return n % 4; });
  });
  for (int word = 0; word < 4; ++word) {
    if (!words[word] || is_hoisted(word)) continue;
    steps[word] = spreads_[*words[word]].step;
    first = w.shuffle(first, w.splat(scalar(*words[word]), width_), width_,
                      [&](int n) { return n % 4 == word ? n + width_ : n; });
  }

  Lines blocks(4, Vectors(chains_, first));
  if (steps == std::array<u64, 4>{}) return blocks;
  for (int chain = 0; chain < chains_; ++chain) {
    for (int vector = 0; vector < 4; ++vector) {
      const Reg offsets = constants(first.type, [&](int n) {
        const int lane = whole ? (vector * width_ / 4) + (n / 4) : (n / 4 * 4) + vector;
        return steps[n % 4] * ((chain * width_) + lane);
      });
      blocks[vector][chain] = w.binary("add", first, offsets);
    }
  }
  return blocks;
}

Lines Pass::blocks(std::span<const Id> words, bool whole) {
  if (const auto round = producing_round(program_, spreads_, words)) return blocks_[*round];
  if (!is_counter(program_, spreads_, words)) {
    Lines line;
    for (const Id id : words) line.push_back(vectors(id));
    return transposed(line);
  }
  std::array<std::optional<Id>, 4> left;
  std::array<std::optional<Id>, 4> right;
  for (std::size_t n = 0; n < 4; ++n) {
    const bool splits = spreads_[words[n]].varying;
    left[n] = splits ? program_[words[n]].operands[0] : words[n];
    if (splits) right[n] = program_[words[n]].operands[1];
  }
  Lines result = affine_blocks(left, whole);
  if (right == decltype(right){}) return result;
  const Lines other = affine_blocks(right, whole);
  for (std::size_t vector = 0; vector < 4; ++vector) {
    result[vector] = per_chain(
        [&](int chain) { return w.binary("xor", result[vector][chain], other[vector][chain]); });
  }
  return result;
}

Lines Pass::transposed(const Lines& rows) {
  Lines columns(4);
  for (int chain = 0; chain < chains_; ++chain) {
    const std::vector<Reg> square =
        transpose(w, std::array{rows[0][chain], rows[1][chain], rows[2][chain], rows[3][chain]});
    for (std::size_t n = 0; n < 4; ++n) columns[n].push_back(square[n]);
  }
  return columns;
}

void Pass::emit_aes(Id id) {
  const Instruction& round = program_[id];
  const BlockPlan& plan = function_.module.blocks;
  Lines state = blocks(std::span(round.operands).first(4), plan.whole[id]);
  const Lines key = blocks(std::span(round.operands).last(4), plan.whole[id]);
  const CpuTarget& target = function_.module.target;
  const bool last = round.immediate != 0;
  const auto previous = producing_round(program_, spreads_, std::span(round.operands).first(4));
  for (int chain = 0; chain < chains_; ++chain) {
    for (std::size_t n = 0; n < 4; ++n) {
      Reg& block = state[n][chain];
      if (target.aes != CpuTarget::Aes::arm) {
        block = round_on(w, target, block, key[n][chain], last);
        continue;
      }
      // The previous round's key goes into this one's instruction, which leaves its xor dead.
      std::pair input(block, constant(block.type, 0));
      if (previous) input = unkeyed_[*previous][unkeyed_[id].size()];
      const Reg mixed = arm_mix(w, input.first, input.second, last);
      unkeyed_[id].emplace_back(mixed, key[n][chain]);
      block = w.binary("xor", mixed, key[n][chain]);
    }
  }
  // Words that nothing reads may as well be wrong.
  lines_[id] = plan.unpacked[id] && !plan.whole[id] ? transposed(state) : state;
  blocks_[id] = std::move(state);
}

}  // namespace randjit::detail::llvm
