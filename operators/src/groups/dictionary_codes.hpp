#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include <lanefold/column.hpp>
#include <lanefold/memory.hpp>

namespace lanefold {

/// Remembers a code for each entry of a dictionary of strings, for as long as batches bring the same dictionary.
class DictionaryCodes {
 public:
  /// Gives each string a code below 2^31 + 1. NULL's is 0.
  using Compute = std::function<void(std::span<const std::string_view>, std::uint32_t*)>;

  /// False if too few rows have used the dictionary to pay for remembering it.
  bool translate(const Column& column, std::size_t first, std::size_t rows, const Compute& compute, std::uint32_t* out);
  void forget() { *this = {}; }
  std::size_t bytes() const { return capacity_bytes(codes_); }

 private:
  bool prepare(const Column& column, std::size_t rows);
  void translate_all(const Compute& compute);

  Column entries_;  ///< It keeps its buffers alive, so the same addresses mean the same strings.
  std::size_t rows_seen_ = 0;
  bool translates_all_ = true;
  PageVector<std::uint32_t> codes_;     ///< For each entry and then for NULL: its code plus 1, or 0.
  std::optional<std::uint32_t> shift_;  ///< If each entry's code is its index plus this.
};

}  // namespace lanefold
