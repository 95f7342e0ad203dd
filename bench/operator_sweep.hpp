#pragma once

#include "workloads.hpp"

namespace lanefold::bench {

/// Every built-in through every operator and emission that takes it. Each is named "call | operator".
std::vector<Workload> operator_sweep(const Catalog& catalog);

}  // namespace lanefold::bench
