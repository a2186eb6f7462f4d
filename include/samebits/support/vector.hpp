#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <type_traits>

namespace samebits::detail {

/// The part of `std::vector` that the planner and the backends use.
///
/// Every file that uses samebits compiles those, and they hold some eighty types in vectors.
/// libstdc++ instantiates over a hundred functions for each type, which took a fifth of a user's
/// build. This one instantiates about ten, and keeps the long ones out of line. Moving an element
/// must not throw.
///
/// A few small, plain elements lie within the object, since a plan has thousands of short lists.
/// So pointers to elements do not survive a move of the vector.
template <class T>
class vector {
 public:
  using value_type = T;

  vector() = default;
  explicit vector(std::size_t count) : vector() { resize(count); }
  vector(std::size_t count, const T& value) : vector() { resize(count, value); }
  vector(const T* first, const T* last) : vector() { append(first, last); }
  vector(std::initializer_list<T> values) : vector(values.begin(), values.end()) {}
  vector(const vector& other) : vector() {
    if (other.is_on_heap()) {
      append(other);
    } else {
      copy_within(other);
    }
  }
  vector(vector&& other) noexcept { take(other); }
  vector& operator=(vector other) noexcept {
    release();
    take(other);
    return *this;
  }
  ~vector() {
    if (is_on_heap()) release();
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  T& front() { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  const T& front() const { return data_[0]; }
  const T& back() const { return data_[size_ - 1]; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  T& push_back(T value) {
    if (size_ == capacity_) reserve(2 * size_ + 4);
    return *new (data_ + size_++) T(static_cast<T&&>(value));
  }
  template <class... Args>
  T& emplace_back(Args&&... args) {
    return push_back(T(static_cast<Args&&>(args)...));
  }
  void pop_back() { data_[--size_].~T(); }

  /// The elements must not be this vector's own.
  [[gnu::noinline]] void append(const T* first, const T* last) {
    const std::size_t wanted = size_ + static_cast<std::size_t>(last - first);
    if (wanted > capacity_) reserve(wanted + size_);
    for (; first != last; ++first, ++size_) new (data_ + size_) T(*first);
  }

  void append(const vector& other) { append(other.begin(), other.end()); }

  [[gnu::noinline]] void insert(const T* place, T value) {
    const auto at = static_cast<std::size_t>(place - data_);
    push_back(static_cast<T&&>(value));
    T last = static_cast<T&&>(back());
    for (std::size_t i = size_ - 1; i > at; --i) data_[i] = static_cast<T&&>(data_[i - 1]);
    data_[at] = static_cast<T&&>(last);
  }

  /// Removes the elements for which `unwanted` holds, and keeps the order of the rest.
  template <class Test>
  void erase_if(Test unwanted) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (unwanted(data_[i])) continue;
      if (kept != i) data_[kept] = static_cast<T&&>(data_[i]);
      ++kept;
    }
    while (size_ > kept) pop_back();
  }
  void erase_value(T value) {
    erase_if([&](const T& x) { return x == value; });
  }
  void erase(const T* place) {
    erase_if([&](const T& x) { return &x == place; });
  }
  void clear() {
    while (size_ > 0) pop_back();
  }

  void assign(std::size_t count, const T& value) {
    clear();
    resize(count, value);
  }

  /// New elements are copies of `value`, or else are value-initialized.
  template <class... Value>
  [[gnu::noinline]] void resize(std::size_t count, const Value&... value) {
    if (count > capacity_) reserve(count + size_);
    for (; size_ < count; ++size_) new (data_ + size_) T(value...);
    while (size_ > count) pop_back();
  }

  [[gnu::noinline]] void reserve(std::size_t count) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    if (count <= capacity_) return;
    if (count > ~std::size_t{0} / 2 / size_of_one) throw std::bad_alloc();
    T* const moved = static_cast<T*>(::operator new(count* size_of_one));
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (size_ > 0) std::memcpy(static_cast<void*>(moved), data_, size_ * size_of_one);
    } else {
      for (std::size_t i = 0; i < size_; ++i) new (moved + i) T(static_cast<T&&>(data_[i]));
    }
    release();
    data_ = moved;
    capacity_ = count;
  }

  bool contains(const T& value) const {
    for (const T& x : *this) {
      if (x == value) return true;
    }
    return false;
  }

  friend bool operator==(const vector& a, const vector& b) {
    std::size_t same = 0;
    while (same < a.size_ && same < b.size_ && a[same] == b[same]) ++same;
    return same == a.size_ && same == b.size_;
  }

 private:
  static constexpr std::size_t size_of_one = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  static constexpr bool is_small = std::is_trivially_copyable_v<T> && size_of_one <= 16;
  static constexpr std::size_t room_within = is_small ? 64 / size_of_one : 0;

  T* within() { return is_small ? reinterpret_cast<T*>(within_) : nullptr; }
  bool is_on_heap() const { return capacity_ > room_within; }

  void copy_within(const vector& other) {
    if constexpr (is_small) std::memcpy(within_, other.within_, sizeof within_);
    size_ = other.size_;
  }

  void take(vector& other) noexcept {
    copy_within(other);
    data_ = other.is_on_heap() ? other.data_ : within();
    capacity_ = other.capacity_;
    other.data_ = other.within();
    other.size_ = 0;
    other.capacity_ = room_within;
  }
  void release() noexcept {
    if constexpr (!std::is_trivially_destructible_v<T>) destroy_elements();
    if (is_on_heap()) ::operator delete(data_);
  }
  [[gnu::noinline]] void destroy_elements() noexcept {
    for (std::size_t i = 0; i < size_; ++i) data_[i].~T();
  }

  T* data_ = is_small ? reinterpret_cast<T*>(within_) : nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = room_within;
  alignas(is_small ? alignof(T) : 1) std::byte within_[is_small ? 64 : 1] = {};
};

}  // namespace samebits::detail
