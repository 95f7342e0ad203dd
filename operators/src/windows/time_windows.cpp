/// Tumbling and sliding windows of time. A row goes into one pane, however many windows hold it. All keys' windows
/// close together, so each pane lists its keys, and there are no timers.
#include <algorithm>

#include <lanefold/row_loops.hpp>

#include "windows/pane_grid.hpp"
#include "windows/sliding_panes.hpp"
#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

constexpr std::int64_t kNoPane = std::numeric_limits<std::int64_t>::min();

class TimeWindows final : public WindowStage, private PaneExchange {
 public:
  TimeWindows(Binder& binder, const Window& query, std::int64_t slide)
      : WindowStage(binder, query, slide == query.size ? nullptr : "a sliding window"),
        grid_(slide, clock_->type(), job()),
        panes_per_window_(query.size / slide),
        field_(table().add<Key>()) {
    if (grid_.is_local()) identity_ += " in " + job().time_zone;
    if (input_.updating) live_.emplace(calls_.table());
    if (panes_per_window_ == 1) return;
    sliding_.emplace(panes_, panes_per_window_, slots_, live_ ? &*live_ : nullptr, table(),
                     [this](GroupId key) { return describe_key(key); });
  }

  std::size_t bytes() const override {
    std::size_t total = WindowStage::bytes() + (sliding_ ? sliding_->bytes() : 0);
    for (const auto& [number, pane] : panes_) total += pane.bytes();
    return total;
  }

  PaneExchange* pane_exchange() override {
    const bool is_exact = !input_.updating && calls_.merge_exactly() && !calls_.has_distinct();
    return is_exact ? static_cast<PaneExchange*>(this) : nullptr;
  }

  void prepare_to_save() override { erase_idle_keys(); }
  void save(const Sink& states) override {
    saved_.clear();
    for (auto& [number, pane] : panes_) {
      for (std::size_t i = 0; i < pane.size(); ++i) saved_.push_back({number, pane.keys()[i], pane.slots()[i]});
    }
    std::ranges::stable_sort(saved_, {}, &Saved::key);
    WindowStage::save(states);
    saved_ = std::vector<Saved>();
  }

 private:
  struct Key {
    /// Its newest pane, which nearly every row goes to, and the last other pane that one went to.
    std::array<std::int64_t, 2> panes{kNoPane, kNoPane};
    std::array<GroupId, 2> slots{};
    std::uint32_t pane_count = 0;
  };
  struct Saved {
    std::int64_t pane;
    GroupId key;
    GroupId slot;
  };

  Strided<Key> keys() { return table()[field_]; }
  /// The first window that the watermark has not closed.
  std::int64_t first_open() const { return grid_.pane_of(clock_->watermark() + 1); }
  std::int64_t start_of(std::int64_t pane) const { return static_cast<std::int64_t>(grid_.start_of(pane)); }
  bool is_late(std::int64_t pane, std::int64_t open) const { return pane + (panes_per_window_ - 1) < open; }

  std::size_t push_block(const Slice& whole) override {
    std::array<std::int64_t, kBlockRows> panes;
    std::array<GroupId, kBlockRows> slots;
    if (!input_.updating && push_one_pane(whole, slots.data())) return whole.size;
    admission_.begin(whole.input.batch, whole.first, whole.size);
    const std::int64_t open = first_open();
    const Slice slice{whole.input, whole.first, find_panes(whole, panes)};
    const GroupId* const ids = look_up(slice, admission_.active());
    const bool has_spare = admission_.dropped > 0;
    const GroupId spare = has_spare ? take_slot() : 0;  // Dropped rows must name some slot.
    const Strided<Key> all = keys();
    for (std::size_t row = 0; row < slice.size; ++row) {
      const Key& key = all[ids[row]];
      const std::int64_t pane = panes[row];
      const std::size_t which = key.panes[0] == pane ? 0 : 1;
      if (key.panes[which] == pane && pane >= open) [[likely]] {
        slots[row] = key.slots[which];
      } else {
        slots[row] = pane == kNoPane ? spare : find_slot(ids[row], pane);
      }
    }
    if (live_) {
      dropped_retractions_ += static_cast<std::int64_t>(live_->admit(slots.data(), slice.size, admission_));
      live_->cancel_before_emptying(slots.data(), admission_);
      for (const std::uint32_t row : admission_.emptying) calls_.reset(slots[row]);
    }
    update(slice, ids, slots.data(), input_.updating || has_spare);
    if (has_spare) slots_.release(spare);
    return slice.size;
  }

