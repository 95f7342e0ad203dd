#include "frames/over_stage.hpp"

#include <algorithm>
#include <numeric>

#include <lanefold/row_loops.hpp>

namespace lanefold {
namespace {

/// A batch that waits as it is costs as much as storing this many rows.
constexpr std::size_t kFewestOrderedRows = kBlockRows / 4;

const Over& checked(const Over& query, const Schema& input) {
  if (input.updating) throw Error("an OVER window cannot take input with retractions");
  if (query.preceding) check_duration("preceding", *query.preceding, 0);
  return query;
}

std::vector<std::optional<std::size_t>> places_of_wanted(const Schema& input, const Names& wanted, RowLayout& layout) {
  std::vector<std::optional<std::size_t>> places(input.fields.size());
  const std::vector<bool> is_wanted = columns_among(input, wanted);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (is_wanted[i]) places[i] = layout.of_input(i);
  }
  return places;
}

/// Whether the times are valid, and none is before the one before it or before `lowest`.
bool are_in_order(const Column& column, RowRun rows, std::int64_t lowest) {
  if (column.encoding != Encoding::Plain || column.validity != nullptr) return false;
  const auto* const times = static_cast<const std::int64_t*>(column.values) + column.offset + rows.first;
  if (load<std::int64_t>(times) < std::max(lowest, -kMaxTime) || load<std::int64_t>(times, rows.size - 1) > kMaxTime)
    return false;
  // Rows that are not in order mostly show that soon.
  const std::size_t first = std::min(kBlockRows, rows.size - 1);
  return row_loops().never_fall(times, first) && row_loops().never_fall(times + first, rows.size - 1 - first);
}

}  // namespace

OverStage::OverStage(Binder& binder, const Over& query, const Names& wanted, bool on_threads)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      clock_(input_, query.time),
      preceding_(query.preceding),
      has_keys_(!query.keys.empty()),
      team_(binder, checked(query, input_), input_, clock_.column(), on_threads),
      layout_(team_.first().layout()),
      passed_(places_of_wanted(input_, wanted, layout_)),
      waiting_(layout_, has_keys_, query.unit == FrameUnit::Range),
      late_rows_(job().counters["late_rows"]) {
  output_ = input_;
  identity_ = "over " + join(query.calls) + key_identity(query.keys) + " on " + query.time.column +
              (query.unit == FrameUnit::Rows ? ", rows " : ", range ") +
              (preceding_ ? std::to_string(*preceding_) : "unbounded") + " of " + to_string(Type::row(input_.fields));
  forgets_keys_ = has_keys_ && preceding_ && query.unit == FrameUnit::Range;
  for (const auto& call : team_.first().calls()) {
    call->calls().add_fields(output_.fields);
    identity_ += call->calls().identity();
    forgets_keys_ = forgets_keys_ && !call->ignores_frame();
  }
}

void OverStage::explain(std::string& text) const {
  KeyedStage::explain(text);
  team_.explain(text);
}

std::size_t OverStage::bytes() const {
  return KeyedStage::bytes() + team_.bytes() + waiting_.bytes() + capacity_bytes(last_given_) +
         capacity_bytes(rows_waiting_);
}

void OverStage::close() {
  KeyedStage::close();
  team_.close();
}

void OverStage::push(const Input& input, const Sink& sink) {
  queue_restored_rows();
  begin_batch();
  for (std::size_t first = 0; first < input.batch.size;) {
    RowRun rows{first, std::min(kOutputRows, input.batch.size - first)};
    while (rows.size > 1 && input.batch.text_bytes(first, rows.size) > kOutputBytes) rows.size /= 2;
    if (take_ordered(input, rows)) {
      guard_memory({input, first, rows.size});
    } else {
      for (std::size_t done = 0; done < rows.size; done += kBlockRows) {
        const Slice slice{input, first + done, std::min(kBlockRows, rows.size - done)};
        take_block(slice);
        if (waiting_.has_grown_much()) release(sink);
        guard_memory(slice);
      }
    }
    release(sink);
    if (arrivals_ >= next_freeing_arrival_) free_forgotten_keys();
    first += rows.size;
  }
  end_call();
}

bool OverStage::advance_watermark(std::int64_t watermark, const Sink& sink) {
  queue_restored_rows();
  has_moved_ = clock_.advance(watermark) || has_moved_;
  release(sink);
  end_call();
  return true;
}

void OverStage::finish(const Sink& sink) {
  queue_restored_rows();
  clock_.advance(std::numeric_limits<std::int64_t>::max());
  has_moved_ = true;
  release(sink);
  team_.collect_metrics();
}

