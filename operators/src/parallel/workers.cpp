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

void Workers::run(const std::function<void(std::size_t)>& task, const std::function<void()>& cancel) {
  if (!pool_) pool_ = std::make_unique<Pool>(size());
  pool_->start(task);
  std::exception_ptr own_failure;
  try {
    task(0);
  } catch (...) {
    own_failure = std::current_exception();
    if (cancel) cancel();
  }
  const std::exception_ptr other_failure = pool_->wait();
  collect_metrics();
  if (own_failure || other_failure) std::rethrow_exception(own_failure ? own_failure : other_failure);
}

void Workers::share_out(std::size_t pieces, const std::function<void(std::size_t, std::size_t)>& task) {
  std::vector<std::exception_ptr> failures(pieces);
  std::atomic<std::size_t> next = 0;
  run([&](std::size_t worker) {
    for (std::size_t piece = next++; piece < pieces; piece = next++) {
      try {
        task(worker, piece);
      } catch (...) {
        failures[piece] = std::current_exception();
        next = pieces;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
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

Share::Share(const Input& input, std::size_t first, std::size_t rows, std::size_t worker, std::size_t workers) {
  const std::size_t each = (rows / kBlockRows / workers + 1) * kBlockRows;
  const std::size_t start = std::min(worker * each, rows);
  first_row = first + start;
  batch = input.batch.slice(first_row, std::min(each, rows - start));
  rows_before = input.rows_before + first_row;
}

}  // namespace lanefold
