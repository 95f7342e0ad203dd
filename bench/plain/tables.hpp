#pragma once

#include <lanefold/compare.hpp>

#include "loops.hpp"

namespace plain {

/// A view of what `keyed_rows` gives, with integer keys.
Rows rows_of(const lanefold::Table& input);

/// The loop's whole output, as a table of `schema`.
lanefold::Table output_of(Loop loop, const lanefold::Table& input, const lanefold::Schema& schema);

}  // namespace plain