bool OverStage::take_ordered(const Input& input, RowRun rows) {
  const std::vector<Column>& columns = input.batch.columns;
  if (by_row() || rows.size < kFewestOrderedRows) return false;
  for (std::size_t i = 0; i < layout_.size(); ++i) {
    if (const auto source = layout_.source(i); source && !columns[*source].owner) return false;
  }
  if (!are_in_order(columns[clock_.column()], rows, std::max(highest_, clock_.watermark() + 1))) return false;
  ++job().fast_paths[FastPath::OrderedRows];
  Batch prepared = prepared_in_place(input, rows);
  highest_ = load<std::int64_t>(RowLayout::times_of(prepared), rows.size - 1);
  has_moved_ = clock_.observe(highest_) || has_moved_;
  arrivals_ += rows.size;
  waiting_.push_ordered(std::move(prepared));
  return true;
}

Batch OverStage::prepared_in_place(const Input& input, RowRun rows) {
  std::vector<ColumnBuilder> computed = Output(layout_.schema()).columns;
  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (!layout_.source(i) && (i != RowLayout::kKey || has_keys_)) computed[i].reserve(rows.size);
  }
  std::array<std::uint32_t, kBlockRows> all;
  std::iota(all.begin(), all.end(), 0);
  for (std::size_t done = 0; done < rows.size; done += kBlockRows) {
    const Slice slice{input, rows.first + done, std::min(kBlockRows, rows.size - done)};
    const GroupId* const keys = keys_of(slice);
    if (has_keys_) std::memcpy(computed[RowLayout::kKey].extend(slice.size), keys, slice.size * sizeof(GroupId));
    for (std::size_t row = 0; expires() && row < slice.size; ++row) ++rows_waiting_[keys[row]];
    for (const auto& call : team_.first().calls()) call->evaluate(slice, nullptr, {all.data(), slice.size}, computed);
  }
  Batch prepared{rows.size};
  for (std::size_t i = 0; i < computed.size(); ++i) {
    const std::optional<std::size_t> source = layout_.source(i);
    prepared.columns.push_back(source                   ? input.batch.columns[*source].slice(rows.first, rows.size)
                               : computed[i].size() > 0 ? computed[i].finish()
                                                        : Column{computed[i].type(), rows.size});
  }
  return prepared;
}

const GroupId* OverStage::keys_of(const Slice& slice) {
  if (!by_row()) return look_up(slice, nullptr);
  for (std::size_t row = 0; row < slice.size; ++row) row_keys_[row] = look_up_row(slice.input, slice.first + row);
  return row_keys_.data();
}

void OverStage::take_block(const Slice& slice) {
  waiting_.store_ordered();
  const void* const times = clock_.read(slice);
  const GroupId* const keys = keys_of(slice);
  RowBits kept;
  kept.fill(~std::uint64_t{0});
  for (std::size_t row = 0; row < slice.size; ++row) {
    const std::int64_t time = EventClock::checked(load<std::int64_t>(times, row), slice.input, slice.first + row);
    if (time <= clock_.watermark() && is_late(keys[row], time)) [[unlikely]] {
      ++late_rows_;
      kept[row / 64] &= ~(std::uint64_t{1} << (row % 64));
      continue;
    }
    waiting_.push(time, keys[row]);
    highest_ = std::max(highest_, time);
    has_moved_ |= clock_.observe(time);
  }
  std::array<std::uint32_t, kBlockRows> listed;
  const std::span rows(listed.data(), list_rows(kept.data(), slice.size, listed.data()));
  arrivals_ += rows.size();
  for (std::size_t i = 0; expires() && i < rows.size(); ++i) ++rows_waiting_[keys[rows[i]]];
  for (std::size_t i = 0; i < layout_.size(); ++i) {
    if (const std::optional<std::size_t> source = layout_.source(i)) {
      const Block block = reader_.read(slice.input.batch.columns[*source], slice.first, slice.size);
      rows.size() == slice.size ? waiting_.store()[i].append_block(block, slice.size)
                                : waiting_.store()[i].append_rows(block, rows);
    }
  }
  for (const auto& call : team_.first().calls())
    call->evaluate(slice, rows.size() == slice.size ? nullptr : kept.data(), rows, waiting_.store());
}

