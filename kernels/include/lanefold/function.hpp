/// All that the author of a scalar or table function includes. For aggregates, see <lanefold/aggregate.hpp>.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <lanefold/context.hpp>
#include <lanefold/decimal.hpp>
#include <lanefold/lanes/arguments.hpp>
#include <lanefold/lanes/integers.hpp>
#include <lanefold/lanes/math.hpp>
#include <lanefold/parameters.hpp>
#include <lanefold/results.hpp>
