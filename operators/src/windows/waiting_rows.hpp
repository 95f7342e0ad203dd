#pragma once

#include <algorithm>
#include <compare>
#include <vector>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// A queue that, unlike std::deque, takes no memory while it is empty.
template <class T>
class Fifo {
 public:
  std::size_t size() const { return items_.size() - first_; }
  const T& front() const { return items_[first_]; }
  const T& back() const { return items_.back(); }
  auto begin() { return items_.begin() + static_cast<std::ptrdiff_t>(first_); }
  auto begin() const { return items_.begin() + static_cast<std::ptrdiff_t>(first_); }
  auto end() { return items_.end(); }
  auto end() const { return items_.end(); }
  std::size_t bytes() const { return capacity_bytes(items_); }

  [[gnu::always_inline]] void push(T item) {
    if (items_.size() == items_.capacity()) [[unlikely]]
      make_room();
    items_.emplace_back() = item;  // Unlike push_back, this writes the fields straight from their registers.
  }
  void pop() { ++first_; }

 private:
  [[gnu::noinline]] void make_room() {
    if (first_ < size()) return;
    items_.erase(items_.begin(), begin());
    first_ = 0;
    if (items_.size() < items_.capacity() / 8 && items_.capacity() > 4 * kBlockRows) items_.shrink_to_fit();
  }

  std::vector<T> items_;
  std::size_t first_ = 0;
};

struct WaitingRow {
  std::int64_t time;
  std::uint64_t arrival;
  std::uint32_t row;
  GroupId key;

  auto operator<=>(const WaitingRow&) const = default;
};

/// Gives rows back by time and then by arrival. Rows that come in order cost O(1); only the others pay for a heap.
class WaitingRows {
 public:
  [[gnu::always_inline]] void push(WaitingRow row) {
    if (ordered_.size() == 0 || ordered_.back() < row) return ordered_.push(row);
    stragglers_.emplace_back() = row;
    std::ranges::push_heap(stragglers_, std::greater<>());
  }

  bool has_row_by(std::int64_t time) const {
    return (ordered_.size() > 0 && ordered_.front().time <= time) ||
           (!stragglers_.empty() && stragglers_.front().time <= time);
  }

  [[gnu::always_inline]] WaitingRow pop() {
    if (stragglers_.empty() || (ordered_.size() > 0 && ordered_.front() < stragglers_.front())) {
      const WaitingRow row = ordered_.front();
      ordered_.pop();
      return row;
    }
    std::ranges::pop_heap(stragglers_, std::greater<>());
    const WaitingRow row = stragglers_.back();
    stragglers_.pop_back();
    return row;
  }

  /// `visit` may change a row's place in the store, or its key.
  template <class Visit>
  void for_each(Visit visit) {
    std::ranges::for_each(ordered_, visit);
    std::ranges::for_each(stragglers_, visit);
  }

  std::vector<WaitingRow> sorted_by_key() {
    std::vector<WaitingRow> all;
    for_each([&](const WaitingRow& row) { all.push_back(row); });
    std::ranges::sort(all, {}, [](const WaitingRow& row) { return std::pair(row.key, row); });
    return all;
  }
  std::size_t bytes() const { return ordered_.bytes() + capacity_bytes(stragglers_); }

 private:
  Fifo<WaitingRow> ordered_;
  std::vector<WaitingRow> stragglers_;
};

}  // namespace lanefold
