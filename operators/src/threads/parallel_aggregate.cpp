/// Keyed aggregation on several threads. Each worker owns a part of the keys, and picks its rows out of every batch.
///
/// Picking rows costs about as much as adding them to a small table. So functions that merge exactly start another way
/// on insert-only input: each worker takes a run of the rows into a table of its own. These are merged at the end, or
/// as soon as they prove to have too many keys.
#include <algorithm>
#include <numeric>

#include "aggregation/group_aggregate.hpp"
#include "threads/router.hpp"
#include "threads/workers.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kMostLocalGroups = std::size_t{1} << 17;
constexpr std::size_t kFirstLocalRows = 32 * kBlockRows;
constexpr std::size_t kRowsPerRound = std::size_t{1} << 17;

struct Worker {
  explicit Worker(std::size_t workers) : router(workers) {}

  std::unique_ptr<GroupAggregate> owned;
  std::unique_ptr<GroupAggregate> local;
  NodeList keys;
  Router router;
  std::vector<std::uint32_t> rows;
  std::vector<ColumnBuilder> picked;
  std::vector<Batch> output;
  std::vector<std::uint32_t> output_origins;
};

class ParallelAggregate final : public Stage {
 public:
  ParallelAggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query)
      : Stage(input),
        job_(job),
        workers_(job),
        emission_(query.emission),
        keyed_(!query.keys.empty()),
        expires_(query.idle_ttl > 0),
        guard_(job.memory_limit) {
    workers_.run_here([&](std::size_t index) {
      Job& own = workers_.job(index);
      if (own.clock) own.clock = [this] { return now_; };
      Worker& worker = *all_.emplace_back(std::make_unique<Worker>(workers_.size()));
      Binder binder(catalog, own, input);
      std::vector<Field> unused;
      worker.keys = bind_columns(binder, query.keys, unused);
      stable_keys_ = binder.all_deterministic();
      worker.owned = std::make_unique<GroupAggregate>(binder, query);
      columns_used_ = binder.columns_used();
      is_local_ = emission_ == Emission::AtEnd && !input.updating && worker.owned->calls().merge_exactly();
      if (is_local_) worker.local = std::make_unique<GroupAggregate>(binder, query);
    });
    output_ = all_[0]->owned->output();
    identity_ = all_[0]->owned->identity();
  }

  bool can_split() const { return stable_keys_ && (keyed_ || is_local_); }

  void explain(std::string& text) const override {
    all_[0]->owned->explain(text);
    text += "  on " + std::to_string(workers_.size()) + " threads\n";
  }
  std::size_t bytes() const override {
    std::size_t total = 0;
    for (const auto& worker : all_) total += worker->owned->bytes() + (worker->local ? worker->local->bytes() : 0);
    return total;
  }

  void filter_by(const Catalog& catalog, const Expression& condition) override {
    workers_.run_here([&](std::size_t index) {
      all_[index]->owned->filter_by(catalog, condition);
      if (all_[index]->local) all_[index]->local->filter_by(catalog, condition);
    });
    columns_used_ = all_[0]->owned->columns_used();
    identity_ = all_[0]->owned->identity();
  }

  void push(const Input& input, const Sink& sink) override {
    if (expires_) now_ = job_.clock();
    if (input.batch.size > std::numeric_limits<std::uint32_t>::max()) fail("a batch passes the limit of 2^32 rows");
    std::size_t first = 0;
    do {  // Even an empty batch lets state expire.
      const std::size_t most = emission_ == Emission::PerBatch ? input.batch.size
                               : is_local_                     ? local_round_
                                                               : kRowsPerRound;
      const std::size_t rows = std::min(most, input.batch.size - first);
      is_local_ ? push_locally(input, first, rows) : push_by_key(input, first, rows, sink);
      guard_.count(*this, input.batch, first, rows);
      first += rows;
    } while (first < input.batch.size);
  }

  void finish(const Sink& sink) override {
    const std::size_t groups = merge_locals();
    run(groups, [&](std::size_t index) {
      Worker& worker = *all_[index];
      if (keyed_ || index == 0) worker.owned->finish([&](Batch batch) { worker.output.push_back(std::move(batch)); });
    });
    for (const auto& worker : all_) {
      for (Batch& batch : std::exchange(worker->output, {})) sink(std::move(batch));
    }
  }

  void close() override {
    workers_.run_here([&](std::size_t index) {
      all_[index]->keys.close();
      all_[index]->owned->close();
      if (all_[index]->local) all_[index]->local->close();
    });
  }

  std::vector<Field> key_fields() const override { return all_[0]->owned->key_fields(); }
  void prepare_to_save() override { merge_locals(); }
  void save(const Sink& states) override {
    for (const auto& worker : all_) worker->owned->save(states);
  }
  void restore(const Batch& states) override { deal_states(states, &GroupAggregate::restore); }

 private:
  void run(std::size_t rows, const std::function<void(std::size_t)>& task) {
    rows < kRowsWorthThreads ? workers_.run_here(task) : workers_.run(task);
  }

  void push_locally(const Input& input, std::size_t first, std::size_t rows) {
    run(rows, [&](std::size_t index) {
      all_[index]->local->push(Share(input, first, rows, index, all_.size()).input(), nullptr);
    });
    local_round_ = std::min(2 * local_round_, kRowsPerRound * 4 * all_.size());
    // If hardly a key has come twice by now, there are many more keys than rows so far.
    local_rows_ += rows / all_.size();
    const std::size_t most = std::min(kMostLocalGroups, std::max(local_rows_, kFirstLocalRows) / 16 * 15);
    if (std::ranges::any_of(all_, [&](const auto& worker) { return worker->local->key_count() > most; })) {
      merge_locals();
      is_local_ = false;
    }
  }

  /// Returns the number of groups.
  std::size_t merge_locals() {
    std::size_t groups = 0;
    if (is_local_) {
      for (const auto& worker : all_) groups += worker->local->key_count();
      run(groups, [&](std::size_t index) {
        all_[index]->local->give_partials([&](Batch batch) { all_[index]->output.push_back(std::move(batch)); });
      });
      for (const auto& worker : all_) {
        for (const Batch& partials : std::exchange(worker->output, {}))
          deal_states(partials, &GroupAggregate::merge_partials);
      }
    }
    for (const auto& worker : all_) groups += worker->owned->key_count();
    return groups;
  }

  /// Gives each worker its keys' part of a batch of keys and states.
  void deal_states(const Batch& states, void (GroupAggregate::*take)(const Batch&)) {
    std::vector<NodePointer> columns;
    std::set<std::size_t> all_columns{states.columns.size() - 1};
    for (std::size_t i = 0; i + 1 < states.columns.size(); ++i) {
      columns.push_back(make_column(i, states.columns[i].type));
      all_columns.insert(i);
    }
    NodeList keys(std::move(columns));
    owners_.resize(states.size);
    route(*all_[0], keys, Input{states}, owners_.data());
    run(states.size,
        [&](std::size_t index) { (*all_[index]->owned.*take)(pick(index, states, 0, states.size, all_columns)); });
  }

  static void route(Worker& worker, NodeList& keys, const Input& input, std::uint16_t* owners) {
    for_each_slice(input, [&](const Slice& slice) {
      worker.router.route(keys.evaluate(slice, nullptr), slice.size, owners + slice.first);
    });
  }

  /// The worker's rows among [first, first + rows). Only `columns` are filled in, and they last until the next call.
  Batch pick(std::size_t index, const Batch& batch, std::size_t first, std::size_t rows,
             const std::set<std::size_t>& columns) {
    Worker& worker = *all_[index];
    worker.rows.resize(std::max(worker.rows.size(), rows + 1));
    std::uint32_t* const chosen = worker.rows.data();
    const std::uint16_t* const owners = owners_.data();
    std::size_t count = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      chosen[count] = static_cast<std::uint32_t>(first + i);
      count += owners[i] == index ? 1 : 0;
    }
    std::size_t next = 0;
    worker.picked.reserve(columns.size() + 1);
    const auto gather = [&](const Column& column) {
      if (next == worker.picked.size()) worker.picked.emplace_back(column.type);
      ColumnBuilder& builder = worker.picked[next++];
      if (builder.type() != column.type) builder = ColumnBuilder(column.type);
      builder.clear();
      builder.append_rows(column, {chosen, count});
      return builder.view();
    };
    Batch part{count, std::vector<Column>(batch.columns.size()), std::nullopt};
    for (const std::size_t column : columns) part.columns[column] = gather(batch.columns[column]);
    if (batch.kinds) part.kinds = gather(*batch.kinds);
    return part;
  }

  void push_by_key(const Input& input, std::size_t first, std::size_t rows, const Sink& sink) {
    owners_.resize(rows);
    run(rows, [&](std::size_t index) {
      const Share share(input, first, rows, index, all_.size());
      route(*all_[index], all_[index]->keys, share.input(), owners_.data() + (share.first_row - first));
    });
    run(rows, [&](std::size_t index) {
      Worker& worker = *all_[index];
      const Batch part = pick(index, input.batch, first, rows, columns_used_);
      worker.owned->push({part, input.rows_before, worker.rows.data()}, [&](Batch batch) {
        for (const std::uint32_t origin : worker.owned->origins()) worker.output_origins.push_back(worker.rows[origin]);
        worker.output.push_back(std::move(batch));
      });
    });
    if (emission_ != Emission::AtEnd) give_in_input_order(sink);
  }

  /// Interleaves the workers' changelogs as one thread would have given them.
  void give_in_input_order(const Sink& sink) {
    Output joined(output_);
    std::vector<std::uint32_t> origins;
    std::vector<std::uint32_t> order;
    BlockReader reader;
    for (const auto& worker : all_) {
      for (const Batch& batch : std::exchange(worker->output, {})) {
        for_each_slice(Input{batch}, [&](const Slice& slice) {
          for (std::size_t i = 0; i < batch.columns.size(); ++i)
            joined.columns[i].append_block(reader.read(batch.columns[i], slice.first, slice.size), slice.size);
          joined.kinds.append_block(reader.read(*batch.kinds, slice.first, slice.size), slice.size);
        });
      }
      const auto before = std::ssize(origins);
      origins.insert(origins.end(), worker->output_origins.begin(), worker->output_origins.end());
      worker->output_origins.clear();
      order.resize(origins.size());
      std::iota(order.begin() + before, order.end(), before);
      std::ranges::inplace_merge(order, order.begin() + before, {}, [&](std::uint32_t row) { return origins[row]; });
    }
    Output out(output_);
    for (std::size_t i = 0; i < out.columns.size(); ++i) out.columns[i].append_rows(joined.columns[i].view(), order);
    out.kinds.append_rows(joined.kinds.view(), order);
    out.size = order.size();
    out.flush(sink);
  }

  Job& job_;
  Workers workers_;
  Emission emission_;
  bool keyed_;
  bool expires_;
  bool stable_keys_ = true;
  bool is_local_ = false;
  std::size_t local_round_ = kFirstLocalRows * workers_.size();
  std::size_t local_rows_ = 0;  ///< That each worker has taken.
  std::int64_t now_ = 0;  ///< Workers read this, so that the host's clock is called from one thread, once a batch.
  std::set<std::size_t> columns_used_;
  std::vector<std::unique_ptr<Worker>> all_;
  std::vector<std::uint16_t> owners_;
  MemoryGuard guard_;
};

}  // namespace

StagePointer make_parallel_aggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query) {
  if (query.phase != Phase::Whole) return nullptr;
  auto stage = std::make_unique<ParallelAggregate>(catalog, job, input, query);
  return stage->can_split() ? std::move(stage) : nullptr;
}

}  // namespace lanefold
