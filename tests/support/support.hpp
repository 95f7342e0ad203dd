#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <lanefold/samples.hpp>

namespace lanefold::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::int64_t kMaxLong = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kMinLong = std::numeric_limits<std::int64_t>::min();
inline const Value kNull;

using Lines = std::vector<std::string>;

/// The built-ins, and the functions under tests/functions.
const Catalog& catalog();

/// From "k STRING, v BIGINT".
Schema schema_of(const std::string& fields, bool updating = false);
Table table(const std::string& fields, const std::vector<Value::List>& rows);
/// Each row starts with its kind, such as "+I".
Table changelog(const std::string& fields, const std::vector<Value::List>& rows);
/// One column "v". A value in `{}` is retracted.
Table values(const std::string& type, const Value::List& items);
Table in_batches(const Table& input, std::size_t size);

/// A row as "+I a|3", where only an updating table shows kinds.
Lines lines(const Table& output);
Lines sorted(Lines text);
/// The rows that a changelog leaves, sorted. Retracting a row that is not there fails the test.
Lines final_lines(const Table& output);

/// Calls `body` with a job for the row engine, and for each backend on each ISA that this CPU has.
void for_each_mode(const std::function<void(Job&)>& body);
/// The same for the row engine and the default backend, where lanes play no part.
void for_both_engines(const std::function<void(Job&)>& body);

Table run(Job& job, const Table& input, const std::vector<Query>& queries);
/// The lines of the result, or one line "error: ...". It must be the same in every mode, batch size and thread count.
Lines everywhere(const Table& input, const std::vector<Query>& queries);
/// The one line that the expression gives for each row, joined by commas.
std::string evaluate(const Table& input, const std::string& expression);
std::string evaluate(const std::string& constant);
/// The final result of aggregates with no keys.
std::string aggregate(const Table& input, const std::vector<Expression>& calls);

/// The message of the Error that `action` throws.
std::string error_of(const std::function<void()>& action);

/// Equals any text that contains it.
struct Mentions {
  std::string part;
  bool operator==(const std::string& text) const { return text.find(part) != std::string::npos; }
};

}  // namespace lanefold::test

template <>
struct doctest::StringMaker<lanefold::test::Lines> {
  static String convert(const lanefold::test::Lines& lines) {
    std::string text;
    for (std::size_t i = 0; i < std::min<std::size_t>(lines.size(), 60); ++i) text += "\n    " + lines[i];
    return text.c_str();
  }
};

template <>
struct doctest::StringMaker<lanefold::test::Mentions> {
  static String convert(const lanefold::test::Mentions& mentions) { return ("..." + mentions.part + "...").c_str(); }
};
