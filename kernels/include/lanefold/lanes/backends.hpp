/// The adapters that the ISA being compiled for has.
#pragma once

#include <lanefold/isa_entry.hpp>
#include <lanefold/lanes/plain.hpp>

#if !defined(LANEFOLD_PORTABLE)
#include <lanefold/lanes/highway.hpp>
#include <lanefold/lanes/xsimd.hpp>
#endif

namespace lanefold {

/// `Loop<Adapter>::run` for each adapter that has lanes of `T`, indexed by Backend.
template <class T, template <class> class Loop>
constexpr std::array<DenseLoop, 3> on_each_backend() {
#if !defined(LANEFOLD_PORTABLE)
  if constexpr (sizeof(T) >= 4) {
    return {Loop<lanes::Plain<T>>::run, Loop<lanes::Xsimd<T>>::run, Loop<lanes::Highway<T>>::run};
  }
#endif
  return {Loop<lanes::Plain<T>>::run};
}

}  // namespace lanefold
