#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <lanefold/samples.hpp>

namespace [[gnu::visibility("hidden")]] lanefold {

/// A row, and perhaps its retraction. Taking an entry away leaves a valid changelog, which makes shrinking simple.
struct Entry {
  Value::List values;
  std::uint64_t inserted_at = 0;
  std::optional<std::uint64_t> retracted_at;
  std::uint64_t luck = 0;  ///< Decides where a property cuts or reorders the rows.
};
using Trial = std::vector<Entry>;

/// A row of a trial's changelog.
struct Change {
  const Entry* entry;
  RowKind kind;
};

/// With `keyed`, the last column is a key of few values.
Trial make_trial(const Schema& schema, bool keyed, int number, Random& random);

std::vector<Change> changes_of(const Trial& trial, bool with_retractions);
/// What is left in the end. A retraction takes the oldest equal row.
std::vector<Change> survivors_of(const Trial& trial);

/// `ends_batch(position)` says where to cut.
Table to_table(const Schema& schema, const std::vector<Change>& changes,
               const std::function<bool(std::size_t)>& ends_batch = nullptr);

/// Takes entries away and simplifies values for as long as the trial `fails`.
Trial shrink(Trial trial, const Schema& schema, const std::function<bool(const Trial&)>& fails);

}  // namespace lanefold
