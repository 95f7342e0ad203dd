#include "sql/values.hpp"

#include <deque>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// A host's own states: it merges two, as Flink does, and goes on to retract from the result.
std::string after_merging_and_retracting(const std::string& name, const std::vector<Argument>& constants,
                                         const Value::List& retracted) {
  std::vector<Argument> arguments{{TypeId::BigInt}};
  std::ranges::copy(constants, std::back_inserter(arguments));
  Resolution call = catalog().resolve(name, arguments);
  call.context.updating = true;
  sql::GroupValues states(call, Job());
  const auto apply = [&](GroupId group, const Value::List& numbers, std::int8_t sign) {
    for (const Value& number : numbers) {
      std::deque<ColumnBuilder> columns;
      std::vector<BlockReader> readers(arguments.size());
      std::vector<Block> blocks;
      for (const Argument& argument : arguments) {
        columns.emplace_back(argument.type).append(argument.literal.value_or(number));
        blocks.push_back(readers[blocks.size()].read(columns.back().view(), 0, 1));
      }
      states.update({blocks, 1, &group, &sign});
    }
  };
  const GroupId into = states.take();
  const GroupId from = states.take();
  apply(into, {4}, 1);
  apply(from, {9, 1, 8, 2, 7, 3}, 1);
  states.merge({&into, 1}, states, {&from, 1});
  apply(into, retracted, -1);
  return to_string(Value(states.values({&into, 1}).at(0)), sql::value_type(call));
}

TEST_CASE("a state that a host has merged still takes retractions") {
  CHECK(after_merging_and_retracting("max", {}, {9, 8}) == "7");
  CHECK(after_merging_and_retracting("min", {}, {1, 2}) == "3");
  CHECK(after_merging_and_retracting("first_value", {}, {4, 9}) == "1");
  CHECK(after_merging_and_retracting("last_value", {}, {3, 7}) == "2");
  CHECK(after_merging_and_retracting("top2", {}, {9, 8}) == "[(7, 1), (4, 2)]");
  CHECK(after_merging_and_retracting("top_n", {{TypeId::Int, Value(2)}}, {9, 8}) == "[(7, 1), (4, 2)]");
}

}  // namespace
}  // namespace lanefold::test
