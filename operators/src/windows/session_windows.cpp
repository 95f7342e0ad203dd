#include <algorithm>
#include <map>

#include "aggregate/distinct/distinct.hpp"
#include "windows/time_queue.hpp"
#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

class SessionWindows final : public WindowStage {
 public:
  SessionWindows(Binder& binder, const Window& query)
      : WindowStage(binder, query, "a session window"), gap_(query.gap), field_(table().add<Key>()) {}

  std::size_t bytes() const override {
    std::size_t total = WindowStage::bytes() + timers_.bytes() + capacity_bytes(earlier_);
    for (const auto& sessions : earlier_) total += sessions ? sizeof(Sessions) + heap_bytes(*sessions) : 0;
    return total;
  }

 private:
  struct Session {
    std::int64_t end;
    std::int64_t rows;
    GroupId slot;
  };
  /// Open sessions by their start. No two touch.
  using Sessions = std::map<std::int64_t, Session>;

  /// Its last session, which nearly every row goes to. With no rows there is none.
  struct Key {
    std::int64_t start = 0;
    Session last{};
    std::int64_t timer = kNever;
    bool has_earlier = false;
  };

  /// Two sessions that a row joined. Their rows may not be applied yet, so the merge waits. The rows from the joining
  /// one on go to a third slot, which keeps the order of merging the same for every batch size.
  struct Bridge {
    GroupId key;
    GroupId earlier;
    GroupId later;
    GroupId joined;
    bool later_is_larger;
  };

  std::size_t push_block(const Slice& slice) override {
    const void* times = clock_->read(slice);
    const void* leads = leads_of(slice, times);
    admission_.begin(slice.input.batch, slice.first, slice.size);
    const GroupId* keys = look_up({key_columns(slice, nullptr), slice.size, nullptr, &ahead_});
    std::array<GroupId, kBlockRows> slots;
    unused_.push_back(slots_.take());  // Dropped rows must name some slot.
    const GroupId spare = unused_.back();
    const Strided<Key> all = table()[field_];
    EventClock& clock = *clock_;
    for_each_with_lookahead(slice.size, &ahead_, [&](std::size_t row) {
      const std::int64_t time = EventClock::checked(load<std::int64_t>(times, row), slice.input, slice.first + row);
      Key& key = all[keys[row]];
      const bool extends = key.last.rows > 0 && time >= key.start && time <= key.last.end &&
                           key.last.end - 1 > clock.watermark() && admission_.signs[row] > 0;
      if (extends) [[likely]] {
        key.last.end = std::max(key.last.end, time + gap_);
        ++key.last.rows;
        slots[row] = key.last.slot;
      } else {
        const std::optional<GroupId> slot = place(keys[row], time, admission_.signs[row]);
        slots[row] = slot.value_or(spare);
        if (!slot) admission_.drop(row);
      }
      clock.observe(load<std::int64_t>(leads, row));
    });
    update(slice, keys, slots.data(), input_.updating || admission_.dropped > 0);
    settle();
    return slice.size;
  }

  void push_row(const Input& input, std::size_t row) override {
    const std::int64_t time = clock_->read_row(input, row);
    const GroupId key = look_up_row(input, row);
    const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
    if (const std::optional<GroupId> slot = place(key, time, sign)) update_row(input, row, key, *slot, sign);
    clock_->observe(time);
    settle();
  }

  /// The slot that a row goes to, unless it is dropped.
  [[gnu::noinline]] std::optional<GroupId> place(GroupId id, std::int64_t time, int sign) {
    close_finished(id);
    Key& key = table()[field_][id];
    if (sign > 0 && key.last.rows == 0 && time + gap_ - 1 > clock_->watermark()) {
      key.start = time;
      key.last = {time + gap_, 1, slots_.take()};
      set_timer(id, time + gap_ - 1);
      return key.last.slot;
    }
    std::optional<GroupId> slot;
    with_all_sessions(id, [&](Sessions& all) { slot = sign > 0 ? add(id, all, time) : remove(all, time); });
    if (key.last.rows == 0) emptied_.push_back(id);
    return slot;
  }

