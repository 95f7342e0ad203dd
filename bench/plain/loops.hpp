/// Grouping as an engineer would write it for one query: typed, a row at a time, on a good hash map. Sums are plain, so
/// they may wrap or round.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace plain {

enum class Loop : std::uint8_t { WeightedAvg, Sum, WeightedAvgChanges };

/// Columns with no NULLs. Kinds are Flink's codes, of which the odd ones retract.
struct Rows {
  std::size_t size = 0;
  const std::int8_t* kinds = nullptr;  ///< Null if every row is an insert.
  const std::int64_t* k = nullptr;
  const std::int64_t* v = nullptr;
  const std::int32_t* w = nullptr;
  const double* x = nullptr;
};

/// Takes output, which has its results in `v` or `x`, and lasts only for the call.
using Sink = std::function<void(const Rows&)>;

/// Runs the build for the ISA that lanefold uses.
void run(Loop loop, const Rows& input, const Sink& sink);

}  // namespace plain
