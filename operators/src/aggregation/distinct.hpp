#pragma once

#include <memory>

#include <lanefold/accumulator.hpp>
#include <lanefold/catalog.hpp>

namespace lanefold {

/// Wraps any aggregate so that it sees each distinct row of arguments once: when its first copy comes, and again, as
/// a retraction, when its last copy goes.
std::unique_ptr<Accumulator> make_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner);

}  // namespace lanefold
