#include <lanefold/overload.hpp>

lanefold::Module test_functions_module();

LANEFOLD_DEFINE_PLUGIN(test_functions_module)
