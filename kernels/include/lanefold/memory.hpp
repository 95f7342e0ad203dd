#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace lanefold {

/// Up to this much of what is released stays with the process, for later requests.
inline constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20;

/// More than that then stays for this long, or until the system wants it. A thread runs meanwhile, to free it.
void let_memory_linger(std::chrono::milliseconds time);

/// Cache-line aligned memory. Large requests get huge pages, since random access to them is bound by TLB misses.
void* allocate(std::size_t bytes);
void release(void* memory, std::size_t bytes) noexcept;

template <class T>
struct PageAllocator {
  using value_type = T;
  PageAllocator() = default;
  template <class U>
  PageAllocator(const PageAllocator<U>& /*other*/) {}  // NOLINT(google-explicit-constructor): containers rebind it
  T* allocate(std::size_t count) { return static_cast<T*>(lanefold::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { release(memory, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

/// For what each group has one of: most are small, but a few may grow to where fresh pages are their main cost.
template <class T>
struct GroupAllocator {
  using value_type = T;

  GroupAllocator() = default;
  template <class U>
  GroupAllocator(const GroupAllocator<U>& /*other*/) {}  // NOLINT(google-explicit-constructor): containers rebind it

  static bool is_large(std::size_t count) { return count * sizeof(T) >= std::size_t{1} << 17; }
  T* allocate(std::size_t count) {
    return is_large(count) ? PageAllocator<T>().allocate(count) : std::allocator<T>().allocate(count);
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    is_large(count) ? PageAllocator<T>().deallocate(memory, count) : std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const GroupAllocator&) const = default;
};

/// A vector for what grows with the number of groups.
template <class T>
using PageVector = std::vector<T, PageAllocator<T>>;

/// Resizes with a power-of-two capacity, so that memory does not depend on the steps by which a vector grew.
template <class T, class... Fill>
void grow_to(PageVector<T>& values, std::size_t size, const Fill&... fill) {
  if (size <= values.size()) return;
  if (size > values.capacity()) {
    std::size_t capacity = 1;
    while (capacity < size) capacity *= 2;
    values.reserve(capacity);
  }
  values.resize(size, fill...);
}

/// Keeps the runs of `stride` elements that `kept` numbers, in that order. Runs past the end may stay so.
template <class T>
void keep_only(PageVector<T>& values, std::span<const std::uint32_t> kept, std::size_t stride = 1) {
  PageVector<T> result;
  for (std::size_t to = 0; to < kept.size(); ++to) {
    if (kept[to] * stride >= values.size()) continue;
    grow_to(result, (to + 1) * stride);
    for (std::size_t i = 0; i < stride; ++i) result[to * stride + i] = std::move(values[kept[to] * stride + i]);
  }
  values = std::move(result);
}

template <class T, class Allocator>
std::size_t capacity_bytes(const std::vector<T, Allocator>& values) {
  return values.capacity() * sizeof(T);
}

/// An array on the stack that is left as it is, whatever constructor `T` has.
template <class T, std::size_t Size>
class Room {
 public:
  T* data() { return reinterpret_cast<T*>(bytes_.data()); }
  T& operator[](std::size_t index) { return data()[index]; }

 private:
  alignas(T) std::array<std::byte, Size * sizeof(T)> bytes_;
};

/// Growing, uninitialized bytes. `kSlack` bytes past the end may be read and written, so short copies need no loop.
class Buffer {
 public:
  static constexpr std::size_t kSlack = 256;

  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) release(data_, capacity_);
  }

  char* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  void truncate(std::size_t size) { size_ = size; }
  void reserve(std::size_t size) {
    if (size + kSlack > capacity_) [[unlikely]]
      grow(size);
  }
  char* extend(std::size_t bytes) {
    reserve(size_ + bytes);
    return data_ + std::exchange(size_, size_ + bytes);
  }

 private:
  void grow(std::size_t size);
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace lanefold
