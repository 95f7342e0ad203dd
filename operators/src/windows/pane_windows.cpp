/// Tumbling and sliding windows, by time or by row count.
///
/// A row goes into one pane, which is one slide long, however many windows hold it. A window is the merge of its
/// panes, and has the number of its last one.
#include <algorithm>

#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

constexpr std::int64_t kNoPane = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMaxWindowsPerRow = 1'000'000;

class PaneWindows final : public WindowStage {
 public:
  PaneWindows(Binder& binder, const Window& query, std::int64_t slide)
      : WindowStage(binder, query, slide == query.size ? nullptr : "a sliding window"),
        slide_(slide),
        panes_per_window_(query.size / slide),
        // Large states would be held once for each pane.
        slides_merges_(panes_per_window_ > 4 &&
                       calls_.all_plainly(input_.updating ? &Implementation::summed : &Implementation::compact)) {
    if (input_.updating) live_.emplace(calls_.table());
  }

  std::size_t bytes() const override {
    std::size_t total = WindowStage::bytes() + capacity_bytes(keys_) + capacity_bytes(recent_);
    for (const Key& key : keys_)
      total += heap_bytes(key.panes) + (key.queue ? sizeof(SlidingMerge) + key.queue->bytes() : 0);
    return total;
  }

 private:
  struct Key {
    std::map<std::int64_t, GroupId> panes;
    std::int64_t rows = 0;  ///< For windows of rows.
    std::unique_ptr<SlidingMerge> queue;
    std::int64_t queued_until = kNoPane;  ///< Copies of the panes up to this one are in the queue.
  };
  /// The pane that a key's last row went to, which is nearly always the next row's too.
  struct Recent {
    std::int64_t pane = kNoPane;
    GroupId slot = 0;
  };

  /// The first window that the watermark has not closed.
  std::int64_t first_open() const { return floor_divide(clock_->watermark() + 1, slide_); }
  bool is_late(std::int64_t pane, std::int64_t open) const { return pane + (panes_per_window_ - 1) < open; }

  std::size_t push_block(const Slice& whole) override {
    std::array<std::int64_t, kBlockRows> panes;
    admission_.begin(whole.input.batch, whole.first, whole.size);
    if (clock_ && !input_.updating && push_one_pane(whole)) return whole.size;
    const Slice slice{whole.input, whole.first, clock_ ? find_panes(whole, panes) : whole.size};
    const GroupId* keys = look_up(slice, admission_.active());
    if (!clock_) {
      for (std::size_t row = 0; row < slice.size; ++row) panes[row] = count_row(keys[row]);
    }

    std::array<GroupId, kBlockRows> slots;
    const GroupId spare = admission_.dropped == 0 ? 0 : take_slot();  // Dropped rows must name some slot.
    for (std::size_t row = 0; row < slice.size; ++row) {
      if (panes[row] == kNoPane) [[unlikely]] {
        review_key(keys[row]);
        slots[row] = spare;
      } else {
        slots[row] = slot_of(keys[row], panes[row]);
      }
    }
    const bool has_spare = admission_.dropped > 0;
    if (input_.updating) {
      dropped_retractions_ += static_cast<std::int64_t>(live_->admit(slots.data(), slice.size, admission_));
      live_->cancel_before_emptying(slots.data(), admission_);
      for (const std::uint32_t row : admission_.emptying) calls_.reset(slots[row]);
    }
    update(slice, keys, slots.data(), input_.updating || has_spare);
    if (has_spare) slots_.release(spare);
    close_full_windows();
    return slice.size;
  }

  /// The usual case: all rows are in one pane, which is still open after the last.
  bool push_one_pane(const Slice& slice) {
    const void* times = clock_->read(slice);
    const std::int64_t pane =
        floor_divide(EventClock::checked(load<std::int64_t>(times), slice.input, slice.first), slide_);
    const auto start = static_cast<std::uint64_t>(pane * slide_);
    std::array<std::uint64_t, 2> furthest{};  // Two, so that each step need not wait for the one before.
    for (std::size_t row = 0; row < slice.size; row += 2) {
      __builtin_prefetch(static_cast<const std::int64_t*>(times) + row + kBlockRows / 2);
      furthest[0] = std::max(furthest[0], load<std::uint64_t>(times, row) - start);
      furthest[1] = std::max(furthest[1], load<std::uint64_t>(times, std::min(row + 1, slice.size - 1)) - start);
    }
    const std::uint64_t reach = std::max(furthest[0], furthest[1]);
    if (reach >= static_cast<std::uint64_t>(slide_) || pane < first_open()) return false;
    const auto highest = static_cast<std::int64_t>(start + reach);
    if (highest > kMaxTime || pane * slide_ < -kMaxTime) return false;
    earliest_window_ = first_open();
    clock_->observe(highest);

    const GroupId* keys = look_up(slice, nullptr);
    std::array<GroupId, kBlockRows> slots;
    for (std::size_t row = 0; row < slice.size; ++row) slots[row] = slot_of(keys[row], pane);
    update(slice, keys, slots.data(), false);
    return true;
  }

