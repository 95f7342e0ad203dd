/// Keyed aggregation on several threads. Each worker owns a part of the keys. In a round, each sorts a run of the rows
/// by owner, and then each adds the rows that all have sorted to it.
///
/// Routing a row costs about as much as adding it to a small table. So functions that merge exactly start another way
/// on insert-only input: each worker takes runs of the rows into a local table. If these prove to have too many keys,
/// the later rows are routed after all. The local tables are combined at the end.
#include <algorithm>

#include "aggregate/group_aggregate.hpp"
#include "parallel/distinct_exchange.hpp"
#include "parallel/joined_batch.hpp"
#include "parallel/keyed_rounds.hpp"
#include "parallel/ordered_output.hpp"
#include "parallel/router.hpp"
#include "parallel/shared_states.hpp"
#include "parallel/table_choice.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kFirstLocalRows = 128 * kBlockRows;
constexpr std::size_t kMostLocalRows = 512 * kBlockRows;
/// Up to this many rows, times the keys and calls that each goes through, one table is done before a second would pay.
constexpr std::size_t kStepsWorthLocals = 320 * kBlockRows;
constexpr std::size_t kTrialRows = 3 * kBlockRows;
static_assert(2 * kTrialRows <= kRowsWorthThreads);
/// Up to this many groups, one thread combines them sooner than all could share them out.
constexpr std::size_t kGroupsCombinedAlone = 16 * kBlockRows;
/// With fewer, chance gives one owner far more work than another.
constexpr std::size_t kGroupsForEachOwner = 32;

/// Its groups, with the values that DISTINCT has yet to go through.
std::size_t size_of(const GroupAggregate& instance) {
  constexpr std::size_t kBytesLikeOneGroup = 32;
  return instance.key_count() + (instance.calls().has_distinct() ? instance.bytes() / kBytesLikeOneGroup : 0);
}

struct Worker {
  explicit Worker(std::size_t workers) : router(workers) {}

  std::unique_ptr<GroupAggregate> owned;
  std::unique_ptr<GroupAggregate> local;
  Router router;
  std::vector<ColumnBuilder> computed_keys;
  Batch routed;
  PageVector<std::uint32_t> origins;  ///< Of the routed rows, in the input batch.
  std::vector<Batch> output;
};

