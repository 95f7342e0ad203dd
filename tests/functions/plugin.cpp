#include "module.hpp"

LANEFOLD_DEFINE_PLUGIN(test_functions_module)
