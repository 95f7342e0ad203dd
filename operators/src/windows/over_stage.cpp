#include "windows/over_stage.hpp"

#include <algorithm>
#include <numeric>

namespace lanefold {

OverStage::OverStage(Binder& binder, const Over& query)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      clock_(input_, query.time),
      preceding_(query.preceding),
      unit_(query.unit),
      late_rows_(job().counters["late_rows"]),
      readers_(input_.fields.size()),
      out_(input_) {
  if (input_.updating) throw Error("an OVER window cannot take input with retractions");
  if (preceding_) check_duration("preceding", *preceding_, 0);
  output_ = input_;
  Schema stored = input_;
  identity_ = "over " + join(query.calls) + key_identity(query.keys) + " on " + query.time.column +
              (unit_ == FrameUnit::Rows ? ", rows " : ", range ") +
              (preceding_ ? std::to_string(*preceding_) : "unbounded") + " of " + to_string(Type::row(input_.fields));
  for (const Expression& call : query.calls) {
    calls_.push_back(std::make_unique<FrameCall>(binder, call, preceding_.has_value(), stored.fields));
    calls_.back()->calls().add_fields(output_.fields);
    identity_ += calls_.back()->calls().identity();
  }
  store_ = Output(stored).columns;
}

void OverStage::explain(std::string& text) const {
  KeyedStage::explain(text);
  for (const auto& call : calls_) call->calls().explain(text);
}

std::size_t OverStage::bytes() const {
  std::size_t total = KeyedStage::bytes() + waiting_.bytes() + capacity_bytes(keys_);
  for (const Key& key : keys_) total += key.frame.bytes();
  for (const ColumnBuilder& column : store_) total += column.bytes();
  for (const auto& call : calls_) total += call->bytes();
  return total;
}

void OverStage::push(const Input& input, const Sink& sink) {
  sink_ = &sink;
  begin_batch();
  take(input);
  flush();
  end_batch();
}

bool OverStage::advance_watermark(std::int64_t watermark, const Sink& sink) {
  sink_ = &sink;
  advanced_ = clock_.advance(watermark) || advanced_;
  catch_up();
  flush();
  return true;
}

void OverStage::finish(const Sink& sink) {
  advanced_ = true;
  advance_watermark(std::numeric_limits<std::int64_t>::max(), sink);
}

void OverStage::close() {
  KeyedStage::close();
  for (const auto& call : calls_) call->calls().close();
}

void OverStage::save(const Sink& states) {
  for (const auto& call : calls_) call->check_savable();
  view_store();
  waiting_by_key_ = waiting_.sorted_by_key();
  KeyedStage::save(states);
  waiting_by_key_ = {};
}

void OverStage::restore(const Batch& states) {
  KeyedStage::restore(states);
  view_store();
  for (const GroupId key : std::exchange(restored_, {})) {
    for (const Held& held : keys_[key].frame) change(held.row, key, 1, Step::None, true);
  }
  apply_changes(true);
}

void OverStage::save_shared(Writer& writer) const { writer.write(std::pair(clock_.watermark(), arrivals_)); }

void OverStage::restore_shared(Reader& reader) {
  clock_.advance(reader.read<std::int64_t>());
  arrivals_ = std::max(arrivals_, reader.read<std::uint64_t>());
}

void OverStage::take(const Input& input) {
  for (std::size_t first = 0; first < input.batch.size;) {
    Slice slice{input, first, std::min(kBlockRows, input.batch.size - first)};
    slice.size = take_rows(slice);
    release();
    guard_memory(slice);
    first += slice.size;
  }
}

std::size_t OverStage::take_rows(const Slice& whole) {
  const void* times = clock_.read(whole);
  RowBits behind{};
  std::size_t size = 0;
  for (; size < whole.size; ++size) {
    const std::int64_t time = EventClock::checked(load<std::int64_t>(times, size), whole.input, whole.first + size);
    if (time <= clock_.watermark()) {
      if (preceding_ && advanced_) break;
      behind[size / 64] |= std::uint64_t{1} << (size % 64);
    }
    advanced_ = clock_.observe(time) || advanced_;
  }
  const Slice slice{whole.input, whole.first, size};
  const GroupId* keys = by_row() ? nullptr : look_up(slice, nullptr);
  RowBits kept{};
  std::array<std::uint32_t, kBlockRows> rows;
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < size; ++row) {
    const auto time = load<std::int64_t>(times, row);
    const GroupId key = by_row() ? look_up_row(slice.input, slice.first + row) : keys[row];
    if (has_row(behind.data(), row) && (!preceding_ || time <= keys_[key].last_emitted)) {
      ++late_rows_;
      continue;
    }
    wait(key, time, arrivals_++);
    kept[row / 64] |= std::uint64_t{1} << (row % 64);
    rows[count++] = row;
  }
  store(slice, count == size ? nullptr : kept.data(), {rows.data(), count});
  return size;
}