  /// Drops late rows, and lets the watermark follow. Stops before a row whose pane also belongs to a window that is
  /// closed but not yet emitted. Returns the number of rows done.
  std::size_t find_panes(const Slice& slice, std::array<std::int64_t, kBlockRows>& panes) {
    const void* times = clock_->read(slice);
    const std::int64_t emitted_until = first_open();
    std::int64_t open = emitted_until;
    std::int64_t closing_time = std::numeric_limits<std::int64_t>::min();
    std::int64_t highest = -kMaxTime;
    std::int64_t pane = 0;
    std::uint64_t pane_start = 0;
    std::size_t row = 0;
    for (; row < slice.size; ++row) {
      const auto time = load<std::int64_t>(times, row);
      if (static_cast<std::uint64_t>(time) - pane_start >= static_cast<std::uint64_t>(slide_)) {
        pane = floor_divide(EventClock::checked(time, slice.input, slice.first + row), slide_);
        pane_start = static_cast<std::uint64_t>(pane * slide_);
      }
      panes[row] = pane;
      if (pane < open) [[unlikely]] {
        if (!is_late(pane, open) && open != emitted_until) break;
        if (is_late(pane, open)) {
          panes[row] = kNoPane;
          admission_.drop(row);
          ++late_rows_;
        }
      }
      highest = std::max(highest, time);
      if (time >= closing_time) [[unlikely]] {
        clock_->observe(EventClock::checked(time, slice.input, slice.first + row));
        open = first_open();
        closing_time = clock_->time_reaching(
            static_cast<std::int64_t>(std::clamp<Int128>((Int128{open} + 1) * slide_ - 1, kBeforeAllTimes, kNever)));
      }
    }
    clock_->observe(highest);
    earliest_window_ = emitted_until;
    return row;
  }

  [[gnu::flatten]] void push_row(const Input& input, std::size_t row) override {
    const std::int64_t time = clock_ ? clock_->read_row(input, row) : 0;
    const std::int64_t pane = floor_divide(time, slide_);
    if (clock_ && is_late(pane, earliest_window_ = first_open())) return static_cast<void>(++late_rows_);
    const GroupId key = look_up_row(input, row);
    const GroupId slot = slot_of(key, clock_ ? pane : count_row(key));
    const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
    if (!input_.updating || ((*live_)[slot] += sign) > 0) {
      update_row(input, row, key, slot, sign);
    } else {
      if (std::exchange((*live_)[slot], 0) < 0) ++dropped_retractions_;
      calls_.reset(slot);
    }
    close_full_windows();
    if (clock_ && clock_->observe(time) && has_due_timer()) fire();
  }

  /// The pane of a key's next row, for windows of rows.
  std::int64_t count_row(GroupId key) {
    const std::int64_t pane = keys_[key].rows++ / slide_;
    if (keys_[key].rows == (pane + 1) * slide_ && pane + 1 >= panes_per_window_) full_windows_.emplace_back(key, pane);
    return pane;
  }

  void close_full_windows() {
    for (const auto& full : full_windows_) for_key(full.first, [&] { close_panes(full.first, full.second); });
    full_windows_.clear();
  }

  GroupId take_slot() {
    const GroupId slot = slots_.take();
    if (input_.updating) (*live_)[slot] = 0;
    return slot;
  }

  GroupId slot_of(GroupId key, std::int64_t pane) {
    Recent& recent = recent_[key];
    if (recent.pane != pane) [[unlikely]]
      recent = {pane, find_slot(key, pane)};
    return recent.slot;
  }

  [[gnu::noinline]] GroupId find_slot(GroupId id, std::int64_t pane) {
    Key& key = keys_[id];
    if (pane <= key.queued_until) clear_queue(key);
    const std::size_t before = key.panes.size();
    const auto entry = key.panes.try_emplace(key.panes.end(), pane);
    if (key.panes.size() == before) return entry->second;
    if (clock_) set_window_timer(id, std::max(pane, earliest_window_));
    return entry->second = take_slot();
  }

  void clear_queue(Key& key) {
    if (key.queue) key.queue->clear(slots_);
    key.queue.reset();
    key.queued_until = kNoPane;
  }

  void set_window_timer(GroupId key, std::int64_t window) { set_timer(key, (window + 1) * slide_ - 1); }

  void on_timer(GroupId key, std::int64_t due) override {
    const std::int64_t window = floor_divide(due, slide_);
    close_panes(key, window);
    if (!keys_[key].panes.empty()) set_window_timer(key, std::max(window + 1, keys_[key].panes.begin()->first));
  }

