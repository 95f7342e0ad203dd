/// A naive model: every aggregate recomputed from the list of a group's live rows.
#pragma once

#include "support/support.hpp"

namespace lanefold::test {

/// The columns of every model row.
inline constexpr const char* kModelFields = "k INT, name STRING, t BIGINT, v BIGINT, w INT, x DOUBLE, s STRING";
enum ModelColumn : std::uint8_t { kKey, kName, kTime, kV, kW, kX, kS };

using ModelRows = std::vector<Value::List>;

struct ModelCall {
  std::string text;
  /// The result rows as text. An aggregate gives one.
  std::function<Lines(const ModelRows&)> compute;
  bool order_dependent = false;
};

std::vector<ModelCall> model_aggregates();
std::vector<ModelCall> model_table_aggregates();

std::vector<Expression> expressions_of(const std::vector<ModelCall>& calls);
/// The rows that the calls give together, each after `prefix`.
Lines model_lines(const std::string& prefix, const std::vector<ModelCall>& calls, const ModelRows& rows);

Value::List random_model_row(Random& random, std::uint64_t keys);

/// Rows that start with their kind. A retraction repeats a live row, or now and then names a key that has none.
ModelRows random_changelog(Random& random, std::size_t size, std::uint64_t keys, std::uint64_t retract_percent);

}  // namespace lanefold::test
