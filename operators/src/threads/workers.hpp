#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "stage.hpp"

namespace lanefold {

inline constexpr std::size_t kMaxThreads = 1024;

class Pool;

/// Threads that each work with a job of their own, so that functions share nothing.
class Workers {
 public:
  explicit Workers(Job& job);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  std::size_t size() const { return jobs_.size(); }
  Job& job(std::size_t worker) { return jobs_[worker]; }

  /// Runs `task(worker)` for each worker, the first on this thread, and waits for all. Rethrows the first's failure.
  /// If this thread fails, `cancel` is called before the wait.
  void run(const std::function<void(std::size_t)>& task, const std::function<void()>& cancel = nullptr);
  /// The same on this thread alone, for work too small to hand out.
  void run_here(const std::function<void(std::size_t)>& task);
  /// Moves the workers' metrics to the shared job.
  void collect_metrics();

 private:
  Job& shared_;
  std::vector<Job> jobs_;
  std::vector<ByName<double>> last_gauges_;
  std::unique_ptr<Pool> pool_;
};

/// The part of `input` that falls to a worker when rows [first, first + rows) are dealt out in runs of whole blocks.
struct Share {
  Share(const Input& input, std::size_t first, std::size_t rows, std::size_t worker, std::size_t workers);

  std::size_t first_row;
  Batch batch;
  std::uint64_t rows_before;

  Input input() const { return {batch, rows_before}; }
};

/// Below this many rows, waking a thread costs more than it saves.
inline constexpr std::size_t kRowsWorthThreads = 8 * kBlockRows;

/// The stage for a query, on several threads if the job asks for them and the query allows it.
StagePointer make_threaded_stage(const Catalog& catalog, Job& job, const Schema& input, const Query& query);
StagePointer make_parallel_stateless(const Catalog& catalog, Job& job, const Schema& input, const Query& query);
/// Null if the query cannot be split.
StagePointer make_parallel_aggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query);

StagePointer make_single_stage(const Catalog& catalog, Job& job, const Schema& input, const Query& query);

}  // namespace lanefold
