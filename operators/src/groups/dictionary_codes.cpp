#include "groups/dictionary_codes.hpp"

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
  }
  rows_seen_ += rows;
  if (!codes_.empty()) return true;
  // A dictionary that is only lent is new to each block.
  if (entries.size > kEntriesPerRow * (entries.owner ? rows_seen_ : rows / kEntriesPerRow)) return false;
  codes_.resize(entries.size + 1);
  codes_.back() = 1;
  return true;
}

bool DictionaryCodes::translate(const Column& column, std::size_t first, std::size_t rows, const Compute& compute,
                                std::uint32_t* __restrict out) {
  constexpr std::uint32_t kUnknown = ~std::uint32_t{0};
  if (!prepare(column, rows)) return false;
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
  std::array<std::string_view, kBlockRows> texts;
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
