#include "parallel/workers.hpp"

#include "parallel/pool.hpp"

namespace lanefold {

Workers::Workers(Job& job) : shared_(job), jobs_(job.threads, job), last_gauges_(job.threads) {
  for (Job& own : jobs_) {
    own.threads = 1;
    own.counters.clear();
    own.gauges.clear();
    own.fast_paths = {};
  }
}

Workers::~Workers() = default;

void Workers::start_threads() {
  if (!pool_) pool_ = std::make_unique<Pool>(size());
  pool_->start_threads();
}

void Workers::stop_threads() {
  if (pool_) pool_->stop();
}

void Workers::run(const std::function<void(std::size_t)>& task, const std::function<void()>& cancel) {
  start_threads();
  pool_->start(task);
  std::exception_ptr own_failure;
  try {
    task(0);
  } catch (...) {
    own_failure = std::current_exception();
    if (cancel) cancel();
  }
  const std::exception_ptr other_failure = pool_->finish();
  collect_metrics();
  if (own_failure || other_failure) std::rethrow_exception(own_failure ? own_failure : other_failure);
}

/// Runs start long, since each begins with nothing fetched, and grow shorter, so that all workers end together.
void Workers::share_out(RowRun rows, const std::function<void(std::size_t, RowRun)>& task) {
  constexpr std::size_t kShortest = 4 * kBlockRows;
  std::vector<RowRun> runs;
  while (rows.size > 0) {
    runs.push_back({rows.first, std::min(std::max(rows.part(0, 2 * size()).size, kShortest), rows.size)});
    rows = {rows.first + runs.back().size, rows.size - runs.back().size};
  }
  std::vector<std::exception_ptr> failures(runs.size());
  std::atomic<std::size_t> next = 0;
  run([&](std::size_t worker) {
    for (std::size_t index = next++; index < runs.size(); index = next++) {
      try {
        task(worker, runs[index]);
      } catch (...) {
        failures[index] = std::current_exception();
        next = runs.size();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Workers::run_for(std::size_t rows, const std::function<void(std::size_t)>& task) {
  rows < kRowsWorthThreads ? run_here(task) : run(task);
}

void Stage::in_parts(std::size_t rows, const PartTask& task) {
  Workers* const own = workers();
  if (own == nullptr || rows < kRowsWorthThreads) return task(0, 1);
  own->run([&](std::size_t worker) { task(worker, own->size()); });
}

void Workers::run_here(const std::function<void(std::size_t)>& task) {
  for (std::size_t worker = 0; worker < size(); ++worker) task(worker);
  collect_metrics();
}

void Workers::collect_metrics() {
  for (std::size_t worker = 0; worker < size(); ++worker) {
    shared_.fast_paths.take(jobs_[worker].fast_paths);
    for (auto& [name, count] : jobs_[worker].counters) shared_.counters[name] += std::exchange(count, 0);
    for (const auto& [name, level] : jobs_[worker].gauges) {
      double& shown = shared_.gauges[name];
      if (std::exchange(last_gauges_[worker][name], level) != level) shown = level;
    }
  }
}

}  // namespace lanefold
