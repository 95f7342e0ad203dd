#include <lanefold/operator.hpp>

#include <algorithm>
#include <deque>

#include "groups/memory_guard.hpp"
#include "input_checks.hpp"
#include "parallel/workers.hpp"
#include "plan/outer_expressions.hpp"
#include "plan/plan.hpp"

namespace lanefold {
namespace {

/// Pushes input only when the output in hand is used up.
class LazyRun {
 public:
  using Pull = std::function<std::optional<Batch>()>;

  LazyRun(std::shared_ptr<Operator> op, Pull pull, const Plan& plan)
      : op_(std::move(op)), pull_(std::move(pull)), plan_(plan) {}

  std::optional<Batch> operator()() {
    while (ready_.empty() && !has_ended_) step();
    if (ready_.empty()) return std::nullopt;
    std::optional<Batch> next = std::move(ready_.front());
    ready_.pop_front();
    return next;
  }

 private:
  void step() {
    std::size_t given = 0;
    const Sink keep = [&](Batch batch) { given += ready_.emplace_back(std::move(batch)).size; };
    std::optional<Batch> batch = rest_ ? std::exchange(rest_, std::nullopt) : pull_();
    has_ended_ = !batch;
    if (!batch) return op_->finish(keep);
    if (plan_.changes_for_row && batch->size > most_rows_) {
      rest_ = batch->slice(most_rows_, batch->size - most_rows_);
      batch = batch->slice(0, most_rows_);
    }
    op_->push(*batch, keep);
    name_kinds_on_threads(given);
    const std::size_t fitting = 4 * kOutputRows * std::max<std::size_t>(batch->size, 1) / (given + 1);
    // Quiet input may be followed by a burst.
    const std::size_t safe =
        std::clamp<std::size_t>(16 * kOutputRows / plan_.changes_for_row.value_or(1), 32, kOutputRows / 4);
    most_rows_ = std::clamp<std::size_t>(std::min(fitting, 2 * most_rows_), 1, safe);
  }

  /// A stream is there to be exported, which would do this on one thread.
  void name_kinds_on_threads(std::size_t rows) {
    Stage& last = *plan_.stages.back();
    if (last.workers() == nullptr || !last.output().updating || rows < kRowsWorthThreads) return;
    for (Batch& batch : ready_) make_room_for_kind_names(batch);
    last.in_parts(rows, [&](std::size_t part, std::size_t parts) {
      for (const Batch& batch : ready_) {
        const RowRun own = RowRun{0, batch.size}.part(part, parts);
        write_kind_names(batch, own.first, own.size);
      }
    });
  }

  std::shared_ptr<Operator> op_;
  Pull pull_;
  const Plan& plan_;
  std::size_t most_rows_ = kBlockRows / 2;  ///< For a plan that multiplies rows: likely to give a few of output.
  std::optional<Batch> rest_;
  std::deque<Batch> ready_;
  bool has_ended_ = false;
};

}  // namespace

struct Operator::Chain {
  enum class Status : std::uint8_t { Ready, Busy, Failed, Finished };

  Catalog catalog;
  Job& job;
  Schema input;
  std::vector<Query> queries;
  Plan plan{catalog, job, input, queries};
  std::vector<std::uint64_t> rows_seen;
  Status status = Status::Ready;

  void check_ready() const {
    if (status == Status::Busy) throw Error("the operator is in the middle of another call");
    if (status == Status::Failed) throw Error("the operator has failed. Restore it, or make a new one.");
    if (status == Status::Finished) throw Error("the operator has finished");
  }

  /// A stage may be half updated after an error, so the operator then stays out of use.
  template <class Action>
  void guarded(Action action, Status after = Status::Ready) {
    check_ready();
    status = Status::Busy;
    try {
      action();
    } catch (...) {
      status = Status::Failed;
      throw;
    }
    status = after;
  }

  /// Calls `action` with a sink that feeds the stage after `index`.
  template <class Action>
  void feeding(std::size_t index, const Sink& last, Action action) {
    if (index + 1 == plan.stages.size()) return action(last);
    action([this, index, &last](const Batch& batch) { push(index + 1, batch, last); });
  }

  void push(std::size_t index, const Batch& batch, const Sink& last) {
    const Input rows{batch, std::exchange(rows_seen[index], rows_seen[index] + batch.size)};
    feeding(index, last, [&](const Sink& next) { plan.stages[index]->push(rows, next); });
    pass_watermark_on(index, last);
  }

