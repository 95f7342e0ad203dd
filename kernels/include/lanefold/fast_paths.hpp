#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace lanefold {

/// The ways in which the vectorized engine saves work. None changes a result.
enum class FastPath : std::uint8_t {
  DirectKeys,       ///< Keys of small range index a table, with no hash.
  KeyRuns,          ///< A run of one key is looked up once.
  DictionaryKeys,   ///< A dictionary's entry is looked up once.
  SumRuns,          ///< A run of one group is added up in registers.
  CopiedTotals,     ///< Few groups have several totals each.
  ReducedSums,      ///< With no keys, terms are added up on lanes.
  SharedTerms,      ///< A sum serves several calls.
  SharedValues,     ///< An expression serves several calls.
  MaskedFilter,     ///< Most rows pass, and are left where they lie.
  GatheredFilter,   ///< Only the rows that pass are read.
  DistinctSet,      ///< All groups' DISTINCT values are in one table.
  DistinctLog,      ///< DISTINCT values are only noted, and lose their repeats at the end.
  LocalTables,      ///< Threads share out rows, and combine their tables.
  RoutedRows,       ///< Threads share out keys.
  ExchangedValues,  ///< Threads share out the DISTINCT values of few groups.
  GuessedValues,    ///< Results are made from their sums on lanes.
  OrderedRows,      ///< Rows in time order go to their frames without being stored.
  SlidSums,         ///< A frame's sums gain a row and lose others in one step.
  StackedStates,    ///< A frame's states merge in a loop of their own type.
  SharedFrames,     ///< Threads share out the keys of frames.
  Count,
};

/// How often each was taken, by block or by round of threads.
class FastPathCounts {
 public:
  std::uint64_t& operator[](FastPath path) { return counts_[static_cast<std::size_t>(path)]; }
  /// Moves the other's counts here.
  void take(FastPathCounts& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
    other = {};
  }

 private:
  std::array<std::uint64_t, static_cast<std::size_t>(FastPath::Count)> counts_{};
};

}  // namespace lanefold
