#include "windows/window_stage.hpp"

namespace lanefold {

WindowStage::WindowStage(Binder& binder, const Window& query, const char* merges)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      calls_(binder, query.calls),
      late_rows_(job().counters["late_rows"]),
      dropped_retractions_(job().counters["dropped_retractions"]),
      key_columns_(query.keys.size()) {
  calls_.open({.retract = input_.updating ? "input with retractions" : nullptr, .merge = merges, .shares = true});
  output_.fields = key_fields();
  identity_ = "window " + join(query.calls) + key_identity(query.keys) + ", size " + std::to_string(query.size) +
              ", slide " + std::to_string(query.slide == 0 ? query.size : query.slide) + ", gap " +
              std::to_string(query.gap);
  if (query.time) {
    clock_.emplace(input_, *query.time);
    output_.fields.push_back({"window_start", clock_->type()});
    output_.fields.push_back({"window_end", clock_->type()});
    identity_ += " on " + query.time->column + " " + to_string(clock_->type());
  }
  identity_ += calls_.identity();
  calls_.add_fields(output_.fields);
  rows_.emplace(calls_, output_);
}

void WindowStage::explain(std::string& text) const {
  KeyedStage::explain(text);
  calls_.explain(text);
}

std::size_t WindowStage::bytes() const {
  return KeyedStage::bytes() + calls_.bytes() + slots_.ids().bytes() + capacity_bytes(due_) + heap_bytes(timers_);
}

void WindowStage::close() {
  KeyedStage::close();
  calls_.close();
}

void WindowStage::push(const Input& input, const Sink& sink) {
  sink_ = &sink;
  begin_batch();
  for (std::size_t first = 0; first < input.batch.size;) {
    Slice slice{input, first, std::min(kBlockRows, input.batch.size - first)};
    if (by_row()) {
      for (std::size_t row = first; row < first + slice.size; ++row) push_row(input, row);
    } else {
      slice.size = push_block(slice);
    }
    fire();
    guard_memory(slice);
    first += slice.size;
  }
  end_call(sink);
}

bool WindowStage::advance_watermark(std::int64_t watermark, const Sink& sink) {
  if (!clock_) return false;
  sink_ = &sink;
  clock_->advance(watermark);
  fire();
  end_call(sink);
  return true;
}

// A window of rows that is still short at the end gives nothing.
void WindowStage::finish(const Sink& sink) { advance_watermark(kNever, sink); }

void WindowStage::end_call(const Sink& sink) {
  rows_->out().flush(sink);
  end_batch();
  if (!slots_.ids().is_sparse()) return;
  slots_.renumber([&](const auto& visit) { for_each_slot(visit); });
  slots_renumbered();
}

void WindowStage::update(const Slice& slice, const GroupId* keys, const GroupId* slots, bool with_signs) {
  locating_errors(
      [&](std::size_t row) { return describe_row(slice.input, slice.first + row, keys[row]); },
      [&] {
        calls_.update(slice, with_signs ? Update{slots, admission_.signs.data(), admission_.active()} : Update{slots});
      });
}

void WindowStage::update_row(const Input& input, std::size_t row, GroupId key, GroupId slot, int sign) {
  locating_errors([&](std::size_t) { return describe_row(input, row, key); },
                  [&] { calls_.update_row(input, row, slot, sign); });
}

void WindowStage::set_timer(GroupId key, std::int64_t due) {
  if (due >= due_[key]) return;
  due_[key] = due;
  timers_[due].push_back(key);
}

void WindowStage::close_window(GroupId key, std::int64_t start, std::int64_t end, GroupId slot) {
  closed_keys_.push_back(key);
  closed_slots_.push_back(slot);
  closed_bounds_.push_back({start, end});
}

void WindowStage::fire() {
  while (has_due_timer()) {
    const auto timer = timers_.extract(timers_.begin());
    for (const GroupId key : timer.mapped()) {
      if (due_[key] != timer.key()) continue;
      due_[key] = kNever;
      for_key(key, [&] { on_timer(key, timer.key()); });
      if (closed_keys_.size() >= kBlockRows) emit_closed();
    }
  }
  emit_closed();
  for (const GroupId key : reviewed_keys_) {
    if (!key_ids().is_used(key) || has_state(key)) continue;
    due_[key] = kNever;
    erase_key(key);
  }
  reviewed_keys_.clear();
}

void WindowStage::emit_closed() {
  if (closed_keys_.empty()) return;
  Output& out = rows_->out();
  locating_errors([&](std::size_t i) { return describe_key(closed_keys_[i]); },
                  [&] {
                    const auto positions = rows_->add(index(), key_columns_, closed_keys_, closed_slots_);
                    for (std::size_t bound = 0; clock_ && bound < 2; ++bound) {
                      for (const std::uint32_t i : positions)
                        out.columns[key_columns_ + bound].append(closed_bounds_[i][bound]);
                    }
                    for (const GroupId slot : closed_slots_) slots_.release(slot);
                  });
  closed_keys_.clear();
  closed_slots_.clear();
  closed_bounds_.clear();
  if (out.is_full()) out.flush(*sink_);
}

void WindowStage::keep_keys(std::span<const GroupId> keys) {
  const auto old_due = std::exchange(due_, PageVector<std::int64_t>(keys.size(), kNever));
  timers_.clear();
  for (GroupId key = 0; key < keys.size(); ++key) set_timer(key, old_due[keys[key]]);
}

void WindowStage::save(const Sink& states) {
  calls_.check_savable();
  KeyedStage::save(states);
}

void WindowStage::save_shared(Writer& writer) const {
  if (clock_) writer.write(clock_->watermark());
}

// Of several instances' watermarks the highest holds, so that no window fires twice.
void WindowStage::restore_shared(Reader& reader) {
  if (clock_) clock_->advance(reader.read<std::int64_t>());
}

StagePointer make_stage(Binder& binder, const Window& query) {
  if (query.time && query.idle_ttl != 0)
    throw Error("timed windows are freed by the watermark, so they take no idle_ttl");
  if (query.gap == 0) return make_pane_windows(binder, query);
  check_duration("gap", query.gap, 1);
  if (query.size != 0 || query.slide != 0 || !query.time)
    throw Error("a session window needs a time column, and takes no size or slide");
  return make_session_windows(binder, query);
}

}  // namespace lanefold
