#include <lanefold/isa.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <lanefold/error.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

constexpr std::array<std::string_view, kIsaCount> kIsaNames{"portable", "sse42", "avx2", "avx512", "neon"};
constexpr std::array<std::string_view, 5> kBackendNames{"loop", "xsimd", "highway", "row", "auto"};

}  // namespace

std::string_view to_string(Isa isa) { return kIsaNames[static_cast<std::size_t>(isa)]; }
std::string_view to_string(Backend backend) { return kBackendNames[static_cast<std::size_t>(backend)]; }

Backend parse_backend(std::string_view name) {
  const auto* found = std::ranges::find(kBackendNames, name);
  if (found == kBackendNames.end()) {
    throw Error("there is no backend " + quote(name) + ". Choose from: row, loop, xsimd, highway, auto");
  }
  return static_cast<Backend>(found - kBackendNames.begin());
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas{Isa::Portable};
#if defined(__x86_64__)
  __builtin_cpu_init();  // A host may call this from a static initializer.
  if (!(__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt"))) return isas;
  isas.push_back(Isa::Sse42);
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))) return isas;
  isas.push_back(Isa::Avx2);
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd")) {
    isas.push_back(Isa::Avx512);
  }
#elif defined(__aarch64__)
  isas.push_back(Isa::Neon);
#endif
  return isas;
}

Isa parse_isa(std::string_view name) {
  std::string plain = ascii_lower(name);
  std::erase_if(plain, [](char c) { return c == '.' || c == '-' || c == '_'; });  // As in SSE4.2 and AVX-512.
  std::string choices;
  for (const Isa isa : supported_isas()) {
    if (to_string(isa) == plain) return isa;
    choices += (choices.empty() ? "" : ", ") + std::string(to_string(isa));
  }
  const bool known = std::ranges::find(kIsaNames, plain) != kIsaNames.end();
  throw Error((known ? "this CPU lacks the ISA " : "there is no ISA ") + quote(name) + ". Choose from: " + choices);
}

Isa require_supported(Isa isa) {
  static const unsigned supported = [] {
    unsigned bits = 0;
    for (const Isa each : supported_isas()) bits |= 1U << static_cast<unsigned>(each);
    return bits;
  }();
  return (supported >> static_cast<unsigned>(isa) & 1) != 0 ? isa : parse_isa(to_string(isa));
}

Isa default_isa() {
  static const Isa chosen = [] {
    const char* forced = std::getenv("LANEFOLD_ISA");
    if (forced == nullptr || *forced == '\0') return supported_isas().back();
    try {
      return parse_isa(forced);
    } catch (const Error& error) {
      throw Error(std::string("LANEFOLD_ISA: ") + error.what());
    }
  }();
  return chosen;
}

}  // namespace lanefold
