#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "state/crew.hpp"

namespace lanefold {

inline constexpr std::uint32_t kStateFormat = 2;

/// Puts a mark of eight bytes, the format version and the size before the pieces of a payload, and a checksum after it.
std::string seal(std::string_view mark, std::span<const std::string_view> payload, const Crew& crew = {});
/// The payload, or an error that says what is wrong.
std::string_view unseal(std::string_view mark, std::string_view bytes, const Crew& crew = {});

}  // namespace lanefold
