#pragma once

#include <tsl/robin_map.h>

#include <list>
#include <string>
#include <vector>

#include "groups/text_hash.hpp"

namespace lanefold {

/// One group's values under DISTINCT, each with its copies, in the order in which they appeared.
class DistinctValues {
 public:
  struct Rules {
    bool ordered = false;         ///< Otherwise values are listed by their bytes.
    bool follows_copies = false;  ///< When a value's oldest copy goes, the value moves to the place of its next one.
    bool partial = false;         ///< A retraction may be meant for an older copy in another state.
  };
  struct Change {
    std::string_view value;
    std::int64_t copies;
  };

  DistinctValues() { entries_.min_load_factor(0.1F); }

  /// Counts are signed. Returns 1 if the value appears, -1 if it goes, and otherwise 0.
  int change(const Rules& rules, Change change);
  /// Changes that make an equal state. It does not depend on the hash table's history.
  std::vector<Change> as_changes(const Rules& rules) const;
  /// The values that are present, in order, if one has moved since the last call.
  std::vector<std::string_view> take_new_order();

  bool is_overdrawn() const { return owed_values_ > 0; }
  std::size_t bytes() const;

 private:
  struct Run {
    std::uint64_t arrival;
    std::int64_t copies;
  };
  struct Entry {
    std::int64_t copies = 0;
    std::uint64_t since = 0;
    std::int64_t passed_on = 0;  ///< Retractions that are left to the merge.
    std::list<Run> runs;         ///< Of the copies, if they are followed.
  };

  void follow(Entry& entry, std::int64_t gained);

  tsl::robin_map<std::string, Entry, TextHash, std::equal_to<>, std::allocator<std::pair<std::string, Entry>>, true>
      entries_;
  std::uint64_t arrivals_ = 0;
  std::size_t owed_values_ = 0;
  bool reordered_ = false;
};

}  // namespace lanefold