std::uint32_t OverStage::next_row() {
  if (stored_ == std::numeric_limits<std::uint32_t>::max())
    fail("the rows that an OVER window holds pass the limit of 2^32");
  ++held_;
  return stored_++;
}

void OverStage::wait(GroupId key, std::int64_t time, std::uint64_t arrival) {
  waiting_.push({time, arrival, next_row(), key});
  highest_ = std::max(highest_, time);
  ++keys_[key].waiting;
}

void OverStage::store(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows) {
  const auto& columns = slice.input.batch.columns;
  if (!by_row()) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      store_[i].append_rows(readers_[i].read(columns[i], slice.first, slice.size), rows);
    for (const auto& call : calls_) call->store_block(slice, active, rows, store_);
    return;
  }
  for (const std::uint32_t row : rows) {
    for (std::size_t i = 0; i < columns.size(); ++i) store_[i].append(columns[i].at(slice.first + row));
    for (const auto& call : calls_) call->store_row(slice.input, slice.first + row, store_);
  }
}

void OverStage::store_whole(const Slice& slice) {
  std::array<std::uint32_t, kBlockRows> rows;
  std::iota(rows.begin(), rows.begin() + slice.size, 0);
  store(slice, nullptr, {rows.data(), slice.size});
}

void OverStage::view_store() {
  views_.clear();
  for (ColumnBuilder& column : store_) views_.push_back(&column.view());
}

void OverStage::release() {
  if (!std::exchange(advanced_, false) || !waiting_.has_row_by(clock_.watermark())) return;
  prepare_to_release();
  view_store();
  while (waiting_.has_row_by(clock_.watermark())) {
    const WaitingRow first = waiting_.pop();
    if (unit_ == FrameUnit::Rows || !waiting_.has_row_by(first.time)) {
      enter(first, Step::Emit);
      continue;
    }
    // In a RANGE frame, rows of one time all see each other.
    ties_.assign(1, first);
    while (waiting_.has_row_by(first.time)) ties_.push_back(waiting_.pop());
    for (const WaitingRow& tie : ties_) enter(tie, Step::None);
    for (const WaitingRow& tie : ties_) change(tie.row, tie.key, 0, Step::Emit);
  }
  apply_changes(false);
  sweep_store();
}

void OverStage::enter(const WaitingRow& entering, Step step) {
  Key& key = keys_[entering.key];
  key.last_emitted = entering.time;
  --key.waiting;
  if (preceding_) {
    const auto has_left = [&] {
      return unit_ == FrameUnit::Rows ? key.frame.size() > static_cast<std::size_t>(*preceding_)
                                      : key.frame.front().time < entering.time - *preceding_;
    };
    for (; key.frame.size() > 0 && has_left(); key.frame.pop(), --held_)
      change(key.frame.front().row, entering.key, -1, Step::None);
    key.frame.push({entering.time, entering.row});
  } else {
    --held_;
  }
  change(entering.row, entering.key, 1, step);
}

void OverStage::change(std::uint32_t row, GroupId key, std::int8_t sign, Step step, bool replaying) {
  const std::size_t i = changes_.size++;
  changes_.rows[i] = row;
  changes_.keys[i] = key;
  changes_.signs[i] = sign;
  changes_.steps[i] = step;
  if (changes_.size == kBlockRows) apply_changes(replaying);
}

