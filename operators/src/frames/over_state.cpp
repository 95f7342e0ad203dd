/// An OVER window's saved state. docs/state-format.md has the layout.
#include "frames/over_stage.hpp"

namespace lanefold {

void OverStage::save_shared(Writer& writer) const { writer.write(std::pair(clock_.watermark(), arrivals_)); }

void OverStage::restore_shared(Reader& reader) {
  clock_.advance(reader.read<std::int64_t>());
  arrivals_ = std::max(arrivals_, reader.read<std::uint64_t>());
}

void OverStage::prepare_to_save() {
  queue_restored_rows();
  free_forgotten_keys();
  waiting_.store_ordered();
}

void OverStage::save(const Sink& states) {
  for (const auto& call : team_.first().calls()) {
    if (!call->merges()) call->calls().check_savable();
  }
  // Only the order of arrivals counts, so the waiting rows are given the last numbers.
  const std::vector<Timed> rows = waiting_.all_stored();
  std::vector<Arrived> by_key;
  for (const Timed& row : rows)
    by_key.push_back({std::max<std::uint64_t>(arrivals_, rows.size()) - rows.size() + by_key.size(), row});
  std::ranges::stable_sort(by_key, {}, [](const Arrived& one) { return std::pair(one.row.key, one.row.time); });
  saved_rows_ = std::move(by_key);
  KeyedStage::save(states);
  saved_rows_ = {};
}

void OverStage::save_key(GroupId key, Writer& writer) {
  const FrameTeam::Home home = team_.home_of(key);
  writer.write_signed(last_given_[key]);
  home.frames.save_rows(home.key, writer, [&](std::optional<std::int64_t> time) {
    writer.write_signed(time.value_or(last_given_[key]));
    for (std::size_t i = 0; i < passed_.size(); ++i) writer.write(Value());
  });
  const auto own = std::ranges::equal_range(saved_rows_, key, {}, [](const Arrived& one) { return one.row.key; });
  writer.write_count(own.size());
  for (const Arrived& waiting : own) {
    const auto write = [&](std::size_t column) {
      writer.write(Value(waiting_.store()[column].view().at(waiting.row.number)));
    };
    writer.write_count(waiting.arrival);
    writer.write_signed(waiting.row.time);
    for (const std::optional<std::size_t> column : passed_) column ? write(*column) : writer.write(Value());
    for (const auto& call : team_.first().calls()) std::ranges::for_each(call->columns(), write);
  }
  home.frames.save_calls(home.key, writer);
}

void OverStage::restore(const Batch& states) {
  restored_frames_ = Output(layout_.schema()).columns;
  KeyedStage::restore(states);
  Batch rows{restored_frames_[RowLayout::kTime].size()};
  for (ColumnBuilder& column : restored_frames_) rows.columns.push_back(column.finish());
  locating_errors([&](std::size_t row) { return describe_key(RowLayout::keys_of(rows)[row]); },
                  [&] { team_.replay(rows); });
}

void OverStage::restore_key(GroupId key, Reader& reader) {
  last_given_[key] = reader.read_signed();
  const std::size_t in_frame = reader.read_size();
  Reader::require(in_frame == 0 || (last_given_[key] >= -kMaxTime && last_given_[key] <= kMaxTime));
  for (std::size_t left = in_frame; left > 0; --left) {
    restore_row(reader, restored_frames_);
    restored_frames_[RowLayout::kKey].append(static_cast<std::int32_t>(key));
  }
  for (std::size_t left = reader.read_size(); left > 0; --left) {
    const std::uint64_t arrival = reader.read_count();
    const std::int64_t time = restore_row(reader, waiting_.store());
    restored_rows_.push_back({arrival, {time, static_cast<std::uint32_t>(restored_rows_.size()), key}});
    if (expires()) ++rows_waiting_[key];
  }
  const FrameTeam::Home home = team_.home_of(key);
  home.frames.restore_calls(home.key, reader);
}

/// Appends it to all columns but the keys, and gives its time.
std::int64_t OverStage::restore_row(Reader& reader, std::span<ColumnBuilder> columns) {
  const std::int64_t time = reader.read_signed();
  Reader::require(time >= -kMaxTime && time <= kMaxTime);
  // A column may stand twice. An argument comes after the input's columns, which a frame's rows leave out.
  Value::List values(layout_.size());
  for (const std::optional<std::size_t> column : passed_)
    values[column.value_or(RowLayout::kKey)] = reader.read<Value>();
  for (const auto& call : team_.first().calls()) {
    for (const std::size_t column : call->columns()) values[column] = reader.read<Value>();
    if (!call->has_filter()) continue;
    Value& passes = values[call->columns().back()];
    passes = passes == Value(1) ? 1 : 0;
  }
  if (values[RowLayout::kTime].is_null()) values[RowLayout::kTime] = time;
  const auto held = values[RowLayout::kTime].get<std::int64_t>();
  Reader::require(held >= -kMaxTime && held <= kMaxTime);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i != RowLayout::kKey) columns[i].append(values[i]);
  }
  return time;
}

/// They can be put in the order of their arrival only once every part is restored.
void OverStage::queue_restored_rows() {
  if (restored_rows_.empty()) return;
  std::ranges::stable_sort(restored_rows_, {}, &Arrived::arrival);
  std::vector<std::uint32_t> order;
  for (const Arrived& restored : std::exchange(restored_rows_, {})) {
    order.push_back(restored.row.number);
    waiting_.push(restored.row.time, restored.row.key);
    highest_ = std::max(highest_, restored.row.time);
  }
  for (std::size_t i = 0; i < layout_.size(); ++i) {
    if (i != RowLayout::kKey) waiting_.store()[i].keep_rows(order);
  }
}

}  // namespace lanefold
