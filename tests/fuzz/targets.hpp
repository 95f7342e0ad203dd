#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanefold::fuzz {

/// `run` may throw an Error, and nothing else.
struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  std::vector<std::string> (*seeds)();
};

/// Takes the first byte off, or gives 0 if there is none.
inline unsigned char take_byte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<unsigned char>(bytes[0]);
  bytes.remove_prefix(1);
  return byte;
}

Target state_target();
Target manifest_target();
Target call_target();
Target schema_target();
Target array_target();

}  // namespace lanefold::fuzz
