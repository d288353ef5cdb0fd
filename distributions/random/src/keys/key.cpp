#include "randjit/distributions/key.hpp"

#include <cstring>
#include <random>

#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/derive.hpp"

namespace randjit {
namespace {

using detail::Tag;

constexpr std::size_t most_splits = std::size_t{1} << 32;

Key child(const Key& key, Tag tag, u64 number) {
  return Key::from_words(detail::child_key(key.words(), tag, number));
}

}  // namespace

Key Key::from_entropy() {
  std::random_device system;
  return from_words({system(), system(), system(), system()});
}

Key Generator::spawned_key(const Key& call, u64 number) { return child(call, Tag::spawn, number); }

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

}  // namespace randjit