  /// Queues the window for emission if it has rows, and lets go of the pane that no later window holds.
  [[gnu::noinline]] void close_panes(GroupId id, std::int64_t window) {
    Key& key = keys_[id];
    const std::int64_t first = window - (panes_per_window_ - 1);
    const auto end = key.panes.upper_bound(window);
    const bool has_rows = std::any_of(key.panes.begin(), end,
                                      [&](const auto& pane) { return !input_.updating || (*live_)[pane.second] > 0; });
    const auto [oldest, oldest_slot] = *key.panes.begin();
    const bool hands_over = has_rows && panes_per_window_ == 1;
    if (has_rows)
      close_window(id, first * slide_, (window + 1) * slide_, hands_over ? oldest_slot : merge_panes(key, window));
    if (oldest <= first) {
      if (oldest <= key.queued_until) key.queue->pop(slots_);
      if (!hands_over) slots_.release(oldest_slot);
      key.panes.erase(key.panes.begin());
    }
    if (recent_[id].pane <= window) recent_[id] = {};
    if (!key.panes.empty()) return;
    clear_queue(key);
    key.rows = 0;
    review_key(id);
  }

  GroupId merge_panes(Key& key, std::int64_t window) {
    const auto end = key.panes.upper_bound(window);
    if (!slides_merges_) {
      const GroupId whole = slots_.take();
      for (auto pane = key.panes.begin(); pane != end; ++pane) calls_.merge(whole, pane->second);
      return whole;
    }
    if (!key.queue) key.queue = std::make_unique<SlidingMerge>();
    for (auto pane = key.panes.upper_bound(key.queued_until); pane != end; ++pane)
      key.queue->push(slots_, slots_.copy_of(pane->second));
    key.queued_until = window;
    return key.queue->merged(slots_);
  }

  bool has_state(GroupId key) const override { return !keys_[key].panes.empty(); }

  void for_each_slot(const std::function<void(GroupId&)>& visit) override {
    for (Key& key : keys_) {
      for (auto& [pane, slot] : key.panes) visit(slot);
      if (key.queue) key.queue->for_each_slot(visit);
    }
  }
  void slots_renumbered() override { std::ranges::fill(recent_, Recent{}); }

  void grow_keys(std::size_t count) override {
    WindowStage::grow_keys(count);
    grow_to(keys_, count);
    grow_to(recent_, count);
  }
  void keep_keys(std::span<const GroupId> keys) override {
    WindowStage::keep_keys(keys);
    keep_only(keys_, keys);
    keep_only(recent_, keys);
  }
  bool expire_key(GroupId id) override {
    for_key(id, [&] {
      clear_queue(keys_[id]);
      for (const auto& [pane, slot] : keys_[id].panes) slots_.release(slot);
    });
    keys_[id] = {};
    recent_[id] = {};
    return true;
  }

  void save_key(GroupId id, Writer& writer) override {
    const Key& key = keys_[id];
    // A timed key saves its next window, since parts may be restored under a higher watermark than their own.
    writer.write_signed(clock_ ? floor_divide(timer_of(id), slide_) : key.rows);
    writer.write_count(key.panes.size());
    for (const auto& [pane, slot] : key.panes) {
      writer.write_signed(pane);
      if (input_.updating) writer.write_signed((*live_)[slot]);
      calls_.save(slot, writer);
    }
  }

  void restore_key(GroupId id, Reader& reader) override {
    Key& key = keys_[id];
    const std::int64_t position = reader.read_signed();
    const std::int64_t furthest = kMaxTime / slide_ + 1;
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      const std::int64_t pane = reader.read_signed();
      const GroupId slot = take_slot();
      Reader::require(pane >= -furthest && pane < furthest && key.panes.emplace(pane, slot).second);
      if (input_.updating) (*live_)[slot] = reader.read_signed();
      calls_.restore(slot, reader);
    }
    Reader::require(!key.panes.empty());
    const std::int64_t oldest = key.panes.begin()->first;
    Reader::require(clock_ ? position >= oldest && position < oldest + panes_per_window_
                           : position > 0 && position <= kMaxTime);
    clock_ ? set_window_timer(id, position) : static_cast<void>(key.rows = position);
  }

  std::int64_t slide_;
  std::int64_t panes_per_window_;
  bool slides_merges_;
  std::int64_t earliest_window_ = kNoPane;  ///< The first that is not yet emitted.
  PageVector<Key> keys_;
  PageVector<Recent> recent_;
  std::optional<LiveRows> live_;  ///< By slot.
  std::vector<std::pair<GroupId, std::int64_t>> full_windows_;
};

}  // namespace

StagePointer make_pane_windows(Binder& binder, const Window& query) {
  const std::int64_t slide = query.slide == 0 ? query.size : query.slide;
  check_duration("size", query.size, 1);
  check_duration("slide", slide, 1);
  if (query.size % slide != 0) throw Error("a window's size must be a multiple of its slide");
  if (query.size / slide > kMaxWindowsPerRow)
    throw Error("size / slide passes the limit of " + std::to_string(kMaxWindowsPerRow) + " windows for each row");
  if (!query.time && binder.schema().updating) throw Error("a window of rows cannot take input with retractions");
  return std::make_unique<PaneWindows>(binder, query, slide);
}

}  // namespace lanefold
