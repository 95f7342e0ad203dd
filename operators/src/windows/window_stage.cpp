#include "windows/window_stage.hpp"

namespace lanefold {

WindowStage::WindowStage(Binder& binder, const Window& query, const char* merges)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      calls_(binder, query.calls),
      late_rows_(job().counters["late_rows"]),
      dropped_retractions_(job().counters["dropped_retractions"]),
      key_columns_(query.keys.size()) {
  calls_.open({.retract = input_.updating ? "input with retractions" : nullptr,
               .merge = merges,
               .slides = merges != nullptr && query.gap == 0,
               .shares = true});
  columns_read_.assign(binder.columns_used().begin(), binder.columns_used().end());
  output_.fields = key_fields();
  identity_ = "window " + join(query.calls) + key_identity(query.keys) + ", size " + std::to_string(query.size) +
              ", slide " + std::to_string(query.slide == 0 ? query.size : query.slide) + ", gap " +
              std::to_string(query.gap);
  if (query.time) {
    clock_.emplace(input_, *query.time);
    output_.fields.push_back({"window_start", clock_->type()});
    output_.fields.push_back({"window_end", clock_->type()});
    if (query.gives_time) output_.fields.push_back({"window_time", clock_->type()});
    time_columns_ = output_.fields.size() - key_columns_;
    if (std::ranges::count(columns_read_, clock_->column()) == 0) columns_read_.push_back(clock_->column());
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

std::size_t WindowStage::bytes() const { return KeyedStage::bytes() + calls_.bytes() + slots_.ids().bytes(); }

void WindowStage::close() {
  KeyedStage::close();
  calls_.close();
}

void WindowStage::push(const Input& input, const Sink& sink) {
  sink_ = &sink;
  begin_batch();
  fire();  // Restored windows may be due.
  for (std::size_t first = 0; first < input.batch.size;) {
    Slice slice{input, first, std::min(kBlockRows, input.batch.size - first)};
    if (by_row()) {
      for (std::size_t row = first; row < first + slice.size; ++row) push_row(input, row);
    } else {
      ahead_.clear();
      for (const std::size_t column : columns_read_)
        ahead_.add(input.batch.columns[column], first + slice.size, kBlockRows);
      slice.size = push_block(slice);
    }
    fire();
    guard_memory(slice);
    first += slice.size;
  }
  end_call(sink);
}

void WindowStage::push_among_others(const Input& input, const std::int64_t* leads, const Sink& sink) {
  leads_ = leads;
  push(input, sink);
  leads_ = nullptr;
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
  if (slots_.ids().is_sparse()) slots_.renumber([&](const auto& visit) { for_each_slot(visit); });
}

void WindowStage::update(const Slice& slice, const GroupId* keys, const GroupId* slots, bool with_signs) {
  locating_errors([&](std::size_t row) { return describe_row(slice.input, slice.first + row, keys[row]); },
                  [&] {
                    calls_.update(slice, with_signs
                                             ? Update{slots, admission_.signs.data(), admission_.active(), &ahead_}
                                             : Update{.groups = slots, .ahead = &ahead_});
                  });
}

void WindowStage::update_row(const Input& input, std::size_t row, GroupId key, GroupId slot, int sign) {
  locating_errors([&](std::size_t) { return describe_row(input, row, key); },
                  [&] { calls_.update_row(input, row, slot, sign); });
}

void WindowStage::fire() {
  close_windows();
  emit_closed();
  free_keys();
}

void WindowStage::emit_closed(bool only_if_many) {
  if (closed_keys_.size() < (only_if_many ? kBlockRows : 1)) return;
  emit_rows(closed_keys_, closed_slots_, closed_bounds_);
  locating_errors([&](std::size_t) { return describe_key(closed_keys_[0]); },
                  [&] { slots_.release_each(closed_slots_); });
  closed_keys_.clear();
  closed_slots_.clear();
  closed_bounds_.clear();
}

void WindowStage::emit(std::span<const GroupId> keys, std::span<const GroupId> slots, std::int64_t start,
                       std::int64_t end) {
  const Bounds bounds{start, end};
  for (std::size_t first = 0; first < keys.size(); first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, keys.size() - first);
    emit_rows(keys.subspan(first, count), slots.subspan(first, count), {&bounds, 1});
  }
}

void WindowStage::emit_rows(std::span<const GroupId> keys, std::span<const GroupId> slots,
                            std::span<const Bounds> bounds) {
  Output& out = rows_->out();
  std::span<const std::uint32_t> positions;
  locating_errors([&](std::size_t i) { return describe_key(keys[i]); },
                  [&] { positions = rows_->add(index(), key_columns_, keys, slots); });
  const auto bounds_at = [&](std::size_t i) -> const Bounds& { return bounds[bounds.size() == 1 ? 0 : positions[i]]; };
  for (std::size_t column = 0; column < time_columns_; ++column) {
    void* const times = out.columns[key_columns_ + column].extend(positions.size());
    for (std::size_t i = 0; i < positions.size(); ++i)
      store(times, i, column < 2 ? bounds_at(i)[column] : bounds_at(i)[1] - 1);
  }
  if (ranks_ != nullptr) {
    // Sessions that close within one block are not in the order of their ends.
    std::int64_t rank = ranks_->empty() ? kBeforeAllTimes : ranks_->back();
    ranks_->resize(ranks_->size() + positions.size());
    for (std::size_t i = 0; std::int64_t& own : std::span(*ranks_).last(positions.size()))
      own = rank = std::max(rank, bounds_at(i++)[1]);
  }
  if (out.is_full()) out.flush(*sink_);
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

WindowPointer make_window_stage(Binder& binder, const Window& query) {
  if (query.time && query.idle_ttl != 0)
    throw Error("timed windows are freed by the watermark, so they take no idle_ttl");
  if (query.gives_time && !query.time) throw Error("a window of rows has no time to give");
  if (query.gap != 0) {
    check_duration("gap", query.gap, 1);
    if (query.size != 0 || query.slide != 0 || !query.time)
      throw Error("a session window needs a time column, and takes no size or slide");
    return make_session_windows(binder, query);
  }
  constexpr std::int64_t kMaxWindowsPerRow = 1'000'000;
  const std::int64_t slide = query.slide == 0 ? query.size : query.slide;
  check_duration("size", query.size, 1);
  check_duration("slide", slide, 1);
  if (query.size % slide != 0) throw Error("a window's size must be a multiple of its slide");
  if (query.size / slide > kMaxWindowsPerRow)
    throw Error("size / slide passes the limit of " + std::to_string(kMaxWindowsPerRow) + " windows for each row");
  if (!query.time && binder.schema().updating) throw Error("a window of rows cannot take input with retractions");
  return (query.time ? make_time_windows : make_count_windows)(binder, query, slide);
}

}  // namespace lanefold