/// For a row that the watermark has passed. It can be judged only once the rows before the watermark are out.
bool OverStage::is_late(GroupId key, std::int64_t time) {
  if (!preceding_) return true;
  if (std::exchange(has_moved_, false)) {
    for (const Timed& row : waiting_.release_stored(released_until_ = clock_.watermark()))
      last_given_[row.key] = row.time;
  }
  // It cannot be told whether a key is new or forgotten, so the row's frame must not reach back to what is forgotten.
  return is_forgotten(last_given_[key]) ? is_forgotten(time - *preceding_) : time <= last_given_[key];
}

void OverStage::release(const Sink& sink) {
  const bool has_moved = std::exchange(has_moved_, false);
  if (has_moved) released_until_ = clock_.watermark();
  waiting_.give_until(has_moved ? released_until_ : kBeforeAllTimes, [&](const Batch& rows) { give(rows, sink); });
}

void OverStage::give(const Batch& rows, const Sink& sink) {
  const GroupId* const keys = RowLayout::keys_of(rows);
  const std::int64_t* const times = RowLayout::times_of(rows);
  if (keys == nullptr) {
    last_given_[0] = load<std::int64_t>(times, rows.size - 1);
  } else {
    std::int64_t* const last = last_given_.data();
#pragma GCC unroll 4
    for (std::size_t row = 0, size = rows.size; row < size; ++row) last[keys[row]] = load<std::int64_t>(times, row);
  }
  const auto key_at = [keys](std::size_t row) { return keys == nullptr ? 0 : keys[row]; };
  for (std::size_t row = 0; expires() && row < rows.size; ++row) --rows_waiting_[key_at(row)];

  std::vector<Batch> parts;
  const auto keep = [&](RowRun part, std::vector<Column> results) {
    Batch& out = parts.emplace_back(Batch{part.size});
    for (std::size_t i = 0; i < passed_.size(); ++i) {
      out.columns.push_back(passed_[i] ? rows.columns[*passed_[i]].slice(part.first, part.size)
                                       : Column{input_.fields[i].type, part.size});
    }
    std::ranges::move(results, std::back_inserter(out.columns));
  };
  locating_errors([&](std::size_t row) { return describe_key(key_at(row)); }, [&] { team_.slide(rows, keep); });
  for (Batch& part : parts) sink(std::move(part));
}

bool OverStage::is_forgotten(std::int64_t last) const {
  return forgets_keys_ && Int128{last} + 2 * Int128{preceding_.value_or(0)} < clock_.watermark();
}

/// It goes through all keys and waiting rows. So it waits until as many rows have come, or all those have gone.
void OverStage::free_forgotten_keys() {
  if (!forgets_keys_) return;
  constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> first_waiting(key_ids().end(), kNone);
  waiting_.for_each([&](std::int64_t time, GroupId key) { first_waiting[key] = std::min(first_waiting[key], time); });
  for (const GroupId key : key_ids().used()) {
    if (!is_forgotten(last_given_[key]) || first_waiting[key] - preceding_.value_or(0) <= last_given_[key]) continue;
    const FrameTeam::Home home = team_.home_of(key);
    if (std::exchange(last_given_[key], kBeforeAllTimes) != kBeforeAllTimes) home.frames.forget(home.key);
    if (first_waiting[key] == kNone) erase_key(key);
  }
  next_freeing_arrival_ = arrivals_ + 4 * (key_count() + waiting_.size()) + kBlockRows;
  highest_when_freed_ = std::max(highest_, clock_.watermark());
}

void OverStage::end_call() {
  if (is_forgotten(highest_when_freed_)) free_forgotten_keys();
  end_batch();
  team_.collect_metrics();
}

void OverStage::grow_keys(std::size_t count) {
  grow_to(last_given_, count, kBeforeAllTimes);
  if (expires()) grow_to(rows_waiting_, count);
  team_.grow(count);
}

void OverStage::keep_keys(std::span<const GroupId> keys) {
  std::vector<GroupId> new_ids(last_given_.size());
  for (GroupId key = 0; key < keys.size(); ++key) new_ids[keys[key]] = key;
  waiting_.renumber_keys(new_ids);
  keep_only(last_given_, keys);
  keep_only(rows_waiting_, keys);
  team_.keep(keys);
}

bool OverStage::expire_key(GroupId key) {
  if (rows_waiting_[key] > 0) return false;
  last_given_[key] = kBeforeAllTimes;
  const FrameTeam::Home home = team_.home_of(key);
  home.frames.forget(home.key);
  return true;
}

StagePointer make_stage(Binder& binder, const Over& query, const Names& wanted, bool on_threads) {
  return std::make_unique<OverStage>(binder, query, wanted, on_threads);
}

}  // namespace lanefold
