#pragma once

#include <lanefold/overload.hpp>

/// Generated from functions.toml.
lanefold::Module test_functions_module();
