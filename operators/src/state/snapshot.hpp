/// The saved form of a chain of stages. docs/state-format.md describes the bytes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "stage.hpp"

namespace lanefold {

std::vector<std::string> save_stages(std::span<const StagePointer> stages, const KeyGroups& groups);
/// The stages must be fresh, and are of no use if this fails.
void restore_stages(std::span<const StagePointer> stages, std::span<const std::string> parts);

}  // namespace lanefold
