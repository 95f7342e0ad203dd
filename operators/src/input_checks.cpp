#include "input_checks.hpp"

namespace lanefold {
namespace {

void list_unchecked(std::span<const Column> columns, bool only_children, std::vector<const Column*>& out) {
  for (const Column& column : columns) {
    if (column.is_unchecked && !only_children) out.push_back(&column);
    list_unchecked(column.children, false, out);
  }
}

void check_columns(std::span<const Column* const> columns, Stage& stage) {
  std::size_t rows = 0;
  for (const Column* column : columns) rows += column->size;
  if (rows == 0) return;
  stage.in_parts(rows, [&](std::size_t part, std::size_t parts) {
    for (const Column* column : columns) {
      const RowRun own = RowRun{0, column->size}.part(part, parts);
      column->check_rows(own.first, own.size);
    }
  });
}

}  // namespace

std::optional<Batch> check_input(const Batch& batch, Stage& first) {
  check_layout(batch, first.input());
  std::vector<const Column*> unchecked;
  list_unchecked(batch.columns, first.checks_rows(), unchecked);
  if (batch.kinds) list_unchecked({&*batch.kinds, 1}, false, unchecked);
  check_columns(unchecked, first);
  if (!batch.kinds) return std::nullopt;

  std::optional<ColumnBuilder> codes;
  if (!holds_kind_codes(*batch.kinds)) codes.emplace(TypeId::TinyInt);
  auto* const decoded = codes ? static_cast<RowKind*>(codes->extend(batch.size)) : nullptr;
  first.in_parts(batch.size, [&](std::size_t part, std::size_t parts) {
    const RowRun own = RowRun{0, batch.size}.part(part, parts);
    if (codes) read_row_kinds(*batch.kinds, own.first, own.size, decoded + own.first);
    check_kinds({(codes ? decoded : batch.kind_codes()) + own.first, own.size}, first.input());
  });
  if (!codes) return std::nullopt;
  return Batch{batch.size, batch.columns, codes->finish()};
}

}  // namespace lanefold