void OverStage::apply_changes(bool replaying) {
  if (changes_.size == 0) return;
  locating_errors([&](std::size_t i) { return describe_key(changes_.keys[i]); },
                  [&] {
                    for (const auto& call : calls_) call->apply(changes_, views_, replaying);
                  });
  std::size_t count = 0;
  for (std::size_t i = 0; i < changes_.size; ++i) {
    changes_.rows[count] = changes_.rows[i];
    count += changes_.steps[i] == Step::Emit ? 1 : 0;
  }
  if (out_.size >= kBlockRows && out_.size < 2 * kBlockRows) {
    for (ColumnBuilder& column : out_.columns) column.reserve(kOutputRows);  // Many more are likely.
  }
  for (std::size_t i = 0; i < out_.columns.size(); ++i)
    out_.columns[i].append_rows(*views_[i], {changes_.rows.data(), count});
  out_.size += count;
  changes_.size = 0;
  if (out_.is_full()) flush();
}

void OverStage::flush() {
  out_.flush([&](Batch rows) { give(std::move(rows)); });
}

void OverStage::give(Batch rows) {
  for (const auto& call : calls_) rows.columns.push_back(call->results().columns[0].finish());
  (*sink_)(std::move(rows));
}

void OverStage::sweep_store() {
  if (stored_ <= 2 * held_ + keys_.size() + 8 * kBlockRows) return;
  std::vector<std::uint32_t> kept;
  kept.reserve(held_);
  const auto renumber = [&](std::uint32_t& row) {
    kept.push_back(std::exchange(row, static_cast<std::uint32_t>(kept.size())));
  };
  for (Key& key : keys_) {
    for (Held& held : key.frame) renumber(held.row);
  }
  waiting_.for_each([&](WaitingRow& waiting) { renumber(waiting.row); });
  for (ColumnBuilder& column : store_) column.keep_rows(kept);
  stored_ = static_cast<std::uint32_t>(kept.size());
}

void OverStage::grow_keys(std::size_t count) {
  grow_to(keys_, count);
  for (const auto& call : calls_) call->grow(count);
}

void OverStage::keep_keys(std::span<const GroupId> keys) {
  std::vector<GroupId> renumbered(keys_.size());
  for (GroupId key = 0; key < keys.size(); ++key) renumbered[keys[key]] = key;
  waiting_.for_each([&](WaitingRow& waiting) { waiting.key = renumbered[waiting.key]; });
  keep_only(keys_, keys);
  for (const auto& call : calls_) call->keep(keys);
}

bool OverStage::expire_key(GroupId key) {
  if (keys_[key].waiting > 0) return false;
  held_ -= keys_[key].frame.size();
  keys_[key] = {};
  for (const auto& call : calls_) call->forget(key);
  return true;
}

void OverStage::save_key(GroupId id, Writer& writer) {
  const auto save_row = [&](std::int64_t time, std::uint32_t row) {
    writer.write_signed(time);
    for (const Column* column : views_) writer.write(Value(column->at(row)));
  };
  const Key& key = keys_[id];
  writer.write_signed(key.last_emitted);
  writer.write_count(key.frame.size());
  for (const Held& held : key.frame) save_row(held.time, held.row);
  writer.write_count(key.waiting);
  for (const WaitingRow& waiting : std::ranges::equal_range(waiting_by_key_, id, {}, &WaitingRow::key)) {
    writer.write_count(waiting.arrival);
    save_row(waiting.time, waiting.row);
  }
  for (const auto& call : calls_) call->save(id, writer);
}

void OverStage::restore_key(GroupId id, Reader& reader) {
  const auto restore_row = [&] {
    const std::int64_t time = reader.read_signed();
    Reader::require(time >= -kMaxTime && time <= kMaxTime);
    for (ColumnBuilder& column : store_) column.append(reader.read<Value>());
    return time;
  };
  keys_[id].last_emitted = reader.read_signed();
  for (std::size_t left = reader.read_size(); left > 0; --left) keys_[id].frame.push({restore_row(), next_row()});
  for (std::size_t left = reader.read_size(); left > 0; --left) {
    const std::uint64_t arrival = reader.read_count();
    wait(id, restore_row(), arrival);
  }
  for (const auto& call : calls_) call->restore(id, reader);
  restored_.push_back(id);
}

}  // namespace lanefold
