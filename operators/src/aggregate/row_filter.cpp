#include "aggregate/row_filter.hpp"

namespace lanefold {
namespace {

/// With so many passing rows in a block, nearly every cache line has one.
constexpr std::size_t kFewestStreamed = kBlockRows / 16;
/// As much as memory can bring while one block is aggregated.
constexpr std::size_t kMostBlocksAhead = 3;

}  // namespace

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
  for_each_slice(whole, [&](const Slice& slice) {
    input.batch.check_rows(slice.first, slice.size);
    const std::uint64_t* const passed = passing(slice);
    const std::size_t count = count_rows(passed, slice.size);
    rows_passed_ += count;
    const std::size_t end = slice.first + slice.size;
    const bool is_dense = 4 * count >= 3 * slice.size;
    if (is_dense || count_ + count > kBlockRows) give_listed({input, end, 0}, take);
    if (is_dense) {
      ++paths_[FastPath::MaskedFilter];
      return take({input, slice.first, slice.size}, count == slice.size ? nullptr : passed, {input, end, kBlockRows});
    }
    if (count > 0) list(slice, passed);
    // The list is given while the next block is still likely to fit, with time enough to fetch that.
    if (count_ + count + count / 8 <= kBlockRows && bytes_ < kOutputBytes) return;
    const std::size_t blocks = count < kFewestStreamed ? 0 : std::min(kBlockRows / count, kMostBlocksAhead);
    give_listed({input, end, blocks * kBlockRows}, take);
  });
  give_listed({input, 0, 0}, take);
  batch_.columns.clear();  // They may hold on to dictionaries.
}

void RowFilter::list(const Slice& slice, const std::uint64_t* passed) {
  count_ += list_rows(passed, slice.size, &listed_[count_], static_cast<std::uint32_t>(slice.first));
  for (const auto& [index, gatherer] : gathered_) {
    const Column& column = slice.input.batch.columns[index];
    if (column.encoding != Encoding::Dictionary)
      bytes_ += column.variable_bytes(slice.first, slice.size, sizeof(Int128));
  }
}

void RowFilter::give_listed(const Slice& next, const Take& take) {
  const Input& input = next.input;
  const std::span rows(listed_.data(), std::exchange(count_, 0));
  bytes_ = 0;
  if (rows.empty()) return;
  ++paths_[FastPath::GatheredFilter];
  batch_.size = rows.size();
  batch_.columns.resize(input.batch.columns.size());
  for (auto& [column, gatherer] : gathered_) gatherer.gather(input.batch.columns[column], rows, batch_.columns[column]);
  for (std::size_t i = 0; input.origins != nullptr && i < rows.size(); ++i) rows[i] = input.origins[rows[i]];
  take({{batch_, input.rows_before, rows.data()}, 0, batch_.size}, nullptr, next);
}

}  // namespace lanefold
