#include <algorithm>

#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

class SessionWindows final : public WindowStage {
 public:
  SessionWindows(Binder& binder, const Window& query)
      : WindowStage(binder, query, "a session window"), gap_(query.gap) {}

  std::size_t bytes() const override { return WindowStage::bytes() + heap_bytes(keys_); }

 private:
  struct Session {
    std::int64_t end;
    std::int64_t rows;
    GroupId slot;
  };
  /// Open sessions by their start. No two touch.
  using Sessions = std::map<std::int64_t, Session>;

  /// Two sessions that a row joined. Their rows may not be applied yet, so the merge waits. The rows from the joining
  /// one on go to a third slot, which keeps the order of merging the same for every batch size.
  struct Bridge {
    GroupId key;
    GroupId earlier;
    GroupId later;
    GroupId joined;
  };

  std::size_t push_block(const Slice& slice) override {
    const void* times = clock_->read(slice);
    admission_.begin(slice.input.batch, slice.first, slice.size);
    const GroupId* keys = look_up(slice, nullptr);
    std::array<GroupId, kBlockRows> slots;
    unused_.push_back(slots_.take());  // Dropped rows must name some slot.
    const GroupId spare = unused_.back();
    for (std::size_t row = 0; row < slice.size; ++row) {
      const std::int64_t time = EventClock::checked(load<std::int64_t>(times, row), slice.input, slice.first + row);
      const std::optional<GroupId> slot = place(keys[row], time, admission_.signs[row]);
      slots[row] = slot.value_or(spare);
      if (!slot) admission_.drop(row);
    }
    update(slice, keys, slots.data(), input_.updating || admission_.dropped > 0);
    settle();
    return slice.size;
  }

  void push_row(const Input& input, std::size_t row) override {
    const std::int64_t time = clock_->read_row(input, row);
    const GroupId key = look_up_row(input, row);
    const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
    if (const std::optional<GroupId> slot = place(key, time, sign)) update_row(input, row, key, *slot, sign);
    settle();
  }

  /// The slot that a row goes to, unless it is dropped.
  std::optional<GroupId> place(GroupId key, std::int64_t time, int sign) {
    close_finished(key);
    const std::optional<GroupId> slot = sign > 0 ? add(key, time) : remove(key, time);
    if (keys_[key].empty()) review_key(key);
    clock_->observe(time);
    return slot;
  }

  std::optional<GroupId> add(GroupId key, std::int64_t time) {
    Sessions& sessions = keys_[key];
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
      bridges_.push_back({key, touched->second.slot, later.slot, slots_.take()});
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
  std::optional<GroupId> remove(GroupId key, std::int64_t time) {
    Sessions& sessions = keys_[key];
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

  void close_finished(GroupId key) {
    Sessions& sessions = keys_[key];
    while (!sessions.empty() && sessions.begin()->second.end - 1 <= clock_->watermark()) {
      const auto& [start, session] = *sessions.begin();
      close_window(key, start, session.end, session.slot);
      sessions.erase(sessions.begin());
    }
  }

  /// A session may have grown since its timer was set, and then just gets a new one.
  void on_timer(GroupId key, std::int64_t /*due*/) override {
    close_finished(key);
    keys_[key].empty() ? review_key(key) : set_timer(key, keys_[key].begin()->second.end - 1);
  }

  bool has_state(GroupId key) const override { return !keys_[key].empty(); }
  void for_each_slot(const std::function<void(GroupId&)>& visit) override {
    for (Sessions& sessions : keys_) {
      for (auto& [start, session] : sessions) visit(session.slot);
    }
  }
  void grow_keys(std::size_t count) override {
    WindowStage::grow_keys(count);
    grow_to(keys_, count);
  }
  void keep_keys(std::span<const GroupId> keys) override {
    WindowStage::keep_keys(keys);
    keep_only(keys_, keys);
  }
  bool expire_key(GroupId /*key*/) override { return false; }

  void save_key(GroupId key, Writer& writer) override {
    writer.write_count(keys_[key].size());
    for (const auto& [start, session] : keys_[key]) {
      for (const std::int64_t number : {start, session.end, session.rows}) writer.write_signed(number);
      calls_.save(session.slot, writer);
    }
  }

  void restore_key(GroupId key, Reader& reader) override {
    std::int64_t last_end = -kMaxTime - 1;
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      const std::int64_t start = reader.read_signed();
      const Session session{reader.read_signed(), reader.read_signed(), slots_.take()};
      Reader::require(start > std::exchange(last_end, session.end) && session.end > start && session.rows > 0 &&
                      session.rows < kMaxTime);
      keys_[key].emplace(start, session);
      set_timer(key, session.end - 1);
      calls_.restore(session.slot, reader);
    }
  }

  std::int64_t gap_;
  PageVector<Sessions> keys_;
  std::vector<Bridge> bridges_;
  std::vector<GroupId> unused_;
};

}  // namespace

StagePointer make_session_windows(Binder& binder, const Window& query) {
  return std::make_unique<SessionWindows>(binder, query);
}

}  // namespace lanefold
