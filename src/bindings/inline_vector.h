// A vector whose first N items need no allocation, which would cost a tenth of a small call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace numetal::bindings {

template <class T, size_t N>
class InlineVector {
 public:
  using value_type = T;

  InlineVector() {
    if constexpr (kIsCopiedWhole) std::memset(local_, 0, sizeof local_);
  }
  explicit InlineVector(size_t count, const T& value = T()) : InlineVector() {
    resize(count, value);
  }
  template <class Item>
  InlineVector(const Item* first, const Item* last) : InlineVector() {
    append(first, last);
  }
  InlineVector(std::initializer_list<T> items) : InlineVector() {
    append(items.begin(), items.end());
  }
  InlineVector(const InlineVector& other) : InlineVector() {
    if (kIsCopiedWhole && other.capacity_ == N) {
      copy_local(other);
    } else {
      append(other.begin(), other.end());
    }
  }
  InlineVector(InlineVector&& other) noexcept : InlineVector() { take(other); }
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
    std::uninitialized_copy(first, last, end());
    size_ += last - first;
  }
  void pop_back() { data_[--size_].~T(); }
  void resize(size_t count, const T& value = T()) {
    reserve(count);
    if (count < size_) std::destroy(data_ + count, end());
    for (T *item = end(), *stop = data_ + count; item < stop; ++item) new (item) T(value);
    size_ = count;
  }
  void clear() { std::destroy_n(data_, std::exchange(size_, 0)); }

  bool operator==(const InlineVector& other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }

 private:
  // Copying a few bytes of a known size takes no loop.
  static constexpr bool kIsCopiedWhole = std::is_trivially_copyable_v<T> && N * sizeof(T) <= 32;

  void copy_local(const InlineVector& other) {
    std::memcpy(local_, other.local_, sizeof local_);
    size_ = other.size_;
  }

  T* local() { return reinterpret_cast<T*>(local_); }

  [[gnu::noinline]] void grow(size_t count) {
    const size_t size = size_, capacity = std::max<size_t>(count, 2 * capacity_);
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
    if constexpr (kIsCopiedWhole) {
      copy_local(other);
    } else {
      size_ = std::uninitialized_move(other.begin(), other.end(), data_) - data_;
    }
    other.clear();
  }

  T* data_ = local();
  // Narrower than most items, so that the compiler knows that storing an item cannot change them.
  uint32_t size_ = 0, capacity_ = N;
  alignas(T) std::byte local_[N * sizeof(T)];
};

}  // namespace numetal::bindings