  /// False if the stage does not go by time.
  bool advance_watermark(std::size_t index, std::int64_t watermark, const Sink& last) {
    bool is_timed = false;
    feeding(index, last, [&](const Sink& next) { is_timed = plan.stages[index]->advance_watermark(watermark, next); });
    pass_watermark_on(index, last);
    return is_timed;
  }

  void pass_watermark_on(std::size_t index, const Sink& last) {
    if (const auto follower = plan.followers.find(index); follower != plan.followers.end())
      advance_watermark(follower->second, plan.stages[index]->watermark(), last);
  }
};

Operator::Operator(const Catalog& catalog, Job& job, const Schema& input, std::vector<Query> queries) {
  constexpr std::size_t kMaxQueries = 1000;
  if (queries.empty() || queries.size() > kMaxQueries) throw Error("an operator needs from 1 to 1000 queries");
  chain_.reset(new Chain{catalog, job, input, with_outer_expressions_apart(catalog, std::move(queries))});
  chain_->rows_seen.resize(chain_->plan.stages.size());
}

Operator::Operator(Operator&&) noexcept = default;
Operator& Operator::operator=(Operator&&) noexcept = default;
Operator::~Operator() = default;

const Schema& Operator::input_schema() const { return chain_->plan.stages.front()->input(); }
const Schema& Operator::output_schema() const { return chain_->plan.stages.back()->output(); }

const std::vector<bool>& Operator::columns_read() const { return chain_->plan.columns_read; }

std::string Operator::explain() const {
  std::string text;
  for (const auto& [query, stage] : chain_->plan.sections) {
    text += query + "\n";
    if (stage != nullptr) stage->explain(text);
  }
  return text;
}

std::size_t Operator::bytes() const {
  std::size_t total = 0;
  for (const StagePointer& stage : chain_->plan.stages) total += stage->bytes();
  return total;
}

void Operator::push(const Batch& batch, const Sink& sink) {
  chain_->check_ready();
  const std::optional<Batch> decoded = check_input(batch, *chain_->plan.stages[0]);
  chain_->guarded([&] { chain_->push(0, decoded ? *decoded : batch, sink); });
}

void Operator::advance_watermark(std::int64_t watermark, const Sink& sink) {
  chain_->guarded([&] {
    for (std::size_t i = 0; i < chain_->plan.stages.size() && !chain_->advance_watermark(i, watermark, sink);) ++i;
  });
}

void Operator::finish(const Sink& sink) {
  const auto finish_all = [&] {
    for (std::size_t i = 0; i < chain_->plan.stages.size(); ++i) {
      MemoryGuard(chain_->job.memory_limit).check(*chain_->plan.stages[i]);
      chain_->feeding(i, sink, [&](const Sink& next) { chain_->plan.stages[i]->finish(next); });
      chain_->plan.stages[i]->close();
    }
  };
  chain_->guarded(finish_all, Chain::Status::Finished);
}

std::vector<std::string> Operator::save(const KeyGroups& groups) {
  // Saving only reads, once work that threads hold apart is merged.
  chain_->guarded([&] {
    for (const StagePointer& stage : chain_->plan.stages) stage->prepare_to_save();
  });
  return save_stages(chain_->plan.sections, groups);
}

void Operator::restore(std::span<const std::string> parts) {
  if (chain_->status == Chain::Status::Busy) chain_->check_ready();
  Plan fresh(chain_->catalog, chain_->job, chain_->input, chain_->queries);
  restore_stages(fresh.sections, parts);
  for (const StagePointer& stage : fresh.stages) MemoryGuard(chain_->job.memory_limit).check(*stage);
  chain_->plan = std::move(fresh);
  chain_->status = Chain::Status::Ready;
}

std::vector<Batch> run(Operator& op, std::span<const Batch> input) {
  std::vector<Batch> output;
  const Sink keep = [&](Batch batch) { output.push_back(std::move(batch)); };
  for (const Batch& batch : input) op.push(batch, keep);
  op.finish(keep);
  return output;
}

BatchStream run_lazily(std::shared_ptr<Operator> op, BatchStream input) {
  Schema schema = op->output_schema();
  if (input.feed_operator) input.feed_operator(op->columns_read());
  const Plan& plan = op->chain_->plan;
  return {std::move(schema), LazyRun(std::move(op), std::move(input.next), plan)};
}

}  // namespace lanefold
