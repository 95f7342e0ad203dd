/// Generated input for any overload.
#pragma once

#include <cstdint>
#include <random>

#include <lanefold/compare.hpp>

namespace lanefold {

/// Its output is fixed by the C++ standard, so a seed gives the same data everywhere.
using Random = std::mt19937_64;

inline std::uint64_t below(Random& random, std::uint64_t bound) { return random() % bound; }
/// In (0, 1).
inline double fraction(Random& random) { return (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52; }

enum class Variety : std::uint8_t {
  Few,       ///< A handful of small values, so that they repeat.
  Ordinary,  ///< Values that most functions accept: positive, modest and ASCII.
  Wide,      ///< Any sign and size.
  Edges,     ///< Limits, zeros, NaN, infinities, subnormals, empty and non-ASCII strings.
};

/// Never NULL itself.
Value sample_value(const Type& type, Variety variety, Random& random);

/// A call of one overload on the columns a, b, c and so on, with each open type made concrete.
struct SampleCall {
  Schema schema;
  Expression call;
};
SampleCall sample_call(const Overload& overload, const Type& for_any = TypeId::BigInt);

/// Ordinary values in one batch.
Table sample_table(const Schema& schema, std::size_t rows, std::uint64_t seed);

/// A call on ordinary values that stay in the cache, ready to time. Aggregates are grouped by 100 keys.
struct SampleWorkload {
  Table input;
  Query query;
};
SampleWorkload sample_workload(const Catalog& catalog, const Overload& overload);

}  // namespace lanefold
