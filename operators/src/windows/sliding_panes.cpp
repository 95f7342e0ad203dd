#include "windows/sliding_panes.hpp"

namespace lanefold {

SlidingPanes::SlidingPanes(Panes& panes, std::int64_t panes_per_window, Slots& slots, const LiveRows* live,
                           GroupTable& keys, PaneMerger::Describe describe)
    : panes_(panes),
      panes_per_window_(panes_per_window),
      slots_(slots),
      live_(live),
      keys_(keys),
      field_(keys.add<Key>()),
      is_counted_(slots.calls().table().add<bool>()),
      is_changed_(slots.calls().table().add<bool>()),
      merger_(slots.calls(), std::move(describe)) {}

std::size_t SlidingPanes::bytes() const {
  std::size_t total = capacity_bytes(changed_) + capacity_bytes(active_) + capacity_bytes(active_slots_);
  for (const auto& [middle, stretch] : stretches_) total += stretch.merged.bytes() + capacity_bytes(stretch.stale_keys);
  return total;
}

void SlidingPanes::start_at(std::int64_t window) {
  next_ = window;
  for (auto pane = panes_.begin(); pane != panes_.lower_bound(window); ++pane) {
    for (std::size_t i = 0; i < pane->second.size(); ++i)
      will_change(pane->first, pane->second.keys()[i], pane->second.slots()[i]);
  }
}

void SlidingPanes::will_change(std::int64_t pane, GroupId key, GroupId slot) {
  if (std::exchange(slots_.calls().table()[is_changed_][slot], true)) return;
  uncount(key, slot);
  merger_.flush();
  changed_.push_back({pane, key, slot});
  for (std::int64_t half = 1; 2 * half <= panes_per_window_; half *= 2) {
    const auto above = stretches_.find((pane & -(2 * half)) + half);
    if (above != stretches_.end()) above->second.stale_keys.push_back(key);
  }
}

void SlidingPanes::count(GroupId key, GroupId slot) {
  if (live_ != nullptr && (*live_)[slot] <= 0) return;
  if (keys_[field_][key].whole == kNone) {
    active_.push_back(key);
    active_slots_.push_back(keys_[field_][key].whole = slots_.take());
  }
  Key& own = keys_[field_][key];
  ++own.panes;
  slots_.calls().table()[is_counted_][slot] = true;
  merger_.add_to_total(key, own.whole, slot);
}

void SlidingPanes::uncount(GroupId key, GroupId slot) {
  if (!std::exchange(slots_.calls().table()[is_counted_][slot], false)) return;
  Key& own = keys_[field_][key];
  has_inactive_ |= --own.panes == 0;
  merger_.take_from_total(key, own.whole, slot);
}

void SlidingPanes::make_window() {
  for (const Changed& changed : changed_) {
    slots_.calls().table()[is_changed_][changed.slot] = false;
    count(changed.key, changed.slot);
  }
  changed_.clear();
  if (const auto last = panes_.find(next_); last != panes_.end()) {
    for (std::size_t i = 0; i < last->second.size(); ++i) count(last->second.keys()[i], last->second.slots()[i]);
  }
  drop_inactive_keys();
  merger_.clear(active_slots_);
  for_each_stretch(next_ - (panes_per_window_ - 1), next_ + 1, [&](std::int64_t start, std::int64_t length) {
    Pane* const part = merger_.has_stretches() ? stretch(start, length) : nullptr;
    const Strided<Key> all = keys_[field_];
    for (std::size_t i = 0; part != nullptr && i < part->size(); ++i) {
      const GroupId key = part->keys()[i];
      if (all[key].whole != kNone) merger_.merge(key, all[key].whole, part->slots()[i]);
    }
  });
  merger_.flush();
}

void SlidingPanes::end_window(Pane* leaving) {
  for (std::size_t i = 0; leaving != nullptr && i < leaving->size(); ++i)
    uncount(leaving->keys()[i], leaving->slots()[i]);
  merger_.flush();
  drop_inactive_keys();
  ++next_;
  drop_stretches(panes_.size() == (leaving == nullptr ? 0 : 1) ? std::numeric_limits<std::int64_t>::max()
                                                               : next_ - (panes_per_window_ - 1));
}

void SlidingPanes::drop_inactive_keys() {
  if (!std::exchange(has_inactive_, false)) return;
  const Strided<Key> all = keys_[field_];
  std::vector<GroupId> unused;
  std::size_t kept = 0;
  for (const GroupId key : active_) {
    active_[kept] = key;
    active_slots_[kept] = all[key].whole;
    all[key].panes > 0 ? void(++kept) : unused.push_back(std::exchange(all[key].whole, kNone));
  }
  active_.resize(kept);
  active_slots_.resize(kept);
  slots_.release_each(unused);
}

/// Null if it has no panes. Where one half has none, the other stands for the whole.
Pane* SlidingPanes::stretch(std::int64_t start, std::int64_t length) {
  const std::int64_t middle = start + length / 2;
  const auto known = length == 1 ? stretches_.end() : stretches_.find(middle);
  if (known != stretches_.end() && known->second.stale_keys.empty()) return &known->second.merged;
  const auto oldest = panes_.lower_bound(start);
  if (oldest == panes_.end() || oldest->first >= start + length) return nullptr;
  if (length == 1) return &oldest->second;
  Pane* const first = stretch(start, length / 2);
  Pane* const second = stretch(middle, length / 2);
  if (first == nullptr || second == nullptr) return first == nullptr ? second : first;
  Stretch& whole = stretches_[middle];
  known == stretches_.end() ? merge_halves(*first, *second, whole.merged) : repair(whole, *first, *second);
  return &whole.merged;
}

void SlidingPanes::merge_halves(Pane& first, Pane& second, Pane& merged) {
  const Strided<Key> all = keys_[field_];
  merged.reserve(std::max(first.size(), second.size()));
  for (Pane* const half : {&first, &second}) {
    for (std::size_t i = 0; i < half->size(); ++i) {
      const GroupId key = half->keys()[i];
      if (all[key].scratch == kNone) merged.add(key, all[key].scratch = slots_.take());
      merger_.merge(key, all[key].scratch, half->slots()[i]);
    }
  }
  for (const GroupId key : merged.keys()) all[key].scratch = kNone;
}

void SlidingPanes::repair(Stretch& stale, Pane& first, Pane& second) {
  std::vector<GroupId> keys = std::exchange(stale.stale_keys, {});
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  std::vector<GroupId> own;
  for (const GroupId key : keys) {
    const std::optional<GroupId> known = stale.merged.find(key);
    own.push_back(known ? *known : slots_.take());
    if (!known) stale.merged.add(key, own.back());
    for (Pane* const half : {&first, &second}) {
      if (const std::optional<GroupId> slot = half->find(key)) merger_.merge(key, own.back(), *slot);
    }
  }
  merger_.clear(own);  // The merges have yet to be done.
}

void SlidingPanes::drop_stretches(std::int64_t until_middle) {
  for (; !stretches_.empty() && stretches_.begin()->first <= until_middle; stretches_.erase(stretches_.begin()))
    slots_.release_each(stretches_.begin()->second.merged.slots());
}

void SlidingPanes::for_each_slot(const std::function<void(GroupId&)>& visit) {
  for (auto& [middle, stretch] : stretches_) std::ranges::for_each(stretch.merged.slots(), visit);
  for (std::size_t i = 0; i < active_.size(); ++i) {
    visit(active_slots_[i]);
    keys_[field_][active_[i]].whole = active_slots_[i];
  }
  for (Changed& changed : changed_) changed.slot = panes_.at(changed.pane).find(changed.key).value_or(0);
}

void SlidingPanes::renumber_keys(std::span<const GroupId> new_ids) {
  drop_stretches(std::numeric_limits<std::int64_t>::max());  // Some may still name keys that are gone.
  for (Changed& changed : changed_) changed.key = new_ids[changed.key];
  for (GroupId& key : active_) key = new_ids[key];
}

}  // namespace lanefold
