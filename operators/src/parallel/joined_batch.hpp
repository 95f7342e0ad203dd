#pragma once

#include <span>

#include "parallel/workers.hpp"

namespace lanefold {

/// The parts as one batch. There is one for each worker, which copies it. Their columns must come from builders.
Batch joined(std::span<const Batch> parts, Workers& workers);

}  // namespace lanefold
