/// Runs a query row at a time and vectorized, to see that they agree and how fast each is.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanefold/operator.hpp>

namespace lanefold {

struct Table {
  Schema schema;
  std::vector<Batch> batches;

  std::size_t rows() const;
};

/// Reads a stream to its end.
Table collect(const BatchStream& stream);

struct Agreement {
  bool ordered = true;
  double tolerance = 0;  ///< For floats, relative to their size or to 1, whichever is larger.
};

/// How closely two backends must agree on a query.
Agreement agreement_for(const Catalog& catalog, const Query& query);

/// Describes the first row in which the tables differ, calling them `a_name` and `b_name`.
std::optional<std::string> first_difference(const Table& a, const Table& b, const Agreement& agreement,
                                            const std::string& a_name, const std::string& b_name);

/// As "(1, 'a')".
std::string describe_row(const Value::List& row, const Schema& schema);

/// The query that applies a call, whatever its kind. A scalar call gives the `keys` beside its result.
Query query_for(const Catalog& catalog, const Expression& call, const std::vector<Expression>& keys = {});
Query query_for_all(const Catalog& catalog, const std::vector<Expression>& calls, const std::vector<Expression>& keys);

/// Makes an operator, and runs it over a whole table.
Table run_query(const Catalog& catalog, Job& job, const Table& input, const std::vector<Query>& queries);

struct Timing {
  Backend backend = Backend::Auto;
  double seconds = 0;  ///< The fastest of several runs.
  std::string plan;
  std::optional<std::string> difference;  ///< From the row engine's result.
};

struct Comparison {
  Table result;                 ///< Of the last backend.
  std::vector<Timing> timings;  ///< The row engine's, then one for each backend asked for.
};

Comparison compare(const Catalog& catalog, const Job& job, const Table& input, const Query& query,
                   std::span<const Backend> backends);

}  // namespace lanefold
