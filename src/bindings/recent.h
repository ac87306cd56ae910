// A cache that drops the entry which has gone longest without use.
#pragma once

#include <bit>
#include <cstring>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bindings/inline_vector.h"

namespace numetal::bindings {

// A cache's key, as a run of 64-bit words.
class Key {
 public:
  template <class T>
  void put(T value) {
    static_assert(sizeof value <= sizeof(uint64_t));
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    words_.push_back(word);
  }

  void put_bytes(const void* data, size_t size) {
    put(size);
    const size_t start = words_.size();
    words_.resize(start + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    std::memcpy(words_.data() + start, data, size);
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
  }

 private:
  InlineVector<uint64_t, 64> words_;
};

// Quicker than std::hash, since it knows that a key is whole words.
struct KeyHash {
  size_t operator()(std::string_view bytes) const {
    uint64_t hash = 0;
    for (size_t at = 0; at < bytes.size(); at += sizeof hash) {
      uint64_t word;
      std::memcpy(&word, bytes.data() + at, sizeof word);
      hash = (std::rotl(hash, 23) + word) * 0x9e3779b97f4a7c15;
    }
    return hash ^ hash >> 32;
  }
};

template <class Value>
class RecentCache {
 public:
  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<Value> find(const Key& key) {
    if (index_.empty()) return nullptr;
    const auto found = index_.find(key.bytes());
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  // Keeps the entry that it has, if another thread has made one meanwhile.
  void insert(const Key& key, std::shared_ptr<Value> value) {
    Entries added, dropped;
    added.push_back({std::string(key.bytes()), std::move(value)});
    if (!index_.emplace(added.front().key, added.begin()).second) return;
    entries_.splice(entries_.begin(), added);
    if (entries_.size() <= capacity_) return;
    // Destroying a value can run Python, so the cache must be whole again by then.
    index_.erase(entries_.back().key);
    dropped.splice(dropped.begin(), entries_, std::prev(entries_.end()));
  }

  void clear() {
    index_.clear();
    Entries().swap(entries_);
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Value> value;
  };
  using Entries = std::list<Entry>;

  size_t capacity_;
  Entries entries_;  // The most recently used comes first.
  std::unordered_map<std::string_view, typename Entries::iterator, KeyHash> index_;
};

}  // namespace numetal::bindings
