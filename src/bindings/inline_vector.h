// A vector whose first N items need no allocation, which would cost a tenth of a small call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace numetal::bindings {

template <class T, size_t N>
class InlineVector {
 public:
  using value_type = T;

  InlineVector() {}
  explicit InlineVector(size_t count, const T& value = T()) { resize(count, value); }
  template <class Item>
  InlineVector(const Item* first, const Item* last) {
    append(first, last);
  }
  InlineVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  InlineVector(const InlineVector& other) { append(other.begin(), other.end()); }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  ~InlineVector() { release(); }

  InlineVector& operator=(InlineVector other) noexcept {
    release();
    take(other);
    return *this;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) grow(count);
  }
  T& push_back(T item) {
    reserve(size_ + 1);
    return *new (data_ + size_++) T(std::move(item));
  }
  T& emplace_back() {
    reserve(size_ + 1);
    return *new (data_ + size_++) T();
  }
  template <class Item>
  void append(const Item* first, const Item* last) {
    reserve(size_ + (last - first));
    for (; first != last; ++first) new (data_ + size_++) T(*first);
  }
  void pop_back() { data_[--size_].~T(); }
  void resize(size_t count, const T& value = T()) {
    reserve(count);
    while (size_ > count) pop_back();
    while (size_ < count) new (data_ + size_++) T(value);
  }
  void clear() {
    while (size_ > 0) pop_back();
  }

  bool operator==(const InlineVector& other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }

 private:
  T* local() { return reinterpret_cast<T*>(local_); }

  [[gnu::noinline]] void grow(size_t count) {
    const size_t size = size_, capacity = std::max(count, 2 * capacity_);
    T* moved = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), moved);
    release();
    data_ = moved;
    size_ = size;
    capacity_ = capacity;
  }

  void release() {
    clear();
    if (capacity_ > N) std::allocator<T>().deallocate(data_, capacity_);
    data_ = local();
    capacity_ = N;
  }

  void take(InlineVector& other) {
    if (other.capacity_ > N) {
      data_ = std::exchange(other.data_, other.local());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, N);
      return;
    }
    for (T& item : other) new (data_ + size_++) T(std::move(item));
    other.clear();
  }

  T* data_ = local();
  size_t size_ = 0, capacity_ = N;
  alignas(T) std::byte local_[N * sizeof(T)];
};

}  // namespace numetal::bindings
