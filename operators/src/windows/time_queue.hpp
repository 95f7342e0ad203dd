#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <lanefold/group_table.hpp>

namespace lanefold {

struct Timed {
  std::int64_t time;
  std::uint32_t number;
  GroupId key;
};

/// Gives items back by time and then by number. Their numbers must not fall from one push to the next.
///
/// Items that come in order only pass through a list. The others are sorted when the first of them is due, into runs
/// of which there are few, as runs of like length are merged.
class TimeQueue {
 public:
  TimeQueue() : runs_(1) {}

  std::size_t size() const { return size_; }
  /// The latest time of all, if there are any items.
  std::int64_t highest() const { return highest_; }
  std::size_t bytes() const;

  void push(Timed item) {
    ++size_;
    if (item.time >= highest_) [[likely]] {
      highest_ = item.time;
      runs_[0].items.emplace_back() = item;  // Unlike push_back, this writes the fields straight from registers.
    } else {
      lowest_unsorted_ = std::min(lowest_unsorted_, item.time);
      unsorted_.emplace_back() = item;
    }
  }
  /// Appends the items whose times are at most `time`.
  void take_until(std::int64_t time, PageVector<Timed>& out);

  /// `visit` may change an item's key, and its number if it keeps their order.
  template <class Visit>
  void for_each(Visit visit) {
    for (Run& run : runs_) std::ranges::for_each(run.left(), visit);
    std::ranges::for_each(unsorted_, visit);
  }

 private:
  struct Run {
    PageVector<Timed> items;
    std::size_t taken = 0;

    std::span<Timed> left() { return std::span(items).subspan(taken); }
  };

  void sort_into_run();
  void drop_what_is_taken();

  std::vector<Run> runs_;  ///< The first has the items that came in order.
  PageVector<Timed> unsorted_;
  PageVector<Timed> scratch_;
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
  std::int64_t lowest_unsorted_ = std::numeric_limits<std::int64_t>::max();
  std::size_t size_ = 0;
};

}  // namespace lanefold
