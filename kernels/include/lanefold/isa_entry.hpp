/// What the generated source that is compiled for each ISA needs for its entry point.
#pragma once

#include <lanefold/lanes/target.hpp>
#include <lanefold/overload.hpp>

#define LANEFOLD_ISA_ENTRY(module, isa) LANEFOLD_JOIN(module, isa)
#define LANEFOLD_JOIN(module, isa) module##_##isa

// lanefold-isolate moves this object's static initializers between these symbols, so that none runs on a CPU without
// its ISA.
extern "C" void (*const lanefold_initializers_begin[])();  // NOLINT(modernize-avoid-c-arrays)
extern "C" void (*const lanefold_initializers_end[])();    // NOLINT(modernize-avoid-c-arrays)

namespace lanefold {

static inline void run_static_initializers() {
  static const bool done = [] {
    for (const auto* next = &lanefold_initializers_begin[0]; next != &lanefold_initializers_end[0]; ++next) (*next)();
    return true;
  }();
  static_cast<void>(done);
}

/// For an overload that has nothing to compile for each ISA.
constexpr IsaCode no_isa_code() { return {lanes::kTarget}; }

}  // namespace lanefold
