/// What an operator computes. docs/semantics.md gives the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lanefold/expression.hpp>

namespace [[gnu::visibility("default")]] lanefold {

/// Computes `columns` for the rows that pass `filter`. Row kinds are kept.
struct Select {
  std::vector<Expression> columns;
  std::optional<Expression> filter;
};

/// Joins each row with the rows that a table function yields for it. Row kinds are kept.
struct Lateral {
  Expression call;
  bool left = false;  ///< Keeps a row that yields nothing, padded with NULLs.
};

enum class Emission : std::uint8_t {
  PerRow,    ///< Flink's exact changelog.
  PerBatch,  ///< One net change for each key in a batch.
  AtEnd,     ///< The final rows alone.
};

enum class Phase : std::uint8_t {
  Whole,
  Partial,  ///< Gives the keys and a BYTES column "state", after each batch or at the end, and starts afresh.
  Merge,    ///< Takes what Partial gives. It is built with the same schema and query as Partial.
};

class Catalog;

/// Whether it is an aggregate's call, or is made of such, as `sum(x) / count(*)` is.
bool has_aggregate(const Catalog& catalog, const Expression& expression);

/// Gives the keys, then the calls' results. The calls are aggregates or expressions of them, one table aggregate, or
/// none for distinct rows.
struct Aggregate {
  std::vector<Expression> keys;
  std::vector<Expression> calls;
  Emission emission = Emission::AtEnd;
  Phase phase = Phase::Whole;
  std::int64_t idle_ttl = 0;  ///< A key that gets no row for this long on the job's clock is forgotten. 0 is never.
};

/// The column that holds each row's time: a TIMESTAMP, or a BIGINT. Every duration is in that column's own unit.
struct EventTime {
  std::string column;
  /// A row up to this far behind the highest time so far is on time: a watermark one tick lower follows each row.
  /// Without it the host sends watermarks, or else no row is late.
  std::optional<std::int64_t> watermark_delay;
};

/// Gives the keys, then window_start and window_end if timed, then the calls' results: once for each key and window.
struct Window {
  std::vector<Expression> keys;
  std::vector<Expression> calls;
  std::optional<EventTime> time;  ///< Without it, `size` and `slide` count each key's rows.
  std::int64_t size = 0;
  std::int64_t slide = 0;     ///< 0 tumbles.
  std::int64_t gap = 0;       ///< Instead of a size: sessions.
  std::int64_t idle_ttl = 0;  ///< For windows of rows.
  /// Adds window_time, which is window_end less one tick. A later window on that column gets this one's watermark.
  bool gives_time = false;
};

enum class FrameUnit : std::uint8_t { Rows, Range };

/// Gives each row's own columns, then the calls' results over the frame that ends with it, in time order.
struct Over {
  std::vector<Expression> keys;
  std::vector<Expression> calls;
  EventTime time;
  FrameUnit unit = FrameUnit::Range;
  std::optional<std::int64_t> preceding;  ///< Without it the frame is unbounded.
  std::int64_t idle_ttl = 0;
};

struct SortKey {
  Expression expression;
  bool descending = false;
  bool null_is_highest = false;  ///< As in Flink's Table API. Otherwise NULL is below every value, as in its SQL.
};

/// At the end, gives the rows that were not retracted, by their keys and then by arrival. A retraction that
/// matches no row is dropped, and counted in the job's `dropped_retractions`.
struct Sort {
  std::vector<SortKey> keys;
  std::size_t offset = 0;
  std::optional<std::size_t> limit;
};

using Query = std::variant<Select, Lateral, Aggregate, Window, Over, Sort>;

}  // namespace lanefold
