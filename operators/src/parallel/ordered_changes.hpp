#pragma once

#include <span>
#include <vector>

#include "stage.hpp"

namespace lanefold {

/// The changelog that one worker made in a round.
struct WorkerChanges {
  Batch batch;
  std::vector<std::uint32_t> origins;  ///< For each row, the input row that caused it. They never go down.
};

/// The changes that the input rows [first, last) caused, as one thread would have given them.
Batch in_input_order(const Schema& schema, std::span<const WorkerChanges> all, std::size_t first, std::size_t last);

}  // namespace lanefold
