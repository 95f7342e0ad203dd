#include "aggregate/row_filter.hpp"

#include <lanefold/lookahead.hpp>

namespace lanefold {

RowFilter::RowFilter(Binder& binder, const Expression& condition, const std::set<std::size_t>& columns)
    : paths_(binder.job().fast_paths) {
  Binder own(binder.catalog(), binder.job(), binder.schema());
  condition_ = own.bind_condition(condition);
  tested_ = own.columns_used();
  for (const std::size_t column : columns) gathered_.emplace_back(column, Gatherer());
}

const std::uint64_t* RowFilter::passing(const Slice& slice) {
  return rows_where(condition_->evaluate(slice, nullptr), true, nullptr, slice.size, passed_);
}

void RowFilter::apply(const Input& input, const Take& take) {
  if (input.batch.size > std::numeric_limits<std::uint32_t>::max()) fail("a batch passes the limit of 2^32 rows");
  const Input whole{input.batch, input.rows_before, input.origins, true};
  std::size_t bytes = 0;  // At most, of the listed rows' strings.
  for_each_slice(whole, [&](const Slice& slice) {
    const std::uint64_t* const passed = passing(slice);
    const std::size_t count = count_rows(passed, slice.size);
    const bool is_dense = 4 * count >= 3 * slice.size;
    if (is_dense || count_ + count > kBlockRows || bytes >= kOutputBytes) {
      give_listed(input, take);
      bytes = 0;
    }
    if (is_dense) {
      ++paths_[FastPath::MaskedFilter];
      return take({input, slice.first, slice.size}, count == slice.size ? nullptr : passed);
    }
    Lookahead ahead;
    for (const std::size_t column : tested_)
      ahead.add(input.batch.columns[column], slice.first + slice.size, kBlockRows);
    for (std::size_t row = 0; row < kBlockRows; row += Lookahead::kStepRows) ahead.step();
    const std::span fresh(&listed_[count_],
                          list_rows(passed, slice.size, &listed_[count_], static_cast<std::uint32_t>(slice.first)));
    count_ += fresh.size();
    for (const auto& [index, gatherer] : gathered_) {
      const Column& column = input.batch.columns[index];
      column.prefetch(fresh);
      if (count > 0 && column.encoding != Encoding::Dictionary)
        bytes += column.variable_bytes(slice.first, slice.size, sizeof(Int128));
    }
  });
  give_listed(input, take);
}

void RowFilter::give_listed(const Input& input, const Take& take) {
  const std::span rows(listed_.data(), std::exchange(count_, 0));
  if (rows.empty()) return;
  ++paths_[FastPath::GatheredFilter];
  Batch batch{rows.size(), std::vector<Column>(input.batch.columns.size()), std::nullopt};
  for (auto& [column, gatherer] : gathered_) batch.columns[column] = gatherer.gather(input.batch.columns[column], rows);
  for (std::size_t i = 0; input.origins != nullptr && i < rows.size(); ++i) rows[i] = input.origins[rows[i]];
  take({{batch, input.rows_before, rows.data()}, 0, batch.size}, nullptr);
}

}  // namespace lanefold
