/// All that the author of any kind of function includes.
#pragma once

#include <lanefold/archive.hpp>
#include <lanefold/block_states.hpp>
#include <lanefold/exact_sum.hpp>
#include <lanefold/function.hpp>
#include <lanefold/leaders.hpp>
#include <lanefold/terms.hpp>
