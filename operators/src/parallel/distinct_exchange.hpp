#pragma once

#include "aggregate/group_aggregate.hpp"
#include "parallel/workers.hpp"

namespace lanefold {

/// For each instance, before its first row. Gives whether all its values can be read where they lie, with no copy.
bool prepare_distinct_exchange(const GroupAggregate& instance);

/// Ends the input of DISTINCT calls in an instance for each worker. Groups may be too few to share out, so the workers
/// share out the values: each is then in one instance alone, and the instances' states simply merge.
void exchange_distinct_values(std::span<GroupAggregate* const> instances, Workers& workers);

}  // namespace lanefold