  void with_all_sessions(GroupId id, auto use) {
    Key& key = table()[field_][id];
    Sessions own;
    Sessions& all = key.has_earlier ? *earlier_[id] : own;
    if (key.last.rows > 0) all.emplace_hint(all.end(), key.start, key.last);
    use(all);
    key.last = {};
    if (!all.empty()) {
      std::tie(key.start, key.last) = *all.rbegin();
      all.erase(std::prev(all.end()));
    }
    if (key.has_earlier == !all.empty()) return;
    grow_to(earlier_, std::size_t{id} + 1);
    key.has_earlier = !all.empty();
    earlier_[id] = key.has_earlier ? std::make_unique<Sessions>(std::move(own)) : nullptr;
  }

  std::optional<GroupId> add(GroupId key, Sessions& sessions, std::int64_t time) {
    const std::int64_t end = time + gap_;
    // The last session that starts by the row's end. In a stream that is nearly in order, it is the very last.
    auto after = sessions.empty() || sessions.rbegin()->first <= end ? sessions.end() : sessions.upper_bound(end);
    if (after == sessions.begin() || std::prev(after)->second.end < time) {
      if (end - 1 <= clock_->watermark()) return ++late_rows_, std::nullopt;
      set_timer(key, end - 1);
      return sessions.emplace_hint(after, time, Session{end, 1, slots_.take()})->second.slot;
    }
    auto touched = std::prev(after);
    if (touched != sessions.begin() && std::prev(touched)->second.end >= time) {
      const Session later = touched->second;
      touched = std::prev(sessions.erase(touched));
      bridges_.push_back({key, touched->second.slot, later.slot, slots_.take(), later.rows > touched->second.rows});
      touched->second = {later.end, touched->second.rows + later.rows, bridges_.back().joined};
    } else if (time < touched->first) {
      auto moved = sessions.extract(touched);
      moved.key() = time;
      touched = sessions.insert(after, std::move(moved));
    }
    touched->second.end = std::max(touched->second.end, end);
    ++touched->second.rows;
    return touched->second.slot;
  }

  /// A session keeps its bounds, even if the row that joined two of them goes.
  std::optional<GroupId> remove(Sessions& sessions, std::int64_t time) {
    const auto after = sessions.upper_bound(time);
    if (after == sessions.begin() || std::prev(after)->second.end < time + gap_) {
      ++(time + gap_ - 1 <= clock_->watermark() ? late_rows_ : dropped_retractions_);
      return std::nullopt;
    }
    Session& session = std::prev(after)->second;
    if (--session.rows > 0) return session.slot;
    unused_.push_back(session.slot);
    sessions.erase(std::prev(after));
    return std::nullopt;
  }

  void settle() {
    for (const Bridge& bridge : bridges_) {
      for_key(bridge.key, [&] {
        // Merging takes as long as the merged state is large.
        for (std::size_t i = 0; bridge.later_is_larger && i < calls_.size(); ++i) {
          if (ignores_order(*calls_[i].call.overload)) calls_[i].accumulator->swap(bridge.earlier, bridge.later);
        }
        calls_.merge(bridge.earlier, bridge.later);
        calls_.merge(bridge.earlier, bridge.joined);
        calls_.swap(bridge.earlier, bridge.joined);
      });
      unused_.insert(unused_.end(), {bridge.earlier, bridge.later});
    }
    for (const GroupId slot : unused_) slots_.release(slot);
    bridges_.clear();
    unused_.clear();
  }

  void close_finished(GroupId id) {
    Key& key = table()[field_][id];
    const auto closes = [&](std::int64_t start, const Session& session) {
      if (session.end - 1 > clock_->watermark()) return false;
      close_window(id, start, session.end, session.slot);
      return true;
    };
    while (key.has_earlier && closes(earlier_[id]->begin()->first, earlier_[id]->begin()->second)) {
      earlier_[id]->erase(earlier_[id]->begin());
      key.has_earlier = !earlier_[id]->empty();
      if (!key.has_earlier) earlier_[id].reset();
    }
    if (key.last.rows > 0 && closes(key.start, key.last)) key.last = {};
  }

  /// Unless the key has an earlier one.
  void set_timer(GroupId id, std::int64_t due) {
    std::int64_t& timer = table()[field_][id].timer;
    if (due < timer) timers_.push({timer = due, timers_set_++, id});
  }

