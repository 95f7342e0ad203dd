#include "groups/dictionary_codes.hpp"

#include <lanefold/block.hpp>

namespace lanefold {

bool DictionaryCodes::prepare(const Column& column, std::size_t rows) {
  // Clearing this many codes costs what looking one string up does.
  constexpr std::size_t kEntriesPerRow = 64;
  const Column& entries = column.children[0];
  const auto identity = [](const Column& one) {
    return std::tie(one.size, one.offset, one.validity, one.values, one.text, one.view_buffers);
  };
  if (!entries_.owner || entries.encoding == Encoding::Dictionary || identity(entries) != identity(entries_)) {
    entries_ = entries;
    rows_seen_ = 0;
    codes_.clear();
    shift_.reset();
  }
  rows_seen_ += rows;
  if (!codes_.empty()) return true;
  // A dictionary that is only lent is new to each block.
  if (entries.size > kEntriesPerRow * (entries.owner ? rows_seen_ : rows / kEntriesPerRow)) return false;
  codes_.resize(entries.size + 1);
  codes_.back() = 1;
  return true;
}

void DictionaryCodes::translate_all(const Compute& compute) {
  if (entries_.validity != nullptr || entries_.encoding == Encoding::Dictionary) return;
  BlockReader reader;
  for (std::size_t first = 0; first < entries_.size; first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, entries_.size - first);
    compute({static_cast<const std::string_view*>(reader.read(entries_, first, count).values), count}, &codes_[first]);
  }
  const std::uint32_t lowest = codes_[0];
  std::uint32_t strays = 0;
  for (std::uint32_t i = 0; i < entries_.size; ++i) strays |= codes_[i]++ ^ (lowest + i);
  if (strays == 0) shift_ = lowest;
  // Entries that no row uses would pile up if each batch brought others.
  translates_all_ = shift_ == 1;
}

bool DictionaryCodes::translate(const Column& column, std::size_t first, std::size_t rows, const Compute& compute,
                                std::uint32_t* __restrict out) {
  constexpr std::uint32_t kUnknown = ~std::uint32_t{0};
  if (!prepare(column, rows)) return false;
  // With as many rows as entries, most entries will be needed.
  if (translates_all_ && rows_seen_ == rows && entries_.size <= column.size) translate_all(compute);
  if (shift_ && column.index_bytes == sizeof(std::uint32_t)) {
    const void* const indices = static_cast<const std::uint32_t*>(column.values) + column.offset + first;
    for (std::size_t row = 0, shift = *shift_; row < rows; ++row)
      out[row] = load<std::uint32_t>(indices, row) + static_cast<std::uint32_t>(shift);
    if (column.validity == nullptr) return true;
    RowBits valid;
    copy_bits(column.validity, column.offset + first, rows, valid.data());
    for_each_row(complement(valid.data(), rows).data(), rows, [&](std::size_t row) { out[row] = 0; });
    return true;
  }
  std::array<std::uint32_t, kBlockRows> indices;
  column.read_dictionary_indices(first, rows, indices.data());
  std::uint32_t* const codes = codes_.data();
  std::uint32_t marks = 0;
#pragma GCC unroll 4
  for (std::size_t row = 0; row < rows; ++row) marks |= out[row] = codes[indices[row]] - 1;
  if (marks != kUnknown) return true;

  std::array<std::uint32_t, kBlockRows> unknown;
  std::size_t count = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint32_t& code = codes[unknown[count] = indices[row]];
    count += code == 0 ? 1 : 0;
    code += code == 0 ? 1 : 0;  // NULL's, until it is known to be another.
  }
  Room<std::string_view, kBlockRows> texts;
  std::size_t valid = 0;
  for (const std::uint32_t index : std::span(unknown).first(count)) {
    const Datum entry = column.children[0].at(index);
    if (entry.is_null()) continue;
    texts[valid] = entry.as<std::string_view>();
    unknown[valid++] = index;
  }
  compute({texts.data(), valid}, out);
  for (std::size_t i = 0; i < valid; ++i) codes[unknown[i]] = out[i] + 1;
  for (std::size_t row = 0; row < rows; ++row) out[row] = codes[indices[row]] - 1;
  return true;
}

}  // namespace lanefold
