#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace lanefold {

/// On each architecture a later one is wider.
enum class Isa : std::uint8_t { Portable, Sse42, Avx2, Avx512, Neon };
inline constexpr std::size_t kIsaCount = 5;

/// What runs a function's body.
enum class Backend : std::uint8_t {
  Loop,     ///< A typed loop over each block, which the compiler may vectorize.
  Xsimd,    ///< Lanes, where the body is written for them. Otherwise as Loop.
  Highway,  ///< Likewise.
  Row,      ///< One dynamic call for each row.
  Auto,     ///< The one that the function's manifest prefers.
};

std::string_view to_string(Isa isa);
std::string_view to_string(Backend backend);
Backend parse_backend(std::string_view name);

/// What this CPU runs, narrowest first.
std::vector<Isa> supported_isas();
/// Refuses one that this CPU cannot run.
Isa require_supported(Isa isa);
/// Refuses a name that is unknown or that this CPU cannot run.
Isa parse_isa(std::string_view name);
/// The widest supported one, or the one that the environment variable LANEFOLD_ISA names. Chosen once.
Isa default_isa();

}  // namespace lanefold
