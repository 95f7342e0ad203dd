/// The tests' own operator new, which counts and can be made to fail.
#pragma once

#include <atomic>
#include <cstdint>

namespace lanefold::test {

/// How many more allocations succeed before one fails. Negative for all.
inline std::atomic<std::int64_t> allocations_before_failure{-1};
inline std::atomic<std::int64_t> live_allocations{0};

}  // namespace lanefold::test
