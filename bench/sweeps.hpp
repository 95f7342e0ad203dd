#pragma once

#include "workloads.hpp"

namespace lanefold::bench {

/// Each built-in, as one thing about its input changes. A group is "sweep: DIMENSION", and a name "CALL | SETTING".
std::vector<Workload> sweeps(const Catalog& catalog);

}  // namespace lanefold::bench
