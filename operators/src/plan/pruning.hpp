#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "stage.hpp"

namespace lanefold {

inline bool is_plain(const Expression& column) { return column.kind == Expression::Kind::Column; }

struct Pruned {
  /// A Select, without the columns that it only passes on and that the next query does not read. A computed column
  /// stays, since it could raise.
  std::optional<Select> select;
  /// Whether the next query could as well read the Select's own input: it renames and computes nothing that is left.
  bool is_transparent = false;
  Names reads;
};

/// One for each query.
std::vector<Pruned> prune(std::span<const Query> queries);

}  // namespace lanefold
