// Finds the AES rounds whose blocks can stay whole, from their counter to their store.

#include "blocks.hpp"

#include <algorithm>
#include <map>

namespace randjit::detail::llvm {
namespace {

std::span<const Id> state_of(const Instruction& round) { return {round.operands.data(), 4}; }
std::span<const Id> key_of(const Instruction& round) { return {round.operands.data() + 4, 4}; }

/// Follows the words of every chain of rounds that starts from a counter.
class WholeBlocks {
 public:
  WholeBlocks(const Program& program, const LaneAnalysis& lanes)
      : program_(program),
        lanes_(lanes),
        forms_(program.instructions.size()),
        whole_(forms_.size()),
        loops_at_declaration_(forms_.size()) {}

  /// One word that strays spoils all chains: programs that gain from this have only one.
  std::vector<bool> find() {
    visit(program_.body);
    return strayed_ ? std::vector<bool>(whole_.size()) : whole_;
  }

 private:
  /// What a value is made of.
  struct Form {
    /// The round and the word of it that the value depends on, if any.
    std::optional<std::pair<Id, u64>> word;
    /// Equal for values that are the same function of their words. 0 if the value depends on
    /// something else that differs between lanes.
    std::size_t function = 0;
  };
  using Signature = std::vector<u64>;

  std::size_t number(const Signature& signature) {
    return functions_.try_emplace(signature, functions_.size() + 1).first->second;
  }

  Form combine(Signature signature, std::span<const Form> parts) {
    Form form;
    bool foreign = false;
    for (const Form& part : parts) {
      strayed_ = strayed_ || (form.word && part.word && form.word != part.word);
      if (part.word) form.word = part.word;
      foreign = foreign || part.function == 0;
      signature.push_back(part.function);
    }
    strayed_ = strayed_ || (foreign && form.word);
    form.function = foreign ? 0 : number(signature);
    return form;
  }

  void forbid_words(std::span<const Id> ids) {
    for (const Id id : ids) strayed_ = strayed_ || forms_[id].word;
  }

  void visit(const Region& region) {
    for (const Id id : region) {
      const Instruction& instruction = program_[id];
      if (instruction.regions.empty()) {
        visit(id, instruction);
        continue;
      }
      const int repeats = instruction.op == Op::branch ? 0 : 1;
      loops_ += repeats;
      for (std::size_t side = 0; side < instruction.regions.size(); ++side) {
        guards_.push_back((u64{instruction.operands[0]} << 1) | side);
        visit(instruction.regions[side]);
        guards_.pop_back();
      }
      loops_ -= repeats;
      forbid_words(instruction.operands);
    }
  }

  void visit(Id id, const Instruction& instruction) {
    const std::vector<Id>& operands = instruction.operands;
    if (instruction.op == Op::declare) {
      forms_[id] = forms_[operands[0]];
      loops_at_declaration_[id] = loops_;
    } else if (instruction.op == Op::set) {
      const bool plain = !lanes_.needs_mask(id) && loops_ == loops_at_declaration_[operands[0]];
      forms_[operands[0]] = combine(guards_, std::array{forms_[operands[0]], forms_[operands[1]],
                                                        Form{{}, plain ? number({}) : 0}});
    } else if (instruction.op == Op::store) {
      visit_store(id, instruction);
    } else if (lanes_[id].uniform()) {
      forbid_words(operands);
      forms_[id].function = number({~u64{0}, id});
    } else if (instruction.op == Op::get) {
      forms_[id] = forms_[operands[0]];
      // A set further down the loop has not been seen yet. If it overwrites a word, that strays.
      if (!forms_[id].word && loops_ != loops_at_declaration_[operands[0]]) forms_[id].function = 0;
    } else if (instruction.op == Op::aes_round) {
      visit_round(id, instruction);
    } else if (instruction.op == Op::element && whole_[operands[0]]) {
      forms_[id] = {std::pair(operands[0], instruction.immediate), number({})};
    } else if (is_arithmetic(instruction.op)) {
      std::vector<Form> parts;
      for (const Id operand : operands) parts.push_back(forms_[operand]);
      const u64 operation = static_cast<u64>(instruction.op);
      forms_[id] = combine({~operation - 1, static_cast<u64>(instruction.type)}, parts);
    } else {
      forbid_words(operands);
    }
  }

  void visit_round(Id id, const Instruction& round) {
    const auto previous = producing_round(program_, lanes_, state_of(round));
    whole_[id] = is_counter(program_, lanes_, key_of(round)) &&
                 (previous ? whole_[*previous] : is_counter(program_, lanes_, state_of(round)));
    if (!whole_[id]) forbid_words(round.operands);
  }

  void visit_store(Id id, const Instruction& store) {
    const auto values = std::span(store.operands).subspan(Access::operand_count);
    const Form& first = forms_[values[0]];
    bool whole = first.word && store.width == 4 && lanes_.is_run_of_lines(store);
    for (u64 n = 0; whole && n < values.size(); ++n) {
      const Form& form = forms_[values[n]];
      whole = form.word == std::pair(first.word->first, n) && form.function == first.function;
    }
    whole_[id] = whole;
    if (!whole) forbid_words(store.operands);
  }

  const Program& program_;
  const LaneAnalysis& lanes_;
  std::vector<Form> forms_;
  std::vector<bool> whole_;
  std::vector<int> loops_at_declaration_;
  std::map<Signature, std::size_t> functions_;
  /// The condition and the side of each construct around the current point.
  Signature guards_;
  int loops_ = 0;
  bool strayed_ = false;
};

}  // namespace

std::optional<Id> producing_round(const Program& program, const LaneAnalysis& lanes,
                                  std::span<const Id> words) {
  if (program[words[0]].op != Op::element) return {};
  const Id round = program[words[0]].operands[0];
  if (program[round].op != Op::aes_round || !lanes[round].varying) return {};
  for (std::size_t n = 0; n < words.size(); ++n) {
    const Instruction& word = program[words[n]];
    if (word.op != Op::element || word.operands[0] != round || word.immediate != n) return {};
  }
  return round;
}

bool is_counter(const Program& program, const LaneAnalysis& lanes, std::span<const Id> words) {
  const auto is_affine = [&](Id id) { return !lanes[id].varying; };
  return std::ranges::all_of(words, [&](Id id) {
    return is_affine(id) ||
           (program[id].op == Op::bit_xor && std::ranges::all_of(program[id].operands, is_affine));
  });
}

BlockPlan plan_blocks(const Program& program, const LaneAnalysis& lanes) {
  BlockPlan plan{std::vector<bool>(program.instructions.size()),
                 WholeBlocks(program, lanes).find()};
  const auto read = [&](std::span<const Id> ids) {
    for (const Id id : ids) {
      if (program[id].op == Op::element) plan.unpacked[program[id].operands[0]] = true;
    }
  };
  program.walk(program.body, [&](Id id) {
    const Instruction& user = program[id];
    if (user.op != Op::aes_round) return read(user.operands);
    for (const std::span<const Id> words : {state_of(user), key_of(user)}) {
      if (!producing_round(program, lanes, words)) read(words);
    }
  });
  return plan;
}

}  // namespace randjit::detail::llvm
