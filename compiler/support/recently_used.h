#ifndef COMPILER_SUPPORT_RECENTLY_USED_H_
#define COMPILER_SUPPORT_RECENTLY_USED_H_

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

namespace tangram {

// A cache for several threads, which keeps the `capacity` values that were used last. One that it
// drops lives on for whoever is using it.
template <typename Key, typename T>
class RecentlyUsed {
 public:
  explicit RecentlyUsed(size_t capacity) : capacity_(capacity) {}

  // Null if there is none.
  std::shared_ptr<const T> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.value;
  }

  // Returns the value that another thread has added meanwhile, if there is one.
  std::shared_ptr<const T> add(const Key& key, std::shared_ptr<const T> value) {
    typename Entries::node_type dropped;  // It dies after the lock is released.
    const std::scoped_lock lock(mutex_);
    value = entries_.try_emplace(key, Entry{value, ++uses_}).first->second.value;
    if (entries_.size() > capacity_) {
      dropped = entries_.extract(std::ranges::min_element(
          entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    return value;
  }

  template <typename Predicate>
  bool has_key_that(Predicate matches) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(entries_, [&](const auto& entry) { return matches(entry.first); });
  }

 private:
  struct Entry {
    std::shared_ptr<const T> value;
    uint64_t last_use;
  };
  using Entries = absl::node_hash_map<Key, Entry>;

  size_t capacity_;
  std::mutex mutex_;
  Entries entries_;
  uint64_t uses_ = 0;
};

}  // namespace tangram

#endif  // COMPILER_SUPPORT_RECENTLY_USED_H_
