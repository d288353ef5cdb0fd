#include "randjit/distributions/key.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/detail/derive.hpp"

namespace randjit {
namespace {

using detail::Tag;

constexpr int state_version = 1;
constexpr std::size_t most_splits = std::size_t{1} << 32;

Key child(const Key& key, Tag tag, u64 number) {
  return Key::from_words(detail::child_key(key.words(), tag, number));
}

}  // namespace

std::vector<Key> Key::split(std::size_t count) const {
  if (count > most_splits) detail::reject("count is {}; a key splits into at most 2^32", count);
  const auto parent = detail::tag_key(words(), Tag::split);
  std::vector<Key> keys(count);
  for (std::size_t n = 0; n < count; ++n) {
    keys[n] = from_words(detail::philox_block<u32>(parent, static_cast<u32>(n), 0));
  }
  return keys;
}

Key Key::fold_in(u64 number) const { return child(*this, Tag::fold, number); }

Key Key::fold_in(std::string_view name) const {
  // The length comes first, so that no name's key lies on the way to another's.
  Key key = child(*this, Tag::text, name.size());
  for (std::size_t at = 0; at < name.size(); at += sizeof(u64)) {
    u64 chunk = 0;
    std::memcpy(&chunk, name.data() + at, std::min(sizeof(u64), name.size() - at));
    key = child(key, Tag::text, chunk);
  }
  return key;
}

std::string Generator::save() const {
  // 32-bit words survive tools that read JSON numbers as doubles.
  return nlohmann::ordered_json{
      {"version", state_version}, {"key", key_.words()}, {"calls", calls_}}
      .dump();
}

Generator Generator::restore(std::string_view saved) {
  const auto state = nlohmann::json::parse(saved, nullptr, false);
  if (state.contains("version") && state["version"] != state_version &&
      state["version"].is_number()) {
    detail::reject("the generator state has version {}; this release reads version {}",
                   state["version"].dump(), state_version);
  }
  const auto is_word = [](const nlohmann::json& word) {
    return word.is_number_unsigned() && word.get<u64>() <= max_bits(DType::u32);
  };
  if (!state.contains("version") || state["version"] != state_version || !state.contains("calls") ||
      !state["calls"].is_number_unsigned() || !state.contains("key") || !state["key"].is_array() ||
      state["key"].size() != 4 || !std::ranges::all_of(state["key"], is_word)) {
    detail::reject(
        "the generator state is {}; it must be JSON with version, key (four 32-bit words) and "
        "calls, as Generator::save writes it",
        detail::quoted(saved));
  }
  return Generator(Key::from_words(state["key"].get<std::array<u32, 4>>()),
                   state["calls"].get<u64>());
}

}  // namespace randjit
