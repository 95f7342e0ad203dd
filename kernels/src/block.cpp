#include <lanefold/block.hpp>

#include <algorithm>

#include <lanefold/row_loops.hpp>

namespace lanefold {

void* BlockReader::scratch(const Column& column, std::size_t rows) {
  values_.reserve(rows * width(column.type.storage()));
  return values_.data();
}

Block BlockReader::read(const Column& column, std::size_t first, std::size_t rows) {
  Block block{&column.type};
  const Storage storage = column.type.storage();
  if (column.encoding == Encoding::Dictionary) return read_indirect(block, column, first, rows);
  if (column.validity != nullptr) {
    copy_bits(column.validity, column.offset + first, rows, validity_.data());
    if (!all_rows(validity_.data(), rows)) block.validity = validity_.data();
  }
  if (column.encoding == Encoding::View) return read_views(block, column, first, rows);
  if (storage == Storage::Text) return read_text(block, column, first, rows);
  if (storage == Storage::Bool) {
    RowBits bits;
    copy_bits(column.values, column.offset + first, rows, bits.data());
    unpack_bits(bits.data(), rows, scratch(column, rows));
    block.values = values_.data();
  } else if (storage == Storage::Cell) {
    void* const cells = scratch(column, rows);
    for (std::size_t i = 0; i < rows; ++i) store(cells, i, Cell{&column, first + i});
    block.values = cells;
    block.contiguous = true;
  } else {
    block.values = static_cast<const char*>(column.values) + (column.offset + first) * width(storage);
  }
  return block;
}

Block BlockReader::read_text(Block block, const Column& column, std::size_t first, std::size_t rows) {
  auto* __restrict strings = static_cast<std::string_view*>(scratch(column, rows));
  const std::size_t begin = column.start_of(first);
  const std::size_t size = column.start_of(first + rows) - begin;
  const char* text = column.text + begin;
  block.padded = column.has_slack || begin + size + kTextPadding <= column.start_of(column.size);
  if (!block.padded && size <= kMostCopiedBytes) {
    // Copying the end of a column once costs less than careful reads of each of its strings.
    text_.reserve(size);
    text = text_.data();
    if (size > 0) std::memcpy(text_.data(), column.text + begin, size);
    block.padded = true;
  }
  const std::size_t bytes = column.value_bytes();
  narrow_row_loops().cut_texts(static_cast<const char*>(column.values) + (column.offset + first) * bytes, bytes, rows,
                               text, strings);
  block.values = strings;
  block.contiguous = true;
  return block;
}

/// Short strings are copied side by side, which opens the fast paths for contiguous and padded blocks.
Block BlockReader::read_views(Block block, const Column& column, std::size_t first, std::size_t rows) {
  auto* __restrict strings = static_cast<std::string_view*>(scratch(column, rows));
  const char* views = static_cast<const char*>(column.values) + kViewBytes * (column.offset + first);
  text_.reserve(kMostCopiedBytes + kInlineViewBytes * kBlockRows);
  char* out = text_.data();
  const char* const limit = out + kMostCopiedBytes;
  block.values = strings;
  block.contiguous = block.padded = true;
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t size = has_row(block.validity, i) ? load<std::uint32_t>(views + kViewBytes * i) : 0;
    if (size <= kInlineViewBytes) {
      std::memcpy(out, views + kViewBytes * i + 4, kInlineViewBytes);
    } else if (std::cmp_less_equal(size, limit - out)) {
      std::memcpy(out, column.view_at(first + i).data(), size);
    } else {
      strings[i] = column.view_at(first + i);
      block.contiguous = block.padded = false;
      continue;
    }
    strings[i] = {std::exchange(out, out + size), size};
  }
  return block;
}

Block BlockReader::read_indirect(Block block, const Column& column, std::size_t first, std::size_t rows) {
  void* values = scratch(column, rows);
  block.values = values;
  if (column.encoding == Encoding::Dictionary && column.validity == nullptr && column.children[0].validity == nullptr &&
      column.children[0].text != nullptr) {
    const Column& entries = column.children[0];
    std::array<std::uint32_t, kBlockRows> indices;
    column.read_dictionary_indices(first, rows, indices.data());
    std::size_t furthest = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t start = entries.start_of(indices[i]);
      store(values, i, std::string_view(entries.text + start, entries.start_of(indices[i] + 1) - start));
      furthest = std::max(furthest, start);
    }
    block.padded = furthest + kTextPadding <= entries.start_of(entries.size);
    return block;
  }
  validity_.fill(~std::uint64_t{0});
  visit_storage(column.type.storage(), [&]<class T>(T blank) {
    for (std::size_t i = 0; i < rows; ++i) {
      const Datum datum = column.at(first + i);
      store(values, i, datum.is_null() ? blank : datum.as<T>());
      if (datum.is_null()) validity_[i / 64] &= ~(std::uint64_t{1} << (i % 64));
    }
  });
  if (!all_rows(validity_.data(), rows)) block.validity = validity_.data();
  return block;
}

std::string_view whole_text(const Block& block, std::size_t rows) {
  if (rows == 0) return {};
  const auto last = block.get<std::string_view>(rows - 1);
  return {block.get<std::string_view>(0).data(), last.data() + last.size()};
}

bool is_ascii(std::string_view text) {
  unsigned char seen = 0;
  for (const char c : text) seen |= static_cast<unsigned char>(c);
  return seen < 0x80;
}

bool all_ascii(std::span<const Block> blocks, std::size_t rows) {
  return std::ranges::all_of(blocks, [&](const Block& block) {
    if (block.type->storage() != Storage::Text) return true;
    if (block.contiguous) return is_ascii(whole_text(block, rows));
    bool ascii = true;
    for_each_row(block.validity, rows,
                 [&](std::size_t row) { ascii = ascii && is_ascii(block.get<std::string_view>(row)); });
    return ascii;
  });
}

}  // namespace lanefold
