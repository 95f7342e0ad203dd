/// Group windows on several threads. Each worker owns a part of the keys. In a round, each sorts a run of the rows by
/// owner, and then each takes the rows that all have sorted to it. Its watermark follows the others' rows too.
///
/// Routing a row costs as much as adding it to a pane. So where panes merge exactly and no row of a round is behind the
/// watermark, each worker adds its run up in local panes, and only those are routed.
#include "parallel/keyed_rounds.hpp"
#include "parallel/ordered_output.hpp"
#include "parallel/router.hpp"
#include "parallel/run_times.hpp"
#include "parallel/shared_states.hpp"
#include "parallel/table_choice.hpp"
#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

/// For each worker in a round. Every round routes each pane's keys again.
constexpr std::size_t kLocalRows = 128 * kBlockRows;

struct WindowWorker {
  explicit WindowWorker(std::size_t workers) : router(workers) {}

  WindowPointer owned;
  PageVector<std::int64_t> leads;

  // Of its run of the rows:
  RunTimes times;
  WindowPointer local;
  PaneList panes;
  Router router;
  Batch routed;
  PageVector<std::uint32_t> origins;  ///< Of the routed rows, in the input batch.
};

class ParallelWindows final : public KeyedRounds {
 public:
  ParallelWindows(const Catalog& catalog, Job& job, const Schema& input, const Window& query)
      : KeyedRounds(job, input, query.idle_ttl > 0),
        catalog_(catalog),
        query_(query),
        delay_(query.time ? query.time->watermark_delay : std::nullopt),
        time_column_(query.time ? input.index_of(query.time->column) : 0),
        given_(workers_.size()) {
    for (std::size_t index = 0; index < workers_.size(); ++index) {
      Binder binder(catalog, workers_.job(index), input_);
      all_.emplace_back(workers_.size()).owned = make_window_stage(binder, query);
      all_.back().owned->note_ranks_in(given_[index].ranks);
    }
    output_ = first().output();
    identity_ = first().identity();
    adds_locally_ = first().pane_exchange() != nullptr;
    workers_.collect_metrics();
  }

  void explain(std::string& text) const override { first().explain(text); }
  std::size_t bytes() const override {
    std::size_t total = 0;
    for (const WindowWorker& worker : all_) total += worker.owned->bytes() + (worker.local ? worker.local->bytes() : 0);
    return total;
  }

  bool advance_watermark(std::int64_t watermark, const Sink& sink) override {
    on_each(key_count(), sink,
            [&](std::size_t owner, const Sink& keep) { all_[owner].owned->advance_watermark(watermark, keep); });
    return query_.time.has_value();
  }
  std::int64_t watermark() const override { return first().watermark(); }
  void finish(const Sink& sink) override {
    on_each(key_count(), sink, [&](std::size_t owner, const Sink& keep) { all_[owner].owned->finish(keep); });
    workers_.stop_threads();
  }
  void close() override {
    workers_.run_here([&](std::size_t index) {
      all_[index].owned->close();
      if (all_[index].local) all_[index].local->close();
    });
  }

  std::vector<Field> key_fields() const override { return first().key_fields(); }
  void prepare_to_save() override {
    workers_.run_for(key_count(), [&](std::size_t index) { all_[index].owned->prepare_to_save(); });
  }
  void save(const Sink& states) override {
    save_on_threads(workers_, key_count(), states,
                    [&](std::size_t index, const Sink& own) { all_[index].owned->save(own); });
  }
  void restore(const Batch& states) override {
    restore_on_threads(workers_, states, [&](std::size_t index, const Batch& own) { all_[index].owned->restore(own); });
  }
  void save_shared(Writer& writer) const override { first().save_shared(writer); }
  void restore_shared(Reader& reader) override {
    const std::string_view bytes = reader.rest();
    for (const WindowWorker& worker : all_) worker.owned->restore_shared(reader = Reader(bytes));
  }

 private:
  WindowStage& first() const { return *all_[0].owned; }
  std::size_t key_count() const {
    std::size_t total = 0;
    for (const WindowWorker& worker : all_) total += worker.owned->key_count();
    return total;
  }

  void on_each(std::size_t rows, const Sink& sink, const std::function<void(std::size_t, const Sink&)>& task) {
    workers_.run_for(rows, [&](std::size_t owner) {
      task(owner, [&](Batch batch) { given_[owner].batches.push_back(std::move(batch)); });
    });
    give_by_rank(output_, given_, workers_, sink);
  }

