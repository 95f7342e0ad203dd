#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include <lanefold/memory.hpp>

namespace lanefold {

/// Groups are numbered densely from 0.
using GroupId = std::uint32_t;

/// How many rows ahead a slow loop asks for a group's state, and from what size on that pays.
inline constexpr std::size_t kPrefetchDistance = 32;
inline constexpr std::size_t kPrefetchFromBytes = std::size_t{768} << 10;

/// One value for each group, until its table next grows or gains a field.
template <class T>
struct Strided {
  char* base;
  std::size_t stride;

  [[gnu::always_inline]] T& operator[](std::size_t group) const { return *reinterpret_cast<T*>(base + group * stride); }
};

/// One row for each group, which holds all that has a fixed size: its key, its counts, its sums and its states. An
/// input row then costs one cache miss, however many calls it goes to.
class GroupTable {
 public:
  template <class T>
  struct Field {
    std::size_t offset = 0;
  };

  /// A field may be added at any time, and moves no other. Each group starts with `blank` in it.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Field<T> add(const T& blank = T{}) {
    return {add_bytes(sizeof(T), alignof(T), &blank)};
  }
  /// Gives the offset. With no `blank` the bytes are zero.
  std::size_t add_bytes(std::size_t size, std::size_t alignment, const void* blank = nullptr);
  /// Makes rows a multiple of this long.
  void align_rows(std::size_t alignment) { add_bytes(0, alignment); }

  template <class T>
  Strided<T> operator[](Field<T> field) const {
    return {rows_.data() + field.offset, stride()};
  }
  char* data() const { return rows_.data(); }
  std::size_t stride() const { return blank_.size(); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  /// Whether the rows are beyond the cache.
  bool is_distant() const { return rows_.size() >= kPrefetchFromBytes; }
  /// Asks for a block's rows if they are distant. Loops that take a few cycles a row cannot do so themselves: memory
  /// is hundreds of their rows away.
  void prefetch(std::span<const GroupId> groups) const;

  /// Makes sure that this many groups exist.
  void grow(std::size_t groups) {
    if (groups <= size_) return;
    prepare(groups);
    size_ = groups;
  }
  /// Makes blank rows ready for this many, so that they can be written before the table grows to them.
  void prepare(std::size_t groups) {
    if (groups * stride() > rows_.size()) extend(groups);
  }
  /// Keeps only these groups, renumbered from 0 in this order.
  void keep(std::span<const GroupId> groups);

 private:
  void extend(std::size_t groups);
  static Buffer room_for(std::size_t groups, std::size_t stride);

  Buffer rows_;
  std::size_t size_ = 0;
  std::vector<char> blank_;
  std::vector<bool> taken_;  ///< For each byte of a row.
  std::size_t alignment_ = 1;
};

}  // namespace lanefold
