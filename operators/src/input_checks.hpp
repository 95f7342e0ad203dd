#pragma once

#include <optional>

#include "stage.hpp"

namespace lanefold {

/// Refuses a batch that does not fit the chain's first stage, on that stage's threads. It checks what an import has
/// left unchecked, but for what the stage checks as it reads. Gives a new batch if the row kinds had to be decoded.
std::optional<Batch> check_input(const Batch& batch, Stage& first);

}  // namespace lanefold
