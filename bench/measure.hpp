#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace lanefold::bench {

struct Measurement {
  std::string way;  ///< A backend, a rival, or "bandwidth".
  std::string isa;
  std::vector<double> nanoseconds;  ///< For each input row, in each repetition.

  double median() const;
};

struct Outcome {
  std::string group;
  std::string name;
  std::size_t rows = 0;
  std::optional<double> bytes_per_group;
  std::optional<std::string> mismatch;  ///< If there is one, nothing was timed.
  std::vector<Measurement> measurements;
};

/// Compares every way's output with the row engine's, and then times them in turn, several times over.
Outcome measure(const Catalog& catalog, const Workload& workload, int repetitions);

}  // namespace lanefold::bench
