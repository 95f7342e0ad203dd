#pragma once

#include <vector>

#include <lanefold/query.hpp>

namespace lanefold {

/// An aggregation or a window whose calls hold such as `sum(x) / count(*)` becomes one of bare calls, and a Select.
std::vector<Query> with_outer_expressions_apart(const Catalog& catalog, std::vector<Query> queries);

}  // namespace lanefold
