#pragma once

#include <span>
#include <vector>

#include "stage.hpp"
#include "state/snapshot.hpp"

namespace lanefold {

/// The stages that run a chain of queries, after the rewrites.
struct Plan {
  /// The catalog must outlive it.
  Plan(const Catalog& catalog, Job& job, const Schema& input, std::span<const Query> queries);

  std::vector<StagePointer> stages;
  /// The chain as it was written, so that no rewrite can make a saved state unreadable.
  std::vector<Section> sections;
  /// For each input column, whether any stage may read it.
  std::vector<bool> columns_read;
  /// For a stage, the later one whose time column it makes, and which therefore gets its watermark.
  std::map<std::size_t, std::size_t> followers;
  /// Set if one row may give very many, while no result depends on how the input is cut into batches. It is a guess.
  std::optional<std::size_t> changes_for_row;
};

}  // namespace lanefold
