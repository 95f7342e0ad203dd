#pragma once

#include <span>
#include <string_view>

#include "groups/word_table.hpp"

namespace lanefold {

/// Numbers strings from 1, in the order in which they first come.
class TextPool {
 public:
  explicit TextPool(Job& job);
  TextPool(const TextPool&) = delete;
  TextPool& operator=(const TextPool&) = delete;
  ~TextPool() = default;

  /// For at most kBlockRows.
  void number(std::span<const std::string_view> texts, Lookahead* ahead, std::uint32_t* out);
  /// It is padded.
  std::string_view text(std::uint32_t number) const { return text_at(table_[places_][number - 1]); }
  std::size_t bytes() const { return table_.bytes() + hashes_.bytes() + arena_.capacity(); }

 private:
  struct Place {
    std::size_t start;
    std::size_t size;
  };

  std::string_view text_at(const Place& place) const { return {arena_.data() + place.start, place.size}; }
  std::uint64_t hash(std::string_view text) const;
  void number_each(std::span<const std::string_view> texts, Lookahead* ahead, std::uint32_t* out);
  void look_up(const std::uint64_t* hashes, std::span<const std::string_view> texts, Lookahead* ahead, GroupId* out);

  FastPathCounts& paths_;
  GroupTable table_;
  IdPool ids_;
  WordTable hashes_;
  WordTable::PartId hash_part_;
  GroupTable::Field<Place> places_;
  Buffer arena_;
  std::array<std::uint64_t, 8> seeds_;
};

}  // namespace lanefold
