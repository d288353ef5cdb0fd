#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace randjit::detail {

/// A bounded map from bytes, which drops what was used least recently. The caller locks.
template <class T>
class Recent {
 public:
  /// What has been dropped. The caller may want to destroy it outside its lock.
  using Entries = std::list<std::pair<std::string, T>>;

  explicit Recent(std::size_t most_entries, std::size_t most_key_bytes = std::size_t{2} << 20)
      : most_entries_(most_entries), most_key_bytes_(most_key_bytes) {}
  Recent(const Recent&) = delete;
  Recent& operator=(const Recent&) = delete;

  /// Null if the key is not there.
  T* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &entries_.front().second;
  }

  Entries assign(std::string_view key, T value) {
    Entries added;
    added.emplace_back(key, std::move(value));
    if (T* known = find(key)) {
      std::swap(*known, added.front().second);
      return added;
    }
    // This may throw, and so comes before any change.
    index_.emplace(added.front().first, added.begin());
    entries_.splice(entries_.begin(), added);
    key_bytes_ += key.size();

    Entries dropped;
    while (entries_.size() > most_entries_ ||
           (key_bytes_ > most_key_bytes_ && entries_.size() > 1)) {
      key_bytes_ -= entries_.back().first.size();
      index_.erase(entries_.back().first);
      dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
    }
    return dropped;
  }

 private:
  std::size_t most_entries_;
  std::size_t most_key_bytes_;
  std::size_t key_bytes_ = 0;
  /// Most recently used first.
  Entries entries_;
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
};

}  // namespace randjit::detail
