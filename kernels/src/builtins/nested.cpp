#include <lanefold/builtins/nested.hpp>

namespace lanefold::builtins {

bool MakeRow::eval_block(const BlockCall& call) {
  if (!all_rows(call.wanted, call.rows)) return false;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) call.out->child(i).append_block(call.arguments[i], call.rows);
  call.out->extend(call.rows);
  return true;
}

bool MakeArray::eval_block(const BlockCall& call) {
  const std::size_t count = call.arguments.size();
  const std::size_t rows = call.rows;
  ColumnBuilder& items = call.out->child(0);
  const Storage storage = items.type().storage();
  const bool has_nulls = std::ranges::any_of(call.arguments, &Block::validity);
  if (storage == Storage::Text || storage == Storage::Cell || has_nulls || !all_rows(call.wanted, rows)) return false;
  const std::size_t before = items.size();
  ColumnBuilder::check_offset(before + rows * count);
  void* const values = items.extend(rows * count);
  visit_width(width(storage), [&]<class T>(T) {
    for (std::size_t i = 0; i < count; ++i) {
      const void* const source = call.arguments[i].values;
      for (std::size_t row = 0; row < rows; ++row) store(values, row * count + i, load<T>(source, row));
    }
  });
  void* const ends = call.out->extend(rows);
  for (std::size_t row = 0; row < rows; ++row) store(ends, row, static_cast<std::int32_t>(before + (row + 1) * count));
  return true;
}

// Items that are missing are gathered too, from the first place, so that no branch depends on a length.
bool At::eval_block(const BlockCall& call) {
  if (!all_rows(call.wanted, call.rows) || call.rows == 0) return false;
  const Column* const arrays = call.get<Cell>(0, 0).column;
  const Column& items = arrays->children[0];
  const Storage storage = items.type.storage();
  if (storage == Storage::Text || storage == Storage::Cell || !std::in_range<std::uint32_t>(items.size)) return false;
  std::array<std::uint32_t, kBlockRows> places;
  std::array<std::uint8_t, kBlockRows> is_there{};
  std::size_t found = 0;
  for (std::size_t row = 0; row < call.rows; ++row) {
    const auto cell = call.get<Cell>(0, row);
    if (cell.column != arrays) return false;
    const std::size_t first = arrays->start_of(cell.row);
    const std::size_t index = call.get<std::uint64_t>(1, row) - 1;
    is_there[row] = index < arrays->start_of(cell.row + 1) - first ? 1 : 0;
    places[row] = static_cast<std::uint32_t>((first + index) * is_there[row]);
    found += is_there[row];
  }
  if (found == 0 || items.encoding != Encoding::Plain) return false;
  RowBits valid{};
  pack_bits(is_there.data(), call.rows, valid.data());
  call.out->append_rows(items, {places.data(), call.rows});
  call.out->apply_validity(valid.data(), call.rows);
  return true;
}

}  // namespace lanefold::builtins
