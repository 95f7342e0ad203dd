#include "frames/waiting_rows.hpp"

namespace lanefold {
namespace {

std::int64_t time_at(const Batch& rows, std::size_t row) { return load<std::int64_t>(RowLayout::times_of(rows), row); }

GroupId key_at(const Batch& rows, std::size_t row) {
  const GroupId* const keys = RowLayout::keys_of(rows);
  return keys == nullptr ? 0 : keys[row];
}

/// How many of the ordered rows have at most this time.
std::size_t count_until(const Batch& rows, std::int64_t time) {
  std::size_t count = 0;
  for (std::size_t step = std::bit_floor(rows.size); step > 0; step /= 2)
    count += count + step <= rows.size && time_at(rows, count + step - 1) <= time ? step : 0;
  return count;
}

/// Cuts off the first rows of the first batch.
Batch take_first(std::deque<Batch>& batches, std::size_t rows) {
  Batch& front = batches.front();
  if (rows < front.size) return std::exchange(front, front.slice(rows, front.size - rows)).slice(0, rows);
  Batch whole = std::move(front);
  batches.pop_front();
  return whole;
}

std::size_t bytes_of(std::span<const ColumnBuilder> columns) {
  std::size_t total = 0;
  for (const ColumnBuilder& column : columns) total += column.bytes();
  return total;
}

}  // namespace

WaitingRows::WaitingRows(const RowLayout& layout, bool has_keys, bool keeps_ties)
    : has_keys_(has_keys), keeps_ties_(keeps_ties), store_(Output(layout.schema()).columns) {}

std::size_t WaitingRows::size() const {
  std::size_t total = queue_.size();
  for (const Batch& rows : ordered_) total += rows.size;
  return total;
}

std::size_t WaitingRows::bytes() const {
  std::size_t total = queue_.bytes() + bytes_of(store_);
  for (const Batch& rows : ordered_) {
    for (const Column& column : rows.columns)
      total += column.size * width(column.type.storage()) + column.variable_bytes(0, column.size, sizeof(double));
  }
  return total;
}

void WaitingRows::store_ordered() {
  for (; !ordered_.empty(); ordered_.pop_front()) store_rows(ordered_.front());
  if (stored_ > std::numeric_limits<std::uint32_t>::max() - kBlockRows)
    fail("the rows that wait in an OVER window pass the limit of 2^32");
}

void WaitingRows::store_rows(const Batch& rows) {
  if (rows.size > std::numeric_limits<std::uint32_t>::max() - stored_)
    fail("the rows that wait in an OVER window pass the limit of 2^32");
  for (std::size_t row = 0; row < rows.size; ++row) push(time_at(rows, row), key_at(rows, row));
  BlockReader reader;
  for (std::size_t i = 0; i < store_.size(); ++i) {
    for (std::size_t first = 0; i != RowLayout::kKey && first < rows.size; first += kBlockRows) {
      const std::size_t count = std::min(kBlockRows, rows.size - first);
      store_[i].append_block(reader.read(rows.columns[i], first, count), count);
    }
  }
}

std::span<const Timed> WaitingRows::release_stored(std::int64_t time) {
  const std::size_t before = released_.size();
  queue_.take_until(time, released_);
  return std::span(released_).subspan(before);
}

bool WaitingRows::has_grown_much() const {
  constexpr std::size_t kFitsCache = std::size_t{1} << 20;
  return bytes_of(store_) >= bytes_when_given_ + kFitsCache;
}

void WaitingRows::give_until(std::int64_t time, const Sink& sink) {
  do {
    store_ties();
    release_stored(time);
    give_released(sink);
  } while (give_ordered(time, sink));
  sweep_store();
  bytes_when_given_ = bytes_of(store_);
}

/// Stores the first ordered rows if the last stored row has their time.
void WaitingRows::store_ties() {
  while (keeps_ties_ && !ordered_.empty() && queue_.size() > 0 && time_at(ordered_.front(), 0) == queue_.highest())
    store_rows(take_first(ordered_, count_until(ordered_.front(), queue_.highest())));
}

void WaitingRows::give_released(const Sink& sink) {
  PageVector<std::uint32_t> numbers;
  for (std::size_t first = 0, last = 0; first < released_.size(); first = last) {
    last = std::min(first + kOutputRows, released_.size());
    while (keeps_ties_ && last < released_.size() && released_[last].time == released_[last - 1].time) ++last;
    const auto part = std::span(released_).subspan(first, last - first);
    numbers.resize(part.size());
    std::ranges::transform(part, numbers.begin(), &Timed::number);
    Batch rows{part.size()};
    for (std::size_t i = 0; i < store_.size(); ++i) {
      ColumnBuilder column(store_[i].type());
      if (i != RowLayout::kKey) {
        column.append_rows(store_[i].view(), numbers);
      } else if (has_keys_) {
        std::ranges::transform(part, static_cast<GroupId*>(column.extend(part.size())), &Timed::key);
      }
      rows.columns.push_back(column.size() == 0 ? Column{column.type(), part.size()} : column.finish());
    }
    sink(std::move(rows));
  }
  released_.clear();
  if (released_.capacity() > 4 * kOutputRows) released_ = PageVector<Timed>();
}

/// False if no ordered row is due.
bool WaitingRows::give_ordered(std::int64_t time, const Sink& sink) {
  if (ordered_.empty()) return false;
  std::size_t due = count_until(ordered_.front(), time);
  if (due == 0) return false;
  const std::int64_t last = time_at(ordered_.front(), due - 1);
  const bool goes_on =
      keeps_ties_ && due == ordered_.front().size && ordered_.size() > 1 && time_at(ordered_[1], 0) == last;
  if (goes_on) due = count_until(ordered_.front(), last - 1);
  if (due > 0) sink(take_first(ordered_, due));
  if (goes_on) store_rows(take_first(ordered_, ordered_.front().size));
  return true;
}

void WaitingRows::sweep_store() {
  if (queue_.size() == 0 ? stored_ == 0 : stored_ < 2 * queue_.size() + kBlockRows) return;
  PageVector<std::uint32_t> places(queue_.size() == 0 ? 0 : stored_);
  queue_.for_each([&](const Timed& row) { places[row.number] = 1; });
  PageVector<std::uint32_t> kept(queue_.size() + 1);
  for (std::uint32_t row = 0, count = 0; row < places.size(); ++row) {
    kept[count] = row;
    count += std::exchange(places[row], count);
  }
  kept.pop_back();
  queue_.for_each([&](Timed& row) { row.number = places[row.number]; });
  for (std::size_t i = 0; i < store_.size(); ++i) {
    if (i != RowLayout::kKey) store_[i].keep_rows(kept);
  }
  stored_ = static_cast<std::uint32_t>(kept.size());
}

void WaitingRows::for_each(const std::function<void(std::int64_t, GroupId)>& visit) {
  queue_.for_each([&](const Timed& row) { visit(row.time, row.key); });
  for (const Batch& rows : ordered_) {
    for (std::size_t row = 0; row < rows.size; ++row) visit(time_at(rows, row), key_at(rows, row));
  }
}

std::vector<Timed> WaitingRows::all_stored() {
  store_ordered();
  std::vector<Timed> all;
  queue_.for_each([&](const Timed& row) { all.push_back(row); });
  std::ranges::sort(all, {}, &Timed::number);
  return all;
}

void WaitingRows::renumber_keys(std::span<const GroupId> new_ids) {
  if (!has_keys_) return;
  queue_.for_each([&](Timed& row) { row.key = new_ids[row.key]; });
  for (Batch& rows : ordered_) {
    ColumnBuilder keys(TypeId::Int);
    std::ranges::transform(std::span(RowLayout::keys_of(rows), rows.size),
                           static_cast<GroupId*>(keys.extend(rows.size)), [&](GroupId key) { return new_ids[key]; });
    rows.columns[RowLayout::kKey] = keys.finish();
  }
}

}  // namespace lanefold
