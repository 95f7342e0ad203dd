#pragma once

#include <map>
#include <span>
#include <string>

#include "measure.hpp"

namespace lanefold::bench {

void print_table(std::span<const Outcome> outcomes);

/// Every repetition, with the machine, the compiler and the libraries' versions.
void write_json(const std::string& path, std::span<const Outcome> outcomes, bool full);

/// The repetitions of each timing, by its group, workload, way and ISA.
using EarlierRun = std::map<std::array<std::string, 4>, std::vector<double>>;
EarlierRun read_earlier_run(const std::string& path);
/// Flags each timing whose repetitions all lie well clear of the earlier ones.
void print_changes(const EarlierRun& earlier, std::span<const Outcome> outcomes);

}  // namespace lanefold::bench
