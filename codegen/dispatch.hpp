#pragma once

#include <string>

#include "manifest.hpp"

namespace lanefold::codegen {

/// The source that checks each struct and lists each overload. A plug-in's also has the entry points that load it.
std::string dispatch_source(const Manifest& manifest, bool plugin);

/// The source to compile once for each ISA, with LANEFOLD_ISA defined as that ISA's name.
std::string lanes_source(const Manifest& manifest);

}  // namespace lanefold::codegen
