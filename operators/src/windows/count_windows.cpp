/// Tumbling and sliding windows of each key's rows. A pane holds one slide of them, and a window has the number of its
/// last pane.
#include "windows/pane_merger.hpp"
#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

class CountWindows final : public WindowStage {
 public:
  CountWindows(Binder& binder, const Window& query, std::int64_t slide)
      : WindowStage(binder, query, slide == query.size ? nullptr : "a sliding window"),
        slide_(slide),
        panes_per_window_(query.size / slide),
        merger_(calls_, [this](GroupId key) { return describe_key(key); }) {}

  std::size_t bytes() const override {
    std::size_t total = WindowStage::bytes() + capacity_bytes(keys_);
    for (const Key& key : keys_) total += capacity_bytes(key.panes);
    return total;
  }

 private:
  static constexpr GroupId kNone = ~GroupId{0};

  struct Slot {
    GroupId own;
    GroupId stretch = kNone;  ///< The one whose second half starts here, once it is merged.
  };
  struct Key {
    std::int64_t rows = 0;
    std::int64_t room = 0;     ///< For more rows in the last pane.
    std::int64_t stored = 0;   ///< The number of `panes[0]`.
    std::int64_t first = 0;    ///< Panes before this one are gone.
    std::int64_t counted = 0;  ///< Panes before this one are in the running totals.
    GroupId total = kNone;
    std::vector<Slot> panes;

    Slot& at(std::int64_t pane) { return panes[static_cast<std::size_t>(pane - stored)]; }
    std::int64_t end() const { return stored + std::ssize(panes); }
    std::span<Slot> live() { return std::span(panes).subspan(static_cast<std::size_t>(first - stored)); }
  };

  std::size_t push_block(const Slice& slice) override {
    const GroupId* const keys = look_up(slice, nullptr);
    std::array<GroupId, kBlockRows> slots;
    for (std::size_t row = 0; row < slice.size; ++row)
      slots[row] = count_row(keys[row], slice.input, slice.first + row);
    update(slice, keys, slots.data(), false);
    return slice.size;
  }

  void push_row(const Input& input, std::size_t row) override {
    const GroupId key = look_up_row(input, row);
    update_row(input, row, key, count_row(key, input, row), 1);
    if (!full_.empty()) fire();
  }

  /// Gives the slot of the key's next row.
  GroupId count_row(GroupId id, const Input& input, std::size_t row) {
    Key& key = keys_[id];
    if (key.room == 0) {
      key.panes.push_back({slots_.take()});
      key.room = slide_;
    }
    ++key.rows;
    if (--key.room == 0 && key.end() - key.first >= panes_per_window_)
      full_.emplace_back(id, static_cast<std::int64_t>(input.origin(row)));
    return key.panes.back().own;
  }

  void close_windows() override {
    for (const auto& [id, row] : full_) {
      Key& key = keys_[id];
      panes_per_window_ == 1 ? close_window(id, 0, row, key.at(key.first).own) : close_sliding(id, key, row);
      ++key.first;
      if (key.first - key.stored < key.end() - key.first) continue;
      key.panes.erase(key.panes.begin(), key.panes.begin() + (key.first - key.stored));
      key.stored = key.first;
    }
    merger_.flush();
    slots_.release_each(unused_);
    unused_.clear();
  }

  void close_sliding(GroupId id, Key& key, std::int64_t row) {
    if (merger_.has_totals() && key.total == kNone) key.total = slots_.take();
    const GroupId whole = merger_.has_totals() ? key.total : slots_.take();
    const std::int64_t end = key.first + panes_per_window_;
    for_each_stretch(
        key.first, merger_.has_stretches() ? end : key.first,
        [&](std::int64_t start, std::int64_t length) { merger_.merge(id, whole, stretch(id, start, length)); });
    const Slot leaving = key.at(key.first);
    if (merger_.has_totals()) {
      for (; key.counted < end; ++key.counted) merger_.add_to_total(id, whole, key.at(key.counted).own);
      merger_.flush();
      emit({&id, 1}, {&whole, 1}, 0, row);
      merger_.clear({&whole, 1});
      merger_.take_from_total(id, whole, leaving.own);
    } else {
      close_window(id, 0, row, whole);
    }
    unused_.push_back(leaving.own);
    if (leaving.stretch != kNone) unused_.push_back(leaving.stretch);
  }

  GroupId stretch(GroupId id, std::int64_t start, std::int64_t length) {
    if (length == 1) return keys_[id].at(start).own;
    GroupId& merged = keys_[id].at(start + length / 2).stretch;
    if (merged != kNone) return merged;
    merged = slots_.take();
    merger_.merge(id, merged, stretch(id, start, length / 2));
    merger_.merge(id, merged, stretch(id, start + length / 2, length / 2));
    return merged;
  }

  void free_keys() override {
    for (const auto& [id, row] : full_) {
      if (!keys_[id].panes.empty() || !key_ids().is_used(id)) continue;
      keys_[id] = {};
      erase_key(id);
    }
    full_.clear();
  }

  static void for_each_slot_of(Key& key, const std::function<void(GroupId&)>& visit) {
    for (Slot& pane : key.live()) {
      visit(pane.own);
      if (pane.stretch != kNone) visit(pane.stretch);
    }
    if (key.total != kNone) visit(key.total);
  }
  void for_each_slot(const std::function<void(GroupId&)>& visit) override {
    for (Key& key : keys_) for_each_slot_of(key, visit);
  }

  void grow_keys(std::size_t count) override { grow_to(keys_, count); }
  void keep_keys(std::span<const GroupId> keys) override { keep_only(keys_, keys); }
  bool expire_key(GroupId id) override {
    for_key(id, [&] { for_each_slot_of(keys_[id], [&](GroupId slot) { slots_.release(slot); }); });
    keys_[id] = {};
    return true;
  }

  void save_key(GroupId id, Writer& writer) override {
    Key& key = keys_[id];
    writer.write_signed(key.rows);
    writer.write_count(key.live().size());
    for (std::int64_t pane = key.first; pane < key.end(); ++pane) {
      writer.write_signed(pane);
      calls_.save(key.at(pane).own, writer);
    }
  }

  void restore_key(GroupId id, Reader& reader) override {
    Key& key = keys_[id];
    key.rows = reader.read_signed();
    Reader::require(key.rows > 0 && key.rows <= kMaxTime);
    key.room = (slide_ - key.rows % slide_) % slide_;
    const auto count = static_cast<std::int64_t>(reader.read_size());
    key.stored = key.first = key.counted = (key.rows + key.room) / slide_ - count;
    Reader::require(count > 0 && key.first >= 0 && count - (key.room > 0 ? 1 : 0) < panes_per_window_);
    for (std::int64_t pane = key.first; pane < key.first + count; ++pane) {
      Reader::require(reader.read_signed() == pane);
      calls_.restore(key.panes.emplace_back(Slot{slots_.take()}).own, reader);
    }
  }

  std::int64_t slide_;
  std::int64_t panes_per_window_;
  PaneMerger merger_;
  PageVector<Key> keys_;
  std::vector<std::pair<GroupId, std::int64_t>> full_;  ///< For each window that is filled: its key and last row.
  std::vector<GroupId> unused_;
};

}  // namespace

WindowPointer make_count_windows(Binder& binder, const Window& query, std::int64_t slide) {
  return std::make_unique<CountWindows>(binder, query, slide);
}

}  // namespace lanefold