  std::size_t push_round(const Input& input, RowRun left, const Sink& sink) override {
    // The first round is on this thread alone, so that all workers can cut their sums alike.
    const std::size_t most = !has_begun_ ? kBlockRows : all_.size() * (adds_locally_ ? kLocalRows : kRoutedRows);
    const RowRun rows{left.first, std::min(most, left.size)};
    const std::span sources = std::span(all_).first(rows.size < kRowsWorthThreads ? 1 : all_.size());
    const auto on_each_run = [&](auto task) {
      workers_.run_for(rows.size, [&](std::size_t index) {
        if (index < sources.size()) task(index, Share(input, rows.part(index, sources.size())));
      });
    };
    // With no delay, a row can close the session that another of the same time would have extended.
    const bool minds_ties = query_.gap != 0 && delay_ == 0;
    if (query_.time) {
      on_each_run([&](std::size_t index, const Share& share) {
        all_[index].times.read(share.batch.columns[time_column_], minds_ties);
      });
    }
    const bool is_local = adds_locally_ && sources.size() > 1 && are_all_on_time(sources);
    if (sources.size() > 1) ++job_.fast_paths[is_local ? FastPath::LocalTables : FastPath::RoutedRows];
    for (std::size_t index = 0; is_local && index < all_.size(); ++index) make_local(index);
    on_each_run([&](std::size_t index, const Share& share) {
      is_local ? add_locally(all_[index], share) : route(all_[index], share);
    });
    on_each(rows.size, sink, [&](std::size_t owner, const Sink& keep) {
      if (!has_begun_ && adds_locally_ && owner > 0) all_[owner].owned->learn_from(first());
      for (const WindowWorker& source : sources) {
        is_local ? take_panes(source, owner) : take_rows(source, owner, input.rows_before, keep);
        follow(source.times.highest, owner, keep);
      }
    });
    has_begun_ = has_begun_ || rows.size > 0;
    std::size_t entries = 0;
    for (WindowWorker& source : sources) {
      entries += std::exchange(source.panes, {}).slots.size();
      source.routed = {};
    }
    if (static_cast<double>(entries) * kRowsForEachKey > static_cast<double>(rows.size)) adds_locally_ = false;
    if (is_local)
      on_each_run([&](std::size_t index, const Share&) { all_[index].local->pane_exchange()->drop_panes(); });
    return rows.size;
  }

  bool are_all_on_time(std::span<const WindowWorker> sources) const {
    std::int64_t watermark = first().watermark();
    for (const WindowWorker& source : sources) {
      if (source.times.lowest <= watermark || (delay_ && std::cmp_greater(source.times.lag, *delay_))) return false;
      watermark = std::max(watermark, RunTimes::watermark_after(source.times.highest, delay_));
    }
    return true;
  }

  void make_local(std::size_t index) {
    if (all_[index].local) return;
    Window never_firing = query_;
    never_firing.time.value().watermark_delay.reset();
    Binder binder(catalog_, workers_.job(index), input_);
    all_[index].local = make_window_stage(binder, never_firing);
    all_[index].local->learn_from(first());
  }

  static void add_locally(WindowWorker& worker, const Share& share) {
    worker.local->push(share.input(), nullptr);
    worker.panes = worker.local->pane_exchange()->list_panes();
    worker.router.add(worker.panes.keys, worker.panes.keys.columns.size());
    worker.router.sort();
    worker.routed = worker.router.sorted(worker.panes.keys);
  }

  static void route(WindowWorker& worker, const Share& share) {
    for_each_slice(share.input(), [&](const Slice& slice) {
      worker.router.add(worker.owned->key_columns(slice, nullptr), slice.size, nullptr);
    });
    worker.router.sort();
    worker.routed = worker.router.sorted(share.batch, worker.owned->columns_read());
    worker.router.list_origins(share.first_row, worker.origins);
  }

  void follow(std::int64_t time, std::size_t owner, const Sink& keep) {
    if (delay_) all_[owner].owned->advance_watermark(RunTimes::watermark_after(time, delay_), keep);
  }

  void take_panes(const WindowWorker& source, std::size_t owner) {
    const Input keys{source.routed};
    for (auto [first, last] = source.router.range_of(owner); first < last; first += kBlockRows) {
      all_[owner].owned->pane_exchange()->combine({keys, first, std::min(kBlockRows, last - first)}, source.panes,
                                                  &source.router.order()[first]);
    }
  }

  void take_rows(const WindowWorker& source, std::size_t owner, std::uint64_t rows_before, const Sink& keep) {
    WindowWorker& own = all_[owner];
    const auto [begin, end] = source.router.range_of(owner);
    const std::span rows = source.router.order().subspan(begin, end - begin);
    const PageVector<std::int64_t>& before = source.times.highest_before;
    own.leads.clear();
    if (delay_ && !before.empty() && !rows.empty()) {
      follow(before[rows[0]], owner, keep);
      own.leads.resize(rows.size(), source.times.highest);
      std::ranges::transform(rows.subspan(1), own.leads.begin(), [&](std::uint32_t row) { return before[row]; });
    }
    own.owned->push_among_others({source.routed.slice(begin, rows.size()), rows_before, source.origins.data() + begin},
                                 own.leads.empty() ? nullptr : own.leads.data(), keep);
  }

  const Catalog& catalog_;
  Window query_;
  std::optional<std::int64_t> delay_;
  std::size_t time_column_;
  std::vector<RankedRows> given_;
  std::vector<WindowWorker> all_;
  bool has_begun_ = false;
  bool adds_locally_ = false;
};

}  // namespace

bool can_share_out(const Window& query) {
  // The workers' output is held until the end of a round, and a row gives this many times its size at most.
  constexpr std::int64_t kMostWindowsPerRow = 64;
  // A late row's key must not be computed, and only its owner can tell that it is late.
  const auto is_plain = [](const Expression& key) { return key.kind == Expression::Kind::Column; };
  return !query.keys.empty() && std::ranges::all_of(query.keys, is_plain) &&
         (!query.time || query.slide <= 0 || query.size / query.slide <= kMostWindowsPerRow);
}

StagePointer make_parallel_windows(const Catalog& catalog, Job& job, const Schema& input, const Window& query) {
  return std::make_unique<ParallelWindows>(catalog, job, input, query);
}

}  // namespace lanefold
