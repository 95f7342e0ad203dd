#pragma once

#include <string_view>

#include <lanefold/context.hpp>

namespace [[gnu::visibility("default")]] lanefold {

/// For hosts whose settings are text: "backend", "isa", "threads", "memory_limit", "time_zone", "parameter.NAME" and
/// "file.NAME".
void apply_setting(Job& job, std::string_view setting, std::string_view value);

}  // namespace lanefold
