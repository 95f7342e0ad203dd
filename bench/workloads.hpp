#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data.hpp"
#include "plain/loops.hpp"

namespace lanefold::bench {

/// What is timed.
enum class Task : std::uint8_t { Run, RunThroughC, Save, Restore };

/// A further way of doing a workload, beside row, loop, xsimd and Highway.
struct Rival {
  std::string name;
  Job job;
  std::optional<Query> query;  ///< If not the workload's own.
  double tolerance = 0;
  Task task = Task::Run;
  std::optional<plain::Loop> plain;  ///< Runs in place of lanefold.
};

/// What is timed beside the row engine.
enum class Ways : std::uint8_t { Backends, BackendsOnEachIsa, Default };

struct Workload {
  std::string group;
  std::string name;
  std::function<Table()> input;
  Query query;
  Ways ways = Ways::Backends;
  std::vector<std::string> streamed;  ///< The columns whose reading alone sets a limit on its speed.
  std::vector<Rival> rivals;
};

/// A function's overloads on DOUBLE, BIGINT, STRING, DECIMAL and ANY, in that order, or else its first.
std::vector<std::shared_ptr<const Overload>> usual_overloads(const Catalog& catalog, const std::string& name);

/// The quick set, or the whole matrix.
std::vector<Workload> workloads(const Catalog& catalog, bool full);

/// An aggregate's call on this column, with any further arguments from the columns of `keyed_rows`.
std::string usual_call(const std::string& name, const std::string& column);

}  // namespace lanefold::bench
