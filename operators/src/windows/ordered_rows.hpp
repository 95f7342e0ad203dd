#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "windows/event_clock.hpp"

namespace lanefold {

/// Rows that came in time order, and wait for the watermark in the batches that brought them.
class OrderedRows {
 public:
  struct Run {
    Batch batch;
    std::uint64_t rows_before;

    Input input() const { return {batch, rows_before}; }
  };

  explicit OrderedRows(std::size_t time_column) : time_column_(time_column) {}

  /// The time of the last row, if each row's is valid and no earlier than the one before, and the first's at least
  /// `lowest`.
  std::optional<std::int64_t> last_time_if_ordered(const Batch& batch, std::int64_t lowest) const {
    const Column& times = batch.columns[time_column_];
    if (batch.size == 0 || times.encoding != Encoding::Plain || times.validity != nullptr) return std::nullopt;
    const char* values = static_cast<const char*>(times.values) + 8 * times.offset;
    std::uint64_t signs = 0;
    for (std::size_t row = 1; row < batch.size; ++row) {
      const auto time = load<std::uint64_t>(values, row);
      signs |= (time - load<std::uint64_t>(values, row - 1)) | (time + kMaxTime);
    }
    const std::int64_t first = time_at(batch, 0);
    const std::int64_t last = time_at(batch, batch.size - 1);
    const bool ordered = signs >> 63 == 0 && first >= std::max(lowest, -kMaxTime) && std::max(first, last) <= kMaxTime;
    return ordered ? std::optional(last) : std::nullopt;
  }

  void push(const Input& input) { runs_.push_back({input.batch, input.rows_before}); }

  /// The next rows whose times are at most `watermark`.
  std::optional<Run> pop(std::int64_t watermark) {
    if (runs_.empty()) return std::nullopt;
    Run& front = runs_.front();
    const std::size_t size = front.batch.size;
    std::size_t due = 0;
    for (std::size_t step = std::bit_floor(size); step > 0; step /= 2)
      due += due + step <= size && time_at(front.batch, due + step - 1) <= watermark ? step : 0;
    while (due > 1 && front.batch.text_bytes(0, due) > kOutputBytes) due /= 2;
    if (due == 0) return std::nullopt;
    Run run{front.batch.slice(0, due), front.rows_before};
    front = {front.batch.slice(due, size - due), front.rows_before + due};
    if (due == size) runs_.pop_front();
    return run;
  }

  /// Whether the last batch is still here, and has buffers that are only lent.
  bool borrows() const {
    return !runs_.empty() && std::ranges::any_of(runs_.back().batch.columns, [](const Column& c) { return !c.owner; });
  }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Run& run : runs_) {
      for (const Column& column : run.batch.columns)
        total += column.size * width(column.type.storage()) + column.variable_bytes(0, column.size, sizeof(double));
    }
    return total;
  }

  std::int64_t time_at(const Batch& batch, std::size_t row) const {
    const Column& times = batch.columns[time_column_];
    return load<std::int64_t>(times.values, times.offset + row);
  }

 private:
  std::size_t time_column_;
  std::deque<Run> runs_;
};

}  // namespace lanefold
