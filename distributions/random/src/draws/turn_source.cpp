#include "turn_source.hpp"

#include "fields.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/word_math.hpp"

namespace randjit::detail {
namespace {

/// The child that the loop's own draws come from. Child t is for loops within turn t.
constexpr u64 no_turn = ~u64{0};

}  // namespace

TurnSource::TurnSource(const Quad<Value>& key, Value position, Value turn)
    : key_(key), position_(position), turn_(turn), depth_(Builder::current().depth()) {}

/// Derived ahead of the loop.
Quad<Value> TurnSource::key_for(const KeyPath& path, Tag tag, u64 number) const {
  Quad<Value> key;
  Builder::current().outside(depth_ - 1, [&] {
    key = child_key(key_down(child_key(key_, Tag::turn, no_turn), path), tag, number);
  });
  return key;
}

const Line& TurnSource::kept(const KeyPath& path, u64 shelf, DType field, DType type,
                             FunctionRef<Line(const Line&)> make) {
  Line& line = kept_[{path, shelf, field, type}];
  if (!line.empty()) return line;
  Builder& builder = Builder::current();
  const Quad<Value> key = key_for(path, Tag::shelves, shelf);
  const int turns_in_block = fields_per_block(field);
  std::vector<Var> values;
  builder.outside(depth_ - 1, [&] {
    while (std::ssize(values) < 128 / bits_of(type)) values.emplace_back(type, 0);
  });
  builder.outside(depth_, [&] {
    when(turn_ % turns_in_block == 0, [&] {
      const Quad<Value> block =
          philox_block<Value>({key[0], key[1], key[2] ^ (turn_ / turns_in_block), key[3]},
                              low_half(position_), high_half(position_));
      std::ranges::copy(make({block.begin(), block.end()}), values.begin());
    });
    for (const Var& value : values)
      line.push_back(is_float(type) ? assume_number(value) : value.get());
  });
  return line;
}

const Line& TurnSource::words(const KeyPath& path, u64 shelf, DType field) {
  return kept(path, shelf, field, DType::u32, [](const Line& block) { return block; });
}

Value TurnSource::field(const KeyPath& path, u64 shelf, DType type) {
  return pick(fields_of(words(path, shelf, type), type), turn_);
}

DrawSource::NormalWords TurnSource::normal_words(const KeyPath& path, u64 shelf, DType word) {
  return pair_at(fields_of(words(path, shelf, word), word), turn_);
}

Value TurnSource::normal(const KeyPath& path, u64 shelf, DType word) {
  const auto normals_of = [&](const Line& block) {
    Line values = fields_of(block, word);
    for (std::size_t n = 0; n < values.size(); n += 2) {
      std::ranges::copy(box_muller(values[n], values[n + 1]), &values[n]);
    }
    return values;
  };
  return pick(kept(path, shelf, word, word == DType::u64 ? DType::f64 : DType::f32, normals_of),
              turn_);
}

/// The counter is full, so the turn goes into Philox's own key.
Quad<Value> TurnSource::side_block(const KeyPath& path, u64 number, Value serial) {
  const Quad<Value> key = key_for(path, Tag::extra, number);
  return philox_block<Value>(
      {key[0] ^ turn_, key[1], key[2] ^ low_half(serial), key[3] ^ high_half(serial)},
      low_half(position_), high_half(position_));
}

std::optional<Origin> TurnSource::origin() const {
  Quad<Value> key;
  Builder::current().outside(depth_, [&] { key = child_key(key_, Tag::turn, turn_); });
  return Origin{key, position_, std::nullopt};
}

}  // namespace randjit::detail