  /// A session may have grown since its timer was set, and then just gets a new one.
  void close_windows() override {
    due_.clear();
    timers_.take_until(clock_->watermark(), due_);
    const Strided<Key> all = table()[field_];
    for (std::size_t i = 0; i < due_.size(); ++i) {
      if (i + kPrefetchDistance < due_.size()) __builtin_prefetch(&all[due_[i + kPrefetchDistance].key]);
      const GroupId id = due_[i].key;
      Key& key = all[id];
      if (key.timer != due_[i].time) continue;
      key.timer = kNever;
      close_finished(id);
      key.last.rows == 0 ? emptied_.push_back(id)
                         : set_timer(id, (key.has_earlier ? earlier_[id]->begin()->second : key.last).end - 1);
      emit_closed(true);
    }
    if (due_.capacity() > kOutputRows) due_ = PageVector<Timed>();
  }

  /// A key with no session is likely to get one soon, and so stays until there are many such.
  void free_keys() override {
    if (emptied_.size() > key_count() / 2 + kBlockRows || timers_.size() == 0) erase_emptied_keys();
  }
  void prepare_to_save() override { erase_emptied_keys(); }

  void erase_emptied_keys() {
    for (const GroupId id : emptied_) {
      if (!key_ids().is_used(id) || table()[field_][id].last.rows > 0) continue;
      table()[field_][id] = {};
      erase_key(id);
    }
    emptied_.clear();
  }

  void for_each_slot(const std::function<void(GroupId&)>& visit) override {
    for (const GroupId id : key_ids().used()) {
      Key& key = table()[field_][id];
      if (key.last.rows > 0) visit(key.last.slot);
      if (!key.has_earlier) continue;
      for (auto& [start, session] : *earlier_[id]) visit(session.slot);
    }
  }
  void grow_keys(std::size_t /*count*/) override {}
  void keep_keys(std::span<const GroupId> keys) override {
    keep_only(earlier_, keys);
    timers_ = {};
    emptied_.clear();
    for (GroupId id = 0; id < keys.size(); ++id) {
      set_timer(id, std::exchange(table()[field_][id].timer, kNever));
      if (table()[field_][id].last.rows == 0) emptied_.push_back(id);
    }
  }
  bool expire_key(GroupId /*key*/) override { return false; }

  void save_key(GroupId key, Writer& writer) override {
    const Key& own = table()[field_][key];
    const auto save = [&](std::int64_t start, const Session& session) {
      for (const std::int64_t number : {start, session.end, session.rows}) writer.write_signed(number);
      calls_.save(session.slot, writer);
    };
    writer.write_count((own.has_earlier ? earlier_[key]->size() : 0) + 1);
    if (own.has_earlier) {
      for (const auto& [start, session] : *earlier_[key]) save(start, session);
    }
    save(own.start, own.last);
  }

  void restore_key(GroupId key, Reader& reader) override {
    emptied_.push_back(key);
    with_all_sessions(key, [&](Sessions& all) {
      std::int64_t last_end = -kMaxTime - 1;
      for (std::size_t left = reader.read_size(); left > 0; --left) {
        const std::int64_t start = reader.read_signed();
        const Session session{reader.read_signed(), reader.read_signed(), slots_.take()};
        Reader::require(start > std::exchange(last_end, session.end) && session.end > start && session.rows > 0 &&
                        session.rows < kMaxTime);
        all.emplace(start, session);
        set_timer(key, session.end - 1);
        calls_.restore(session.slot, reader);
      }
    });
  }

  std::int64_t gap_;
  GroupTable::Field<Key> field_;
  PageVector<std::unique_ptr<Sessions>> earlier_;  ///< A key's other sessions, if it has any.
  TimeQueue timers_;                               ///< One is stale unless its key has the same time.
  std::uint32_t timers_set_ = 0;
  PageVector<Timed> due_;
  std::vector<GroupId> emptied_;  ///< Every key with no session, and some others.
  std::vector<Bridge> bridges_;
  std::vector<GroupId> unused_;
};

}  // namespace

WindowPointer make_session_windows(Binder& binder, const Window& query) {
  return std::make_unique<SessionWindows>(binder, query);
}

}  // namespace lanefold
