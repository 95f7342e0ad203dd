/// The saved form of a chain of stages. docs/state-format.md describes the bytes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "stage.hpp"

namespace lanefold {

/// One query's share of saved state.
struct Section {
  std::string identity;    ///< The query and the types that its state depends on. Saved state must match it.
  Stage* stage = nullptr;  ///< Null for a Select that has no stage of its own.
};

std::vector<std::string> save_stages(std::span<const Section> sections, const KeyGroups& groups);
/// The stages must be fresh, and are of no use if this fails.
void restore_stages(std::span<const Section> sections, std::span<const std::string> parts);

}  // namespace lanefold
