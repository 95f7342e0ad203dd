#pragma once

#include <optional>
#include <span>

#include <lanefold/builder.hpp>

namespace lanefold {

/// Copies rows of a column. Of a dictionary it copies only the indices, so that what is known of the entries holds.
class Gatherer {
 public:
  /// The result lasts until the next call, and no longer than `column`.
  void gather(const Column& column, std::span<const std::uint32_t> rows, Column& out) {
    if (column.encoding != Encoding::Dictionary) return static_cast<void>(out = copy(column, rows));
    constexpr std::array kIndexTypes{TypeId::TinyInt, TypeId::SmallInt, TypeId::Int, TypeId::BigInt};
    const Column indices{.type = kIndexTypes[static_cast<std::size_t>(std::countr_zero(column.index_bytes))],
                         .size = column.size,
                         .offset = column.offset,
                         .validity = column.validity,
                         .values = column.values};
    const Column& copied = copy(indices, rows);
    out = column;
    out.size = copied.size;
    out.offset = 0;
    out.is_unchecked = false;
    out.validity = copied.validity;
    out.values = copied.values;
  }

 private:
  const Column& copy(const Column& column, std::span<const std::uint32_t> rows) {
    if (!builder_ || builder_->type() != column.type) builder_.emplace(column.type);
    builder_->clear();
    builder_->append_rows(column, rows);
    return builder_->view();
  }

  std::optional<ColumnBuilder> builder_;
};

}  // namespace lanefold