  /// The usual case: all rows are in one pane, which is still open after the last.
  bool push_one_pane(const Slice& slice, GroupId* slots) {
    const void* const times = clock_->read(slice);
    const auto [lowest, latest] = row_loops().extremes(times, slice.size);
    const std::int64_t highest = std::max(latest, load<std::int64_t>(leads_of(slice, times), slice.size - 1));
    if (lowest < -kMaxTime || highest > kMaxTime) return false;
    const std::int64_t pane = grid_.pane_of(lowest);
    if (highest >= grid_.start_of(pane + 1) || pane < first_open()) return false;
    clock_->observe(highest);
    const GroupId* const ids = look_up({key_columns(slice, nullptr), slice.size, nullptr, &ahead_});
    const Strided<Key> all = keys();
    for_each_with_lookahead(slice.size, &ahead_, [&](std::size_t row) {
      const Key& key = all[ids[row]];
      slots[row] = key.panes[0] == pane ? key.slots[0] : find_slot(ids[row], pane);
    });
    update(slice, ids, slots, false);
    return true;
  }

  /// Drops late rows, and lets the watermark follow. Stops before a row whose pane also belongs to a window that is
  /// closed but not yet emitted. Returns the number of rows done.
  std::size_t find_panes(const Slice& slice, std::array<std::int64_t, kBlockRows>& panes) {
    const void* times = clock_->read(slice);
    const void* leads = leads_of(slice, times);
    const std::int64_t emitted_until = first_open();
    std::int64_t open = emitted_until;
    std::int64_t closing_time = std::numeric_limits<std::int64_t>::min();
    std::int64_t highest = -kMaxTime;
    std::int64_t pane = 0;
    std::uint64_t pane_start = 0;
    std::uint64_t pane_length = 0;
    std::size_t row = 0;
    for (; row < slice.size; ++row) {
      const auto time = load<std::int64_t>(times, row);
      if (static_cast<std::uint64_t>(time) - pane_start >= pane_length) {
        pane = grid_.pane_of(EventClock::checked(time, slice.input, slice.first + row));
        pane_start = static_cast<std::uint64_t>(start_of(pane));
        pane_length = static_cast<std::uint64_t>(start_of(pane + 1)) - pane_start;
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
      highest = std::max(highest, load<std::int64_t>(leads, row));
      if (highest >= closing_time) [[unlikely]] {
        EventClock::checked(time, slice.input, slice.first + row);
        clock_->observe(highest);
        open = first_open();
        closing_time = clock_->time_reaching(static_cast<std::int64_t>(
            std::clamp<Int128>(grid_.start_of(open + (open < kNever ? 1 : 0)) - 1, kBeforeAllTimes, kNever)));
      }
    }
    clock_->observe(highest);
    return row;
  }

  void push_row(const Input& input, std::size_t row) override {
    const std::int64_t time = clock_->read_row(input, row);
    const std::int64_t pane = grid_.pane_of(time);
    if (is_late(pane, emitted_until_)) return static_cast<void>(++late_rows_);
    const GroupId key = look_up_row(input, row);
    const Key& own = keys()[key];
    const GroupId slot = own.panes[0] == pane && pane >= emitted_until_ ? own.slots[0] : find_slot(key, pane);
    const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
    if (!live_ || ((*live_)[slot] += sign) > 0) {
      update_row(input, row, key, slot, sign);
    } else {
      if (std::exchange((*live_)[slot], 0) < 0) ++dropped_retractions_;
      calls_.reset(slot);
    }
    if (clock_->observe(time) && first_open() > emitted_until_) fire();
  }

  GroupId take_slot() {
    const GroupId slot = slots_.take();
    if (live_) (*live_)[slot] = 0;
    return slot;
  }

  Pane& pane_at(std::int64_t number) {
    auto& [known, pane] = recent_[static_cast<std::size_t>(number) % recent_.size()];
    if (known == number && pane != nullptr) return *pane;
    const auto place = panes_.try_emplace(panes_.end(), number);
    if (place->second.size() == 0 && place != panes_.begin())
      place->second.reserve(std::min(std::prev(place)->second.size(), kBlockRows));
    known = number;
    return *(pane = &place->second);
  }

  [[gnu::noinline]] GroupId find_slot(GroupId id, std::int64_t number) {
    Key& key = keys()[id];
    Pane& pane = pane_at(number);
    std::optional<GroupId> slot;
    if (number == key.panes[0] || number == key.panes[1]) {
      slot = key.slots[number == key.panes[0] ? 0 : 1];
    } else {
      if (number < key.panes[0]) slot = pane.find(id);
      if (!slot) {
        pane.add(id, *(slot = take_slot()));
        busy_keys_ += key.pane_count++ == 0 ? 1 : 0;
      }
      const bool is_newest = number > key.panes[0];
      key.panes[1] = is_newest ? std::exchange(key.panes[0], number) : number;
      key.slots[1] = is_newest ? std::exchange(key.slots[0], *slot) : *slot;
    }
    if (sliding_ && number < sliding_->next()) sliding_->will_change(number, id, *slot);
    return *slot;
  }

  PaneList list_panes() override {
    PaneList list{&calls_};
    Output out({key_fields()});
    for (auto& [number, pane] : panes_) {
      index().write_keys(pane.keys(), out.columns);
      list.panes.insert(list.panes.end(), pane.size(), number);
      list.slots.insert(list.slots.end(), pane.slots().begin(), pane.slots().end());
    }
    out.size = list.slots.size();
    out.flush([&](Batch keys) { list.keys = std::move(keys); });
    return list;
  }

  void drop_panes() override {
    while (!panes_.empty()) drop_first_pane();
    slots_.renumber([](const auto& /*visit*/) {});
    keep_only_keys({});
  }

  void combine(const Slice& keys, const PaneList& list, const std::uint32_t* entries) override {
    const GroupId* const ids = look_up({key_columns_in(keys, 0), keys.size});
    std::array<GroupId, kBlockRows> into;
    std::array<GroupId, kBlockRows> from;
    for (std::size_t i = 0; i < keys.size; ++i) {
      into[i] = find_slot(ids[i], list.panes[entries[i]]);
      from[i] = list.slots[entries[i]];
    }
    locating_errors([&](std::size_t i) { return describe_key(ids[i]); },
                    [&] { calls_.combine({into.data(), keys.size}, *list.calls, {from.data(), keys.size}); });
  }

  void close_windows() override {
    const std::int64_t open = first_open();
    if (open == emitted_until_) return;
    emitted_until_ = open;
    sliding_ ? close_sliding(*sliding_) : close_tumbling();
  }

  void close_tumbling() {
    for (; !panes_.empty() && panes_.begin()->first < emitted_until_; drop_first_pane()) {
      auto& [number, pane] = *panes_.begin();
      const std::int64_t start = start_of(number);
      const std::int64_t end = start_of(number + 1);
      for (std::size_t i = 0; i < pane.size(); ++i) {
        const GroupId slot = pane.slots()[i];
        live_ && (*live_)[slot] <= 0 ? slots_.release(slot) : close_window(pane.keys()[i], start, end, slot);
        if (i % kBlockRows == 0) emit_closed(true);
      }
    }
  }

  void close_sliding(SlidingPanes& sliding) {
    if (!resuming_.empty()) {
      std::int64_t first = emitted_until_;
      for (const auto& [key, window] : resuming_) first = std::min(first, window);
      sliding.start_at(first);
    }
    while (!panes_.empty() && std::max(sliding.next(), panes_.begin()->first) < emitted_until_) {
      sliding.skip_to(panes_.begin()->first);
      const std::int64_t window = sliding.next();
      const std::int64_t first = window - (panes_per_window_ - 1);
      sliding.make_window();
      if (resuming_.empty()) emit(sliding.keys(), sliding.slots(), start_of(first), start_of(window + 1));
      for (std::size_t i = 0; !resuming_.empty() && i < sliding.keys().size(); ++i) {
        if (window >= resuming_.at(sliding.keys()[i]))
          emit(sliding.keys().subspan(i, 1), sliding.slots().subspan(i, 1), start_of(first), start_of(window + 1));
      }
      Pane* const leaving = panes_.begin()->first <= first ? &panes_.begin()->second : nullptr;
      sliding.end_window(leaving);
      if (leaving == nullptr) continue;
      slots_.release_each(leaving->slots());
      drop_first_pane();
    }
    sliding.skip_to(emitted_until_);
    resuming_ = {};
  }

  /// No row can come for it any more, so keys need not forget it.
  void drop_first_pane() {
    const Pane& pane = panes_.begin()->second;
    const Strided<Key> all = keys();
    for (const GroupId key : pane.keys()) busy_keys_ -= --all[key].pane_count == 0 ? 1 : 0;
    last_pane_keys_ = pane.size();
    recent_[static_cast<std::size_t>(panes_.begin()->first) % recent_.size()] = {};
    panes_.erase(panes_.begin());
  }

  /// A key with no panes is likely to get one soon, and so stays until there are many such.
  void free_keys() override {
    if (key_count() > 2 * (busy_keys_ + (panes_.empty() ? 0 : last_pane_keys_)) + kBlockRows / 4) erase_idle_keys();
  }

  void erase_idle_keys() {
    for (const GroupId key : key_ids().used()) {
      if (keys()[key].pane_count > 0) continue;
      keys()[key] = {};
      erase_key(key);
    }
  }

  void for_each_slot(const std::function<void(GroupId&)>& visit) override {
    const Strided<Key> all = keys();
    for (auto& [number, pane] : panes_) {
      for (std::size_t i = 0; i < pane.size(); ++i) {
        visit(pane.slots()[i]);
        Key& key = all[pane.keys()[i]];
        if (key.panes[0] == number || key.panes[1] == number)
          key.slots[key.panes[0] == number ? 0 : 1] = pane.slots()[i];
      }
    }
    if (sliding_) sliding_->for_each_slot(visit);
  }

  void grow_keys(std::size_t /*count*/) override {}
  void keep_keys(std::span<const GroupId> kept) override {
    std::vector<GroupId> new_ids(kept.empty() ? 0 : std::size_t{std::ranges::max(kept)} + 1);
    for (GroupId key = 0; key < kept.size(); ++key) new_ids[kept[key]] = key;
    for (auto& [number, pane] : panes_) pane.renumber_keys(new_ids);
    if (sliding_) sliding_->renumber_keys(new_ids);
  }
  bool expire_key(GroupId /*key*/) override { return false; }

  void save_key(GroupId id, Writer& writer) override {
    const auto own = std::ranges::equal_range(saved_, id, {}, &Saved::key);
    // A key saves its next window, since parts may be restored under a higher watermark than their own.
    const auto resuming = resuming_.find(id);
    writer.write_signed(resuming != resuming_.end() ? resuming->second
                                                    : std::max(own[0].pane, sliding_ ? sliding_->next() : kNoPane));
    writer.write_count(own.size());
    for (const Saved& pane : own) {
      writer.write_signed(pane.pane);
      if (live_) writer.write_signed((*live_)[pane.slot]);
      calls_.save(pane.slot, writer);
    }
  }

  void restore_key(GroupId id, Reader& reader) override {
    const std::int64_t next = reader.read_signed();
    const std::int64_t furthest = grid_.furthest();
    const std::size_t count = reader.read_size();
    Reader::require(count > 0);
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t pane = reader.read_signed();
      Reader::require(pane >= -furthest && pane < furthest && pane > keys()[id].panes[0]);
      Reader::require(i > 0 || (next >= pane && next < pane + panes_per_window_));
      const GroupId slot = find_slot(id, pane);
      if (live_) (*live_)[slot] = reader.read_signed();
      calls_.restore(slot, reader);
    }
    if (sliding_) resuming_[id] = next;
  }

  PaneGrid grid_;
  std::int64_t panes_per_window_;
  GroupTable::Field<Key> field_;
  std::optional<LiveRows> live_;  ///< By slot.
  Panes panes_;
  std::array<std::pair<std::int64_t, Pane*>, 16> recent_{};
  std::optional<SlidingPanes> sliding_;
  std::int64_t emitted_until_ = kNoPane;  ///< The first window that is not yet emitted.
  std::size_t busy_keys_ = 0;             ///< Those that have panes.
  std::size_t last_pane_keys_ = 0;
  tsl::robin_map<GroupId, std::int64_t> resuming_;  ///< Each restored key's next window, until windows next close.
  std::vector<Saved> saved_;
};

}  // namespace

WindowPointer make_time_windows(Binder& binder, const Window& query, std::int64_t slide) {
  return std::make_unique<TimeWindows>(binder, query, slide);
}

}  // namespace lanefold
