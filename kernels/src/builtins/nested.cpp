#include <lanefold/builtins/nested.hpp>

namespace lanefold::builtins {

bool Cardinality::eval_block(const BlockCall& call) {
  if (!call.arguments[0].contiguous || call.rows == 0) return false;
  const auto [arrays, first] = call.get<Cell>(0, 0);
  if (arrays->encoding != Encoding::Plain) return false;
  const void* const offsets =
      static_cast<const char*>(arrays->values) + (arrays->offset + first) * sizeof(std::int32_t);
  void* const sizes = call.out->extend(call.rows);
  for (std::size_t row = 0, rows = call.rows; row < rows; ++row)
    store(sizes, row, load<std::int32_t>(offsets, row + 1) - load<std::int32_t>(offsets, row));
  call.out->apply_validity(call.wanted, call.rows);
  return true;
}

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
  if (!call.arguments[0].contiguous || call.rows == 0) return false;
  const auto [arrays, first] = call.get<Cell>(0, 0);
  const Column& items = arrays->children[0];
  const Storage storage = items.type.storage();
  if (storage == Storage::Text || storage == Storage::Cell || items.encoding != Encoding::Plain || items.size == 0 ||
      !std::in_range<std::int32_t>(items.size))
    return false;
  const std::size_t rows = call.rows;
  const std::size_t bytes = width(storage);
  for (std::size_t at = arrays->start_of(first) * bytes, end = arrays->start_of(first + rows) * bytes;
       storage != Storage::Bool && at < end && end - at <= 64 * kBlockRows; at += 64)
    __builtin_prefetch(static_cast<const char*>(items.values) + items.offset * bytes + at, 0, 2);
  std::array<std::uint32_t, kBlockRows + 1> starts;
  for (std::size_t row = 0; row <= rows; ++row) starts[row] = static_cast<std::uint32_t>(arrays->start_of(first + row));
  std::array<std::uint32_t, kBlockRows> places;
  std::array<std::uint8_t, kBlockRows> is_there{};
  const void* const indices = call.arguments[1].values;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint64_t index = load<std::uint64_t>(indices, row) - 1;
    const auto low = static_cast<std::uint32_t>(index);
    const std::uint32_t fits = std::uint32_t{static_cast<std::uint32_t>(index >> 32) == 0} &
                               std::uint32_t{low < starts[row + 1] - starts[row]};
    is_there[row] = static_cast<std::uint8_t>(fits);
    places[row] = (starts[row] + low) & -fits;
  }
  RowBits valid{};
  pack_bits(is_there.data(), rows, valid.data());
  call.out->append_rows(items, {places.data(), rows});
  call.out->apply_validity(intersect(valid.data(), call.wanted, rows, valid), rows);
  return true;
}

}  // namespace lanefold::builtins
