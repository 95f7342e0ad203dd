#pragma once

#include <span>
#include <string>

#include "measure.hpp"

namespace lanefold::bench {

void print_table(std::span<const Outcome> outcomes);

/// Every repetition, with the machine, the compiler and the libraries' versions.
void write_json(const std::string& path, std::span<const Outcome> outcomes, bool full);

}  // namespace lanefold::bench
