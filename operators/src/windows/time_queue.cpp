#include "windows/time_queue.hpp"

#include <bit>
#include <numeric>

#include <lanefold/bits.hpp>

namespace lanefold {
namespace {

constexpr std::size_t kMostSpareItems = 128 * kBlockRows;

bool comes_before(const Timed& a, const Timed& b) {
  return a.time < b.time || (a.time == b.time && a.number < b.number);
}

/// Keeps the order of equal times.
void sort_by_time(PageVector<Timed>& items, std::int64_t lowest, PageVector<Timed>& scratch) {
  constexpr std::size_t kFewItems = 96;
  if (items.size() < kFewItems) return std::sort(items.begin(), items.end(), comes_before);
  const auto distance = [lowest](const Timed& item) {
    return static_cast<std::uint64_t>(item.time) - static_cast<std::uint64_t>(lowest);
  };
  std::uint64_t reach = 1;
  for (const Timed& item : items) reach |= distance(item);
  const auto bits = static_cast<unsigned>(std::bit_width(reach));
  const unsigned most_bits = items.size() < 2 * kBlockRows ? 8 : 11;
  const unsigned passes = (bits + most_bits - 1) / most_bits;
  const unsigned step = (bits + passes - 1) / passes;
  std::vector<std::size_t> starts((std::size_t{1} << step) + 1);
  scratch.resize(items.size());
  for (unsigned shift = 0; shift < bits; shift += step) {
    const auto digit = [&, mask = starts.size() - 2](const Timed& item) { return (distance(item) >> shift) & mask; };
    std::ranges::fill(starts, 0);
    for (const Timed& item : items) ++starts[digit(item) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const Timed& item : items) scratch[starts[digit(item)]++] = item;
    items.swap(scratch);
  }
}

/// Merges `more` into the items from `first` on, from the back.
void merge_into(PageVector<Timed>& items, std::size_t first, std::span<const Timed> more) {
  if (first == items.size()) return static_cast<void>(items.insert(items.end(), more.begin(), more.end()));
  const std::size_t size = items.size();
  items.resize(size + more.size());
  const Timed* const start = items.data() + first;
  Timed* own = items.data() + size;
  for (std::size_t left = more.size(); left > 0; --left) {
    const Timed next = more[left - 1];
    for (; own != start && comes_before(next, own[-1]); --own) own[left - 1] = own[-1];
    own[left - 1] = next;
  }
}

}  // namespace

std::size_t TimeQueue::bytes() const {
  std::size_t total = capacity_bytes(unsorted_);
  for (const Run& run : runs_) total += capacity_bytes(run.items);
  return total;
}

void TimeQueue::take_until(std::int64_t time, PageVector<Timed>& out) {
  if (!unsorted_.empty() && lowest_unsorted_ <= time) sort_into_run();
  const std::size_t first = out.size();
  // The other runs are merged with each other first, since they are mostly short.
  scratch_.clear();
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const std::span<Timed> left = runs_[i].left();
    if (left.empty() || left[0].time > time) continue;
    const std::span due(left.begin(), std::ranges::upper_bound(left, time, {}, &Timed::time));
    i == 0 ? merge_into(out, first, due) : merge_into(scratch_, 0, due);
    runs_[i].taken += due.size();
  }
  merge_into(out, first, scratch_);
  size_ -= out.size() - first;
  if (out.size() > first) drop_what_is_taken();
}

void TimeQueue::sort_into_run() {
  sort_by_time(unsorted_, std::exchange(lowest_unsorted_, std::numeric_limits<std::int64_t>::max()), scratch_);
  runs_.push_back({std::exchange(unsorted_, {})});
  for (; runs_.size() > 2 && runs_.end()[-2].left().size() <= 2 * runs_.back().left().size(); runs_.pop_back())
    merge_into(runs_.end()[-2].items, runs_.end()[-2].taken, runs_.back().left());
}

void TimeQueue::drop_what_is_taken() {
  runs_.erase(std::remove_if(runs_.begin() + 1, runs_.end(), [](Run& run) { return run.left().empty(); }), runs_.end());
  for (Run& run : runs_) {
    if (run.taken < run.left().size()) continue;
    run.items.erase(run.items.begin(), run.items.begin() + static_cast<std::ptrdiff_t>(std::exchange(run.taken, 0)));
    if (run.items.capacity() > 8 * run.items.size() + kMostSpareItems) run.items.shrink_to_fit();
  }
  if (size_ == 0) highest_ = std::numeric_limits<std::int64_t>::min();
  if (scratch_.capacity() > kMostSpareItems) scratch_ = PageVector<Timed>();
}

}  // namespace lanefold
