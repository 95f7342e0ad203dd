/// Putting the output of workers, which each have some of the keys, in the order in which one would have given it.
#pragma once

#include <span>
#include <vector>

#include "parallel/workers.hpp"

namespace lanefold {

/// The changelog that one worker made in a round.
struct WorkerChanges {
  Batch batch;
  std::vector<std::uint32_t> origins;  ///< For each row, the input row that caused it. They never go down.
};

/// The changes that the input rows [first, last) caused, as one thread would have given them.
Batch in_input_order(const Schema& schema, std::span<const WorkerChanges> all, std::size_t first, std::size_t last);

/// The rows that one worker gave in a round.
struct RankedRows {
  std::vector<Batch> batches;
  PageVector<std::int64_t> ranks;  ///< One for each row. They never go down.
};

/// Gives all rows by rank and then by worker, and leaves none.
void give_by_rank(const Schema& schema, std::span<RankedRows> all, Workers& workers, const Sink& sink);

}  // namespace lanefold
