#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "stage.hpp"

namespace lanefold {

inline constexpr std::size_t kMaxThreads = 1024;

inline void require_thread_count(std::size_t threads) {
  if (threads < 1 || threads > kMaxThreads)
    throw Error("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
}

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
  /// Runs `task(worker, run)` for runs of the rows, each on the next worker that is free, so that none waits for one
  /// that is slow or late. Rethrows the failure of the first run that has one.
  void share_out(RowRun rows, const std::function<void(std::size_t, RowRun)>& task);
  /// As `run`, unless the task is on too few rows for that to pay.
  void run_for(std::size_t rows, const std::function<void(std::size_t)>& task);
  /// Threads take a while to start and to end. These let them do so while this one has other work.
  void start_threads();
  void stop_threads();
  /// As `run`, but on this thread alone, for work too small to hand out.
  void run_here(const std::function<void(std::size_t)>& task);
  /// Moves the workers' metrics to the shared job.
  void collect_metrics();

 private:
  Job& shared_;
  std::vector<Job> jobs_;
  std::vector<ByName<double>> last_gauges_;
  std::unique_ptr<Pool> pool_;
};

/// Rows of an input, as a batch of their own.
struct Share {
  Share(const Input& input, RowRun rows)
      : first_row(rows.first),
        batch(input.batch.slice(rows.first, rows.size)),
        rows_before(input.rows_before + rows.first) {}

  std::size_t first_row;
  Batch batch;
  std::uint64_t rows_before;

  Input input() const { return {batch, rows_before}; }
};

/// Below this many rows, waking a thread costs more than it saves.
inline constexpr std::size_t kRowsWorthThreads = 8 * kBlockRows;

/// `make` gives the stage for one worker's job.
StagePointer make_parallel_stateless(Job& job, const Schema& input, bool multiplies,
                                     const std::function<StagePointer(Job&)>& make);
/// Null if the query cannot be split. The catalog must outlive the stage.
StagePointer make_parallel_aggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query,
                                     const std::optional<Expression>& filter);

bool can_share_out(const Window& query);
StagePointer make_parallel_windows(const Catalog& catalog, Job& job, const Schema& input, const Window& query);
/// `make_shared` gives the same stage on so many threads.
StagePointer with_threads_on_demand(StagePointer alone, std::size_t threads, std::function<StagePointer()> make_shared);

}  // namespace lanefold
