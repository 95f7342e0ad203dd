#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data.hpp"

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
};

struct Workload {
  std::string group;
  std::string name;
  std::function<Table()> input;
  Query query;
  bool on_each_isa = false;
  std::vector<std::string> streamed;  ///< The columns whose reading alone sets a limit on its speed.
  std::vector<Rival> rivals;
};

/// The quick set, or the whole matrix.
std::vector<Workload> workloads(const Catalog& catalog, bool full);

}  // namespace lanefold::bench