class ParallelAggregate final : public KeyedRounds {
 public:
  ParallelAggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query,
                    std::optional<Expression> filter)
      : KeyedRounds(job, input, query.idle_ttl > 0),
        catalog_(catalog),
        query_(query),
        filter_(std::move(filter)),
        changes_(workers_.size()) {
    for (std::size_t index = 0; index < workers_.size(); ++index) all_.emplace_back(workers_.size());
    std::unique_ptr<GroupAggregate> first = make(0);
    first_ = first.get();
    output_ = first->output();
    identity_ = first->identity();
    is_local_ = query.emission == Emission::AtEnd && !input.updating && first->calls().merge_exactly();
    reads_distinct_in_place_ = is_local_ && prepare_distinct_exchange(*first);
    (is_local_ ? all_[0].local : all_[0].owned) = std::move(first);
    workers_.collect_metrics();
  }

  bool can_split() const { return !query_.keys.empty() || is_local_; }

  void explain(std::string& text) const override {
    first_->explain(text);
    text += "  on " + std::to_string(workers_.size()) + " threads\n";
  }
  std::size_t bytes() const override {
    std::size_t total = 0;
    for_each_instance([&](const GroupAggregate& instance) { total += instance.bytes(); });
    return total;
  }

  bool checks_rows() const override { return true; }

  void finish(const Sink& sink) override {
    share_out_distinct();
    combine_locals();
    if (!all_[0].owned) {
      workers_.stop_threads();
      return workers_.run_here([&](std::size_t index) { index == 0 ? first_->finish(sink) : void(); });
    }
    workers_.run_for(query_.emission == Emission::AtEnd ? total_size() : 0, [&](std::size_t index) {
      Worker& worker = all_[index];
      if (worker.owned && (index == 0 || !query_.keys.empty()))
        worker.owned->finish([&](Batch batch) { worker.output.push_back(std::move(batch)); });
    });
    workers_.stop_threads();
    for (Worker& worker : all_) {
      for (Batch& batch : std::exchange(worker.output, {})) sink(std::move(batch));
    }
  }

  void close() override {
    for_each_instance([](GroupAggregate& instance) { instance.close(); });
    workers_.collect_metrics();
  }

  std::vector<Field> key_fields() const override { return first_->key_fields(); }
  void prepare_to_save() override { combine_locals(); }
  void save(const Sink& states) override {
    save_on_threads(workers_, total_size(), states, [&](std::size_t index, const Sink& own) {
      if (all_[index].owned) all_[index].owned->save(own);
      if (all_[index].local) all_[index].local->save(own);
    });
  }
  void restore(const Batch& states) override {
    make_all(&Worker::owned);
    restore_on_threads(workers_, states, [&](std::size_t index, const Batch& own) { all_[index].owned->restore(own); });
  }

 private:
  std::size_t push_round(const Input& input, RowRun left, const Sink& sink) override {
    const std::size_t most = workers_.size() * (is_local_ ? local_rows_ : kRoutedRows);
    const std::size_t rows = query_.emission == Emission::PerBatch || left.size < most + most / 2 ? left.size : most;
    if (is_local_) return push_locally(input, {left.first, rows});
    push_by_key(input, left.first, rows, sink);
    return rows;
  }

  std::unique_ptr<GroupAggregate> make(std::size_t index) {
    Binder binder(catalog_, workers_.job(index), input_);
    std::unique_ptr<GroupAggregate> instance = make_group_aggregate(binder, query_, filter_);
    if (instance->changelog() != nullptr) instance->changelog()->note_origins_in(changes_[index].origins);
    return instance;
  }

  /// A worker's instance is made only once there is work for it, so a small input pays for none.
  void make_all(std::unique_ptr<GroupAggregate> Worker::* instance) {
    for (std::size_t index = 0; index < all_.size(); ++index) {
      if (all_[index].*instance) continue;
      all_[index].*instance = make(index);
      if (instance == &Worker::local) prepare_distinct_exchange(*all_[index].local);
      if (all_[0].local) (all_[index].*instance)->learn_from(*all_[0].local);
    }
  }

  template <class Visit>
  void for_each_instance(Visit visit) const {
    for (const Worker& worker : all_) {
      if (worker.owned) visit(*worker.owned);
      if (worker.local) visit(*worker.local);
    }
  }

  KeyGrowth push_alone(const Input& input, RowRun rows) {
    const std::size_t before = first_->key_count();
    rows.size == input.batch.size ? first_->push(input, nullptr) : first_->push(Share(input, rows).input(), nullptr);
    rows_seen_ += rows.size;
    workers_.collect_metrics();
    return {before, first_->key_count(), rows.size};
  }

  /// Gives how many of the rows it took.
  std::size_t push_locally(const Input& input, RowRun rows) {
    const std::size_t left = input.batch.size - rows.first;
    if (rows.size < kRowsWorthThreads || (!all_[1].local && steps_with(left) <= kStepsWorthLocals))
      return push_alone(input, rows).rows;
    // The first block is taken alone, so that all workers cut their sums alike. It also shows how many rows pass.
    if (rows_seen_ == 0) return push_alone(input, {rows.first, kBlockRows}).rows;
    workers_.start_threads();
    const bool is_keyed_widely =
        static_cast<double>(first_->key_count()) * kRowsForEachKey > static_cast<double>(rows_seen_);
    if (!std::exchange(has_sampled_, true) && is_keyed_widely) {
      const KeyGrowth earlier = push_alone(input, {rows.first, kTrialRows});
      const KeyGrowth later = push_alone(input, {rows.first + kTrialRows, kTrialRows});
      // A large batch is likely to be one of several.
      if (will_have_too_many_keys(earlier, later, left < kMostLocalRows ? left : 4 * left)) is_local_ = false;
      // Copying DISTINCT values at the end costs as much again as taking them, so they go straight to their owners.
      if (!reads_distinct_in_place_ && first_->key_count() > kGroupsForEachOwner * all_.size()) is_local_ = false;
      return 2 * kTrialRows;
    }
    make_all(&Worker::local);
    KeyGrowth growth{first_->key_count(), 0, 0};
    workers_.share_out(rows, [&](std::size_t index, RowRun run) {
      all_[index].local->push(Share(input, run).input(), nullptr);
      if (index == 0) growth.rows += run.size;
    });
    ++job_.fast_paths[FastPath::LocalTables];
    local_rows_ = std::min(2 * local_rows_, kMostLocalRows);
    growth.after = first_->key_count();
    if (growth.rows > 0 && has_too_many_keys(growth)) is_local_ = false;
    return rows.size;
  }

  /// For the rows so far and so many more.
  std::size_t steps_with(std::size_t rows) const {
    const std::size_t passed = first_->filter() == nullptr ? rows_seen_ : first_->filter()->rows_passed();
    const auto share = static_cast<double>(passed + 1) / static_cast<double>(rows_seen_ + 1);
    const auto for_each_row = 1 + share * static_cast<double>(query_.keys.size() + query_.calls.size());
    return static_cast<std::size_t>(static_cast<double>(rows_seen_ + rows) * for_each_row);
  }

  /// Every worker then gets every group, so those must be few, or few beside their values.
  void share_out_distinct() {
    if (!first_->calls().has_distinct() || all_[0].owned || !all_[1].local || total_size() < kGroupsCombinedAlone)
      return;
    std::vector<GroupAggregate*> locals;
    std::size_t groups = 0;
    for (const Worker& worker : all_) groups += locals.emplace_back(worker.local.get())->key_count();
    const std::size_t most =
        reads_distinct_in_place_ ? total_size() / (3 * all_.size()) : kGroupsForEachOwner * all_.size() * all_.size();
    if (groups > most) return;
    ++job_.fast_paths[FastPath::ExchangedValues];
    exchange_distinct_values(locals, workers_);
  }

  /// Leaves each key in one instance.
  void combine_locals() {
    if (!all_[0].local) return;
    std::size_t others = 0;
    for (const Worker& worker : std::span(all_).subspan(1)) others += worker.local ? size_of(*worker.local) : 0;
    const bool is_small = others <= kGroupsCombinedAlone || query_.keys.empty();
    is_small && !all_[0].owned ? combine_in_first() : combine_in_owners();
  }

  std::size_t total_size() const {
    std::size_t total = 0;
    for_each_instance([&](const GroupAggregate& instance) { total += size_of(instance); });
    return total;
  }

  void combine_in_first() {
    for (const Worker& worker : std::span(all_).subspan(1)) {
      if (!worker.local) return;
      const Batch keys = worker.local->prepare_to_be_combined();
      const std::vector<GroupId> ids = worker.local->key_ids().used();
      for_each_slice(Input{keys},
                     [&](const Slice& slice) { first_->combine(slice, *worker.local, &ids[slice.first]); });
      worker.local->clear();
    }
  }

  /// No key leaves a local table, so a key's place among all is its id.
  void combine_in_owners() {
    const std::size_t groups = total_size();
    make_all(&Worker::owned);
    workers_.run_for(groups, [&](std::size_t index) {
      Worker& worker = all_[index];
      if (!worker.local) return;
      const Batch keys = worker.local->prepare_to_be_combined();
      worker.router.add(keys, keys.columns.size());
      worker.router.sort();
      worker.routed = worker.router.sorted(keys);
    });
    workers_.run_for(groups, [&](std::size_t index) {
      for (const Worker& source : all_) {
        if (!source.local) continue;
        const Input keys{source.routed};
        for (auto [first, last] = source.router.range_of(index); first < last; first += kBlockRows)
          all_[index].owned->combine({keys, first, std::min(kBlockRows, last - first)}, *source.local,
                                     &source.router.order()[first]);
      }
    });
    workers_.run_for(groups, [&](std::size_t index) {
      if (all_[index].local) all_[index].local->clear();
    });
  }

  /// Filters the worker's share, computes its keys, and sorts those and the arguments' columns by owner.
  void route(Worker& worker, const Share& share) {
    GroupAggregate& own = *worker.owned;
    if (worker.computed_keys.empty()) worker.computed_keys = Output({own.key_fields()}).columns;
    for (ColumnBuilder& key : worker.computed_keys) key.clear();
    std::vector<const Column*> plain_keys(query_.keys.size());
    for_each_slice(share.input(), [&](const Slice& slice) {
      share.batch.check_rows(slice.first, slice.size);
      const std::uint64_t* const mask = own.filter() == nullptr ? nullptr : own.filter()->passing(slice);
      const std::span<const KeyColumn> keys = own.key_columns(slice, mask);
      for (std::size_t i = 0; i < keys.size(); ++i) {
        plain_keys[i] = keys[i].column;
        if (keys[i].column == nullptr) worker.computed_keys[i].append_block(keys[i].block, slice.size);
      }
      worker.router.add(keys, slice.size, mask);
    });
    worker.router.sort();
    const std::size_t columns = share.batch.columns.size();
    const std::set<std::size_t>& arguments = own.argument_columns();
    worker.routed = worker.router.sorted(share.batch, std::vector(arguments.begin(), arguments.end()));
    for (std::size_t i = 0; i < plain_keys.size(); ++i)
      worker.routed.columns.push_back(worker.router.sorted(
          columns + 1 + i, plain_keys[i] == nullptr ? worker.computed_keys[i].view() : *plain_keys[i]));
    worker.router.list_origins(share.first_row, worker.origins);
  }

  void push_by_key(const Input& input, std::size_t first, std::size_t rows, const Sink& sink) {
    make_all(&Worker::owned);
    workers_.run_for(rows, [&](std::size_t index) {
      route(all_[index], Share(input, RowRun{first, rows}.part(index, all_.size())));
    });
    workers_.run_for(rows, [&](std::size_t index) {
      GroupAggregate& own = *all_[index].owned;
      const Sink keep = [&](Batch batch) { changes_[index].batch = std::move(batch); };
      own.begin_batch();
      for (const Worker& source : all_) {
        const auto [begin, end] = source.router.range_of(index);
        own.take_routed({source.routed, input.rows_before, source.origins.data()}, begin, end, keep);
      }
      own.end_batch(keep);
    });
    if (rows >= kRowsWorthThreads) ++job_.fast_paths[FastPath::RoutedRows];
    for (Worker& worker : all_) worker.routed = {};
    if (output_.updating) give_changes(first, rows, sink);
  }

  void give_changes(std::size_t first, std::size_t rows, const Sink& sink) {
    std::vector<Batch> parts(rows < kRowsWorthThreads ? 1 : all_.size());
    const auto bound = [&](std::size_t index) { return first + rows * index / parts.size(); };
    workers_.run_for(rows, [&](std::size_t index) {
      if (index < parts.size()) parts[index] = in_input_order(output_, changes_, bound(index), bound(index + 1));
    });
    for (WorkerChanges& own : changes_) {
      own.batch = {};
      own.origins.clear();
    }
    if (query_.emission == Emission::PerBatch && parts.size() > 1) parts = {joined(parts, workers_)};
    for (Batch& part : parts) {
      if (part.size > 0) sink(std::move(part));
    }
  }

  const Catalog& catalog_;
  Aggregate query_;
  std::optional<Expression> filter_;
  std::vector<WorkerChanges> changes_;
  std::vector<Worker> all_;
  GroupAggregate* first_ = nullptr;
  bool is_local_ = false;
  bool reads_distinct_in_place_ = false;
  bool has_sampled_ = false;
  std::size_t rows_seen_ = 0;                 ///< By the first worker alone.
  std::size_t local_rows_ = kFirstLocalRows;  ///< For each worker in the next round.
};

}  // namespace

StagePointer make_parallel_aggregate(const Catalog& catalog, Job& job, const Schema& input, const Aggregate& query,
                                     const std::optional<Expression>& filter) {
  if (query.phase != Phase::Whole) return nullptr;
  auto stage = std::make_unique<ParallelAggregate>(catalog, job, input, query, filter);
  return stage->can_split() ? std::move(stage) : nullptr;
}

}  // namespace lanefold
