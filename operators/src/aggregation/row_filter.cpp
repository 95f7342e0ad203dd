#include "aggregation/row_filter.hpp"

namespace lanefold {
namespace {

/// Origins have 32 bits.
constexpr std::size_t kMostScannedRows = std::size_t{1} << 30;

}  // namespace

RowFilter::RowFilter(NodePointer condition, const Schema& schema, const std::set<std::size_t>& columns)
    : condition_(std::move(condition)) {
  for (const std::size_t column : columns) gathered_.push_back({column, ColumnBuilder(schema.fields[column].type)});
}

void RowFilter::apply(const Input& input, const Take& take) {
  const Input whole{input.batch, input.rows_before, input.origins, true};
  std::size_t first = 0;  // Of the rows that the gathered ones come from.
  const auto give = [&](std::size_t end) {
    give_gathered({input.batch, input.rows_before + (input.origins == nullptr ? first : 0)}, take);
    first = end;
  };
  for_each_slice(whole, [&](const Slice& slice) {
    RowBits passed;
    rows_where(condition_->evaluate(slice, nullptr), true, nullptr, slice.size, passed);
    std::size_t count = 0;
    for (std::size_t word = 0; word < words_for(slice.size); ++word) count += std::popcount(passed[word]);
    const std::size_t end = slice.first + slice.size;
    if (8 * count >= 7 * slice.size) {
      give(end);
      return take({input, slice.first, slice.size}, count == slice.size ? nullptr : passed.data());
    }
    if (origins_.size() + count > kBlockRows || end - first > kMostScannedRows) give(slice.first);
    if (count == 0) return;
    std::array<std::uint32_t, kBlockRows> rows;
    count = 0;
    for_each_row(passed.data(), slice.size, [&](std::size_t row) {
      rows[count++] = static_cast<std::uint32_t>(row);
      origins_.push_back(input.origins == nullptr ? slice.first + row - first : input.origins[slice.first + row]);
    });
    std::size_t bytes = 0;
    for (auto& [column, builder, reader] : gathered_) {
      builder.append_rows(reader.read(input.batch.columns[column], slice.first, slice.size), {rows.data(), count});
      bytes += builder.bytes();
    }
    if (bytes >= kOutputBytes) give(end);
  });
  give(input.batch.size);
}

void RowFilter::give_gathered(const Input& input, const Take& take) {
  if (origins_.empty()) return;
  Batch batch{origins_.size(), std::vector<Column>(input.batch.columns.size()), std::nullopt};
  for (Gathered& one : gathered_) batch.columns[one.column] = one.builder.view();
  take({{batch, input.rows_before, origins_.data()}, 0, batch.size}, nullptr);
  for (Gathered& one : gathered_) one.builder.clear();
  origins_.clear();
}

}  // namespace lanefold
