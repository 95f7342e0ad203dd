#include <lanefold/operator.hpp>

#include <algorithm>
#include <deque>

#include "aggregation/memory_guard.hpp"
#include "state/snapshot.hpp"
#include "threads/workers.hpp"

namespace lanefold {
namespace {

void check_columns(const Schema& schema) {
  constexpr std::size_t kMaxColumns = 20'000;
  if (schema.fields.size() > kMaxColumns)
    throw Error("a table of " + std::to_string(schema.fields.size()) + " columns passes the limit of " +
                std::to_string(kMaxColumns));
}

/// Whether the query gives its input's columns as they are, and only leaves rows out.
bool only_filters(const Select& query, const Schema& input) {
  return query.filter &&
         std::ranges::equal(query.columns, input.fields, [](const Expression& column, const Field& field) {
           return column.kind == Expression::Kind::Column && column.name == field.name &&
                  (column.aliases.empty() || column.aliases == std::vector{field.name});
         });
}

}  // namespace

struct Operator::Chain {
  enum class Status : std::uint8_t { Ready, Busy, Failed, Finished };

  Catalog catalog;
  Job& job;
  Schema input;
  std::vector<Query> queries;
  std::vector<StagePointer> stages;
  std::vector<std::uint64_t> rows_seen;
  Status status = Status::Ready;

  /// The condition of a query that the next one can do as well, which saves copying the rows that pass.
  const Expression* filter_for_next(std::size_t index, const Schema& schema) const {
    const auto* select = std::get_if<Select>(&queries[index]);
    const auto* next = index + 1 < queries.size() ? std::get_if<Aggregate>(&queries[index + 1]) : nullptr;
    const bool fuses =
        select != nullptr && next != nullptr && only_filters(*select, schema) && can_filter(schema, *next);
    return fuses ? &*select->filter : nullptr;
  }

  std::vector<StagePointer> make_stages() const {
    check_columns(input);
    std::vector<StagePointer> made;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const Query& query = queries[i];
      const auto* aggregate = std::get_if<Aggregate>(&query);
      if (aggregate == nullptr || aggregate->phase != Phase::Merge || made.empty()) {
        const Schema& schema = made.empty() ? input : made.back()->output();
        const Expression* filter = filter_for_next(i, schema);
        made.push_back(make_threaded_stage(catalog, job, schema, filter == nullptr ? query : queries[++i]));
        if (filter != nullptr) made.back()->filter_by(catalog, *filter);
        check_columns(made.back()->output());
        continue;
      }
      const auto* before = std::get_if<Aggregate>(&queries[i - 1]);
      if (before == nullptr || before->phase != Phase::Partial)
        throw Error("a merging aggregation must come first, or follow a partial one");
      made.push_back(make_threaded_stage(catalog, job, made.back()->input(), query));
      if (Type::row(made.back()->input().fields) != Type::row(made[made.size() - 2]->output().fields)) {
        throw Error("a merging aggregation must have the keys of the partial one");
      }
    }
    for (std::size_t i = 1; i < made.size(); ++i) {
      if (const auto columns = made[i]->modest_needs()) made[i - 1]->give_only(*columns);
    }
    return made;
  }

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
    if (index + 1 == stages.size()) return action(last);
    action([this, index, &last](const Batch& batch) { push(index + 1, batch, last); });
  }

  void push(std::size_t index, const Batch& batch, const Sink& last) {
    const Input rows{batch, std::exchange(rows_seen[index], rows_seen[index] + batch.size)};
    feeding(index, last, [&](const Sink& next) { stages[index]->push(rows, next); });
  }
};

Operator::Operator(const Catalog& catalog, Job& job, const Schema& input, std::vector<Query> queries)
    : chain_(new Chain{catalog, job, input, std::move(queries)}) {
  constexpr std::size_t kMaxQueries = 1000;
  if (chain_->queries.empty() || chain_->queries.size() > kMaxQueries)
    throw Error("an operator needs from 1 to 1000 queries");
  chain_->stages = chain_->make_stages();
  chain_->rows_seen.resize(chain_->stages.size());
}

Operator::Operator(Operator&&) noexcept = default;
Operator& Operator::operator=(Operator&&) noexcept = default;
Operator::~Operator() = default;

const Schema& Operator::input_schema() const { return chain_->stages.front()->input(); }
const Schema& Operator::output_schema() const { return chain_->stages.back()->output(); }

std::string Operator::explain() const {
  std::string text;
  for (const StagePointer& stage : chain_->stages) {
    text += stage->identity() + "\n";
    stage->explain(text);
  }
  return text;
}

std::size_t Operator::bytes() const {
  std::size_t total = 0;
  for (const StagePointer& stage : chain_->stages) total += stage->bytes();
  return total;
}

void Operator::push(const Batch& batch, const Sink& sink) {
  check_batch(batch, input_schema());
  chain_->guarded([&] { chain_->push(0, batch, sink); });
}

void Operator::advance_watermark(std::int64_t watermark, const Sink& sink) {
  chain_->guarded([&] {
    bool taken = false;
    for (std::size_t i = 0; i < chain_->stages.size() && !taken; ++i) {
      chain_->feeding(i, sink,
                      [&](const Sink& next) { taken = chain_->stages[i]->advance_watermark(watermark, next); });
    }
  });
}

void Operator::finish(const Sink& sink) {
  const auto finish_all = [&] {
    for (std::size_t i = 0; i < chain_->stages.size(); ++i) {
      MemoryGuard(chain_->job.memory_limit).check(*chain_->stages[i]);
      chain_->feeding(i, sink, [&](const Sink& next) { chain_->stages[i]->finish(next); });
      chain_->stages[i]->close();
    }
  };
  chain_->guarded(finish_all, Chain::Status::Finished);
}

std::vector<std::string> Operator::save(const KeyGroups& groups) {
  // Saving only reads, once work that threads hold apart is merged.
  chain_->guarded([&] {
    for (const StagePointer& stage : chain_->stages) stage->prepare_to_save();
  });
  return save_stages(chain_->stages, groups);
}

void Operator::restore(std::span<const std::string> parts) {
  if (chain_->status == Chain::Status::Busy) chain_->check_ready();
  std::vector<StagePointer> fresh = chain_->make_stages();
  restore_stages(fresh, parts);
  for (const StagePointer& stage : fresh) MemoryGuard(chain_->job.memory_limit).check(*stage);
  chain_->stages = std::move(fresh);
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
  return {std::move(schema),
          [op = std::move(op), pull = std::move(input.next), ready = std::deque<Batch>(), ended = false]() mutable {
            const Sink keep = [&](Batch batch) { ready.push_back(std::move(batch)); };
            while (ready.empty() && !ended) {
              const std::optional<Batch> batch = pull();
              batch ? op->push(*batch, keep) : op->finish(keep);
              ended = !batch;
            }
            if (ready.empty()) return std::optional<Batch>();
            std::optional<Batch> next = std::move(ready.front());
            ready.pop_front();
            return next;
          }};
}

}  // namespace lanefold
