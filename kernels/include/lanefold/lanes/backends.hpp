/// The adapters that the ISA being compiled for has.
#pragma once

#include <lanefold/isa_entry.hpp>
#include <lanefold/lanes/plain.hpp>

#if !defined(LANEFOLD_PORTABLE)
#include <lanefold/lanes/highway.hpp>
#include <lanefold/lanes/xsimd.hpp>
#endif

namespace lanefold {

/// `Loop<Adapter>::run` for each backend's adapter of `T`, indexed by Backend.
template <class T, template <class> class Loop>
constexpr std::array<DenseLoop, 3> on_each_backend() {
#if defined(LANEFOLD_PORTABLE)
  return {Loop<lanes::Plain<T>>::run};
#else
  return {Loop<lanes::Plain<T>>::run, Loop<lanes::Xsimd<T>>::run, Loop<lanes::Highway<T>>::run};
#endif
}

}  // namespace lanefold
