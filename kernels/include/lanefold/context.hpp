#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/fast_paths.hpp>
#include <lanefold/isa.hpp>
#include <lanefold/value.hpp>

namespace lanefold {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

/// What the functions and operators of one job share. It must outlive them, and serves one thread at a time.
struct Job {
  Backend backend = Backend::Auto;
  Isa isa = default_isa();
  std::size_t threads = 1;       ///< With 1, no thread is ever started.
  std::size_t memory_limit = 0;  ///< Bytes of state for each operator in a chain, or 0 for no limit.
  /// The time against which idle state expires, in any unit.
  std::function<std::int64_t()> clock;
  ByName<std::string> parameters;
  ByName<std::string> files;  ///< Paths, by the names that functions ask for.
  ByName<std::shared_ptr<void>> resources;
  ByName<std::int64_t> counters;
  ByName<double> gauges;
  FastPathCounts fast_paths;
  /// Where a TIMESTAMP with a zone is read: a name such as "Europe/Paris", or an offset such as "+05:30".
  std::string time_zone = "UTC";
};

/// What is known of an argument when a call is bound.
struct Argument {
  Type type;
  std::optional<Value> literal;
};

struct Placement;

/// One bound call, as a function's `open` sees it.
struct Context {
  Job* job = nullptr;
  std::string function;
  std::vector<Argument> arguments;  ///< After implicit casts.
  Type result;
  Value::List parameters;      ///< For the constructor.
  bool updating = false;       ///< Rows may be retracted.
  bool partial = false;        ///< The states will be merged into others, so they may see only a part of the history.
  bool final_only = false;     ///< Each group is emitted once, so a table aggregate's emit_value serves if it has one.
  bool provisional = false;    ///< Results are due while a retraction's own row may still be on its way.
  std::shared_ptr<void> host;  ///< The overload's `host`.
  /// While an aggregate is opened: where its states go. Without it, they go in a table of its own.
  const Placement* placement = nullptr;

  std::string job_parameter(std::string_view name, std::string_view fallback) const;
  /// Metrics are kept in the job as "function.name". The references last as long as the job.
  std::int64_t& counter(std::string_view name) const;
  double& gauge(std::string_view name) const;
  const std::string& file(std::string_view name) const;
  /// `T` must be the type that the host stored.
  template <class T>
  std::shared_ptr<T> resource(std::string_view name) const {
    return std::static_pointer_cast<T>(untyped_resource(name));
  }

 private:
  std::shared_ptr<void> untyped_resource(std::string_view name) const;
};

}  // namespace lanefold
