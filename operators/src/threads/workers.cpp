#include "threads/workers.hpp"

#include "threads/pool.hpp"

namespace lanefold {

Workers::Workers(Job& job) : shared_(job), jobs_(job.threads, job), last_gauges_(job.threads) {
  for (Job& own : jobs_) {
    own.threads = 1;
    own.counters.clear();
    own.gauges.clear();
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

void Workers::run_here(const std::function<void(std::size_t)>& task) {
  for (std::size_t worker = 0; worker < size(); ++worker) task(worker);
  collect_metrics();
}

void Workers::collect_metrics() {
  for (std::size_t worker = 0; worker < size(); ++worker) {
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

StagePointer make_single_stage(const Catalog& catalog, Job& job, const Schema& input, const Query& query) {
  Binder binder(catalog, job, input);
  return std::visit([&](const auto& which) { return make_stage(binder, which); }, query);
}

StagePointer make_threaded_stage(const Catalog& catalog, Job& job, const Schema& input, const Query& query) {
  if (job.threads < 1 || job.threads > kMaxThreads)
    throw Error("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  StagePointer stage;
  if (job.threads > 1) {
    if (std::holds_alternative<Select>(query) || std::holds_alternative<Lateral>(query))
      stage = make_parallel_stateless(catalog, job, input, query);
    if (const auto* aggregate = std::get_if<Aggregate>(&query))
      stage = make_parallel_aggregate(catalog, job, input, *aggregate);
  }
  return stage ? std::move(stage) : make_single_stage(catalog, job, input, query);
}

}  // namespace lanefold
