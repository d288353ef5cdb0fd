#pragma once

#include <optional>
#include <string>
#include <unordered_map>

namespace randjit::expression {

/// A bounded map that keeps what was used lately. When the young half is full it becomes the old
/// half, and the old half is dropped. The caller locks.
template <class T>
class Cache {
 public:
  std::optional<T> find(const std::string& key) {
    if (const auto found = young_.find(key); found != young_.end()) return found->second;
    const auto found = old_.find(key);
    if (found == old_.end()) return {};
    return insert(key, found->second);
  }

  void assign(const std::string& key, T value) {
    young_.erase(key);
    insert(key, std::move(value));
  }

 private:
  static constexpr std::size_t most_entries = 512;
  static constexpr std::size_t most_key_bytes = std::size_t{1} << 20;

  T insert(const std::string& key, T value) {
    if (young_.size() >= most_entries || key_bytes_ >= most_key_bytes) {
      old_ = std::move(young_);
      young_.clear();
      key_bytes_ = 0;
    }
    key_bytes_ += key.size();
    return young_.emplace(key, std::move(value)).first->second;
  }

  std::unordered_map<std::string, T> young_;
  std::unordered_map<std::string, T> old_;
  std::size_t key_bytes_ = 0;
};

}  // namespace randjit::expression
