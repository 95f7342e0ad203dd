#include "aggregation/changelog.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold {
namespace {

/// Unlike in Flink, a NaN that stays NaN is no change.
bool same_cells(const Column& column, std::uint32_t a, std::uint32_t b) {
  const Datum x = column.at(a);
  const Datum y = column.at(b);
  if (x.is_null() || y.is_null()) return x.is_null() == y.is_null();
  return visit_storage(column.type.storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Cell>) {
      return Value(x) == Value(y);
    } else if constexpr (std::floating_point<T>) {
      return ordered_bits(x.as<T>()) == ordered_bits(y.as<T>());
    } else {
      return x.as<T>() == y.as<T>();
    }
  });
}

}  // namespace

bool Changelog::same_rows(std::uint32_t a, std::uint32_t b) const {
  for (const Column* column : results_) {  // NOLINT(readability-use-anyofallof): its unrolling is slower here
    if (!same_cells(*column, a, b)) return false;
  }
  return true;
}

void Changelog::add_row(const Change& change, std::uint32_t result_row, RowKind kind) {
  groups_.push_back(change.group);
  rows_.push_back(result_row);
  origins_.push_back(change.origin);
  out_.add_kind(kind);
}

void Changelog::add_aggregate_rows(const Change& change) {
  const std::uint32_t before = change.before - kFirstEmission;
  const std::uint32_t after = change.after - kFirstEmission;
  if (change.before == kNoRow) return add_row(change, after, RowKind::Insert);
  if (change.after == kNoRow) return add_row(change, before, RowKind::Delete);
  if (!reports_equal_ && same_rows(before, after)) return;
  add_row(change, before, RowKind::UpdateBefore);
  add_row(change, after, RowKind::UpdateAfter);
}

void Changelog::add_table_rows(const Change& change) {
  const Results& results = calls_[0].results;
  const auto rows_of = [&](std::uint32_t emission) {
    if (emission == kNoRow) return std::pair<std::uint32_t, std::uint32_t>();
    const std::uint32_t index = emission - kFirstEmission;
    return std::pair(index == 0 ? 0 : results.ends[index - 1], results.ends[index]);
  };
  const auto [first, last] = rows_of(change.after);
  if (!calls_.is_incremental()) {
    const auto [old_first, old_last] = rows_of(change.before);
    bool same = !reports_equal_ && last - first == old_last - old_first;
    for (std::uint32_t i = 0; same && i < last - first; ++i) same = same_rows(old_first + i, first + i);
    if (same) return;
    for (std::uint32_t row = old_first; row < old_last; ++row) add_row(change, row, RowKind::Delete);
  }
  for (std::uint32_t row = first; row < last; ++row)
    add_row(change, row, results.tags[row] == 0 ? RowKind::Insert : RowKind::Delete);
}

void Changelog::write_rows(const KeyIndex& keys, const Sink& sink) {
  const std::size_t key_count = out_.columns.size() - results_.size();
  for (ColumnBuilder& column : out_.columns) column.reserve(rows_.size());
  keys.write_keys(groups_, std::span(out_.columns).first(key_count));
  for (std::size_t i = 0; i < results_.size(); ++i) out_.columns[key_count + i].append_rows(*results_[i], rows_);
  out_.size = rows_.size();
  out_.flush(sink);
  groups_.clear();
  rows_.clear();
  origins_.clear();
}

void Changelog::flush(const KeyIndex& keys, const Sink& sink) {
  results_.clear();
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    for (ColumnBuilder& column : calls_[i].results.columns) results_.push_back(&column.view());
  }
  const bool table = calls_.is_table();
  // A batch's net changes stay in one batch, so that the next operator sees them as one too.
  for (const Change& change : changes_) table ? add_table_rows(change) : add_aggregate_rows(change);
  write_rows(keys, sink);
  for (const Touch& touch : touched_) latest_[touch.group] = kUntouched;
  touched_.clear();
  changes_.clear();
  next_emission_ = kFirstEmission;
  calls_.clear_results();
}

}  // namespace lanefold
