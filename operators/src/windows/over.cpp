/// OVER windows. Rows wait in a store until the watermark passes them, then enter their key's frame in time order.
///
/// Without keys, a frame of rows has a faster way for as long as the rows come in order. They then wait in their own
/// batches and go through each call's slider. Only the frame itself is stored, so that the usual way can take over.
#include <algorithm>
#include <numeric>

#include "aggregation/keyed_stage.hpp"
#include "windows/event_clock.hpp"
#include "windows/frame_call.hpp"
#include "windows/ordered_rows.hpp"
#include "windows/waiting_rows.hpp"

namespace lanefold {
namespace {

class OverStage final : public KeyedStage {
 public:
  OverStage(Binder& binder, const Over& query)
      : KeyedStage(binder, query.keys, query.idle_ttl),
        clock_(input_, query.time),
        unit_(query.unit),
        preceding_(query.preceding),
        late_rows_(job().counters["late_rows"]),
        readers_(input_.fields.size()),
        ordered_(clock_.column()),
        ties_are_late_(query.time.watermark_delay == 0),
        out_(input_) {
    if (input_.updating) throw Error("an OVER window cannot take input with retractions");
    if (preceding_) check_duration("preceding", *preceding_, 0);
    output_ = input_;
    Schema stored = input_;
    identity_ = "over " + join(query.calls) + key_identity(query.keys) + " on " + query.time.column +
                (unit_ == FrameUnit::Rows ? ", rows " : ", range ") +
                (preceding_ ? std::to_string(*preceding_) : "unbounded") + " of " + to_string(Type::row(input_.fields));
    for (const Expression& call : query.calls) {
      calls_.push_back(std::make_unique<FrameCall>(binder, call, preceding_.has_value(), stored.fields));
      calls_.back()->calls().add_fields(output_.fields);
      identity_ += calls_.back()->calls().identity();
    }
    store_ = Output(stored).columns;
    slides_ = query.keys.empty() && unit_ == FrameUnit::Rows && preceding_ && *preceding_ < kMostSlidingRows &&
              !expires() && !by_row() && binder.all_deterministic() &&
              std::ranges::all_of(calls_, [](const auto& call) { return call->start_slider(1); });
    for (const auto& call : calls_) call->stop_slider();
  }

  void explain(std::string& text) const override {
    KeyedStage::explain(text);
    for (const auto& call : calls_) call->calls().explain(text);
  }

  std::size_t bytes() const override {
    std::size_t total = KeyedStage::bytes() + waiting_.bytes() + ordered_.bytes() + capacity_bytes(keys_);
    for (const Key& key : keys_) total += key.frame.bytes();
    for (const ColumnBuilder& column : store_) total += column.bytes();
    for (const auto& call : calls_) total += call->bytes();
    return total;
  }

  void push(const Input& input, const Sink& sink) override {
    sink_ = &sink;
    begin_batch();
    if (!push_ordered(input) && input.batch.size > 0) {
      store_ordered();
      take_all(input);
    }
    flush();
    end_batch();
  }

  bool advance_watermark(std::int64_t watermark, const Sink& sink) override {
    sink_ = &sink;
    advanced_ = clock_.advance(watermark) || advanced_;
    release();
    release_ordered();
    flush();
    return true;
  }

  void finish(const Sink& sink) override {
    advanced_ = true;
    advance_watermark(std::numeric_limits<std::int64_t>::max(), sink);
  }

  void close() override {
    KeyedStage::close();
    for (const auto& call : calls_) call->calls().close();
  }

  void prepare_to_save() override {
    store_ordered();
    stop_sliding();
  }
  void save(const Sink& states) override {
    for (const auto& call : calls_) call->check_savable();
    view_store();
    waiting_by_key_ = waiting_.sorted_by_key();
    KeyedStage::save(states);
    waiting_by_key_ = {};
  }
  void restore(const Batch& states) override {
    KeyedStage::restore(states);
    view_store();
    for (const GroupId key : std::exchange(restored_, {})) {
      for (const Held& held : keys_[key].frame) change(held.row, key, 1, Step::None, true);
    }
    apply_changes(true);
  }
  void save_shared(Writer& writer) const override { writer.write(std::pair(clock_.watermark(), arrivals_)); }
  void restore_shared(Reader& reader) override {
    clock_.advance(reader.read<std::int64_t>());
    arrivals_ = std::max(arrivals_, reader.read<std::uint64_t>());
  }

 private:
  struct Held {
    std::int64_t time;
    std::uint32_t row;
  };
  struct Key {
    std::int64_t last_emitted = kBeforeAllTimes;
    std::size_t waiting = 0;
    Fifo<Held> frame;  ///< Stays empty if the frame is unbounded.
  };

  /// Above this, a slider's ring would be too much to set aside before the rows are there.
  static constexpr std::int64_t kMostSlidingRows = std::int64_t{1} << 22;

  std::size_t frame_rows() const { return static_cast<std::size_t>(*preceding_) + 1; }

  /// Takes a batch whose rows are in order, come after all earlier rows, and are none of them late.
  bool push_ordered(const Input& input) {
    if (!slides_) return false;
    const auto last =
        ordered_.last_time_if_ordered(input.batch, std::max(highest_, clock_.watermark() + 1), ties_are_late_ ? 1 : 0);
    if (!last) return false;
    only_key();
    ordered_.push(input);
    highest_ = *last;
    advanced_ = clock_.observe(*last) || advanced_;
    release();
    release_ordered();
    if (ordered_.borrows()) store_ordered();
    guard_memory({input, 0, input.batch.size});
    return true;
  }

  /// Hands the ordered rows to the usual way.
  void store_ordered() {
    while (const auto run = ordered_.pop(kMaxTime)) wait_for(run->input(), 0, false);
  }

  /// For ordered rows, which the watermark has already followed.
  void wait_for(const Input& input, std::size_t first, bool due) {
    for (; first < input.batch.size; first += kBlockRows) {
      const Slice slice{input, first, std::min(kBlockRows, input.batch.size - first)};
      for (std::size_t row = first; row < first + slice.size; ++row)
        wait(0, ordered_.time_at(input.batch, row), arrivals_++);
      store_whole(slice);
      advanced_ = advanced_ || due;
      if (due) release();
    }
  }

  void release_ordered() {
    while (const auto run = ordered_.pop(clock_.watermark())) {
      // Changing ways costs a frame's worth of work, so it waits until as many rows have come in order.
      ordered_streak_ += static_cast<std::int64_t>(run->batch.size);
      if (!sliding_ && ordered_streak_ > *preceding_) start_sliding();
      const std::size_t done = sliding_ ? slide(run->input()) : 0;
      if (done < run->batch.size) stop_sliding();
      wait_for(run->input(), done, true);
    }
  }

  void start_sliding() {
    sliding_ = true;
    view_store();
    bool primed = true;
    for (const auto& call : calls_) call->start_slider(frame_rows());
    const auto prime = [&] {
      for_only_key([&] {
        for (const auto& call : calls_) primed = primed && (changes_.size == 0 || call->prime_slider(changes_, views_));
      });
      changes_.size = 0;
    };
    changes_.signs.fill(1);
    for (const Held& held : keys_[0].frame) {
      changes_.rows[changes_.size++] = held.row;
      if (changes_.size == kBlockRows) prime();
    }
    prime();
    if (!primed) stop_sliding();
  }

  /// Builds the calls' own states anew from the stored frame.
  void stop_sliding() {
    if (!std::exchange(sliding_, false)) return;
    ordered_streak_ = -4 * *preceding_;
    view_store();
    for (const auto& call : calls_) {
      call->stop_slider();
      call->forget(0);
    }
    for (const Held& held : keys_[0].frame) change(held.row, 0, 1, Step::None);
    apply_changes(false);
  }

  /// Gives the results of as many rows as every slider accepts, and returns how many that is.
  std::size_t slide(const Input& input) {
    flush();
    const std::size_t size = input.batch.size;
    for (const auto& call : calls_) call->results().columns[0].reserve(size);
    std::size_t done = 0;
    for_only_key([&] {
      for (; done < size; done += kBlockRows) {
        const Slice slice{input, done, std::min(kBlockRows, size - done)};
        if (!std::ranges::all_of(calls_, [&](const auto& call) { return call->slider_accepts(slice); })) break;
        for (const auto& call : calls_) call->slide();
      }
    });
    done = std::min(done, size);
    if (done == 0) return 0;
    Batch rows = input.batch.slice(0, done);
    keep_frame({rows, input.rows_before});
    rows.kinds.reset();
    for (Column& column : rows.columns) {
      if (!column.owner) column = to_plain(column);
    }
    give(std::move(rows));
    return done;
  }

  /// Makes the last rows that slid the stored frame.
  void keep_frame(const Input& input) {
    const std::size_t size = input.batch.size;
    Key& key = keys_[0];
    for (std::size_t first = size - std::min(size, frame_rows()); first < size; first += kBlockRows) {
      const Slice slice{input, first, std::min(kBlockRows, size - first)};
      for (std::size_t row = first; row < first + slice.size; ++row)
        key.frame.push({ordered_.time_at(input.batch, row), next_row()});
      store_whole(slice);
    }
    for (; key.frame.size() > frame_rows(); --held_) key.frame.pop();
    key.last_emitted = key.frame.back().time;
    arrivals_ += size;
    sweep_store();
  }

  template <class Action>
  void for_only_key(Action action) {
    locating_errors([&](std::size_t) { return describe_key(0); }, action);
  }

  void take_all(const Input& input) {
    for (std::size_t first = 0; first < input.batch.size;) {
      Slice slice{input, first, std::min(kBlockRows, input.batch.size - first)};
      slice.size = take_rows(slice);
      release();
      guard_memory(slice);
      first += slice.size;
    }
  }

  /// Stores rows, up to one that can be judged only after the rows before the watermark are out. Returns how many.
  std::size_t take_rows(const Slice& whole) {
    const void* times = clock_.read(whole);
    RowBits behind{};
    std::size_t size = 0;
    for (; size < whole.size; ++size) {
      const std::int64_t time = EventClock::checked(load<std::int64_t>(times, size), whole.input, whole.first + size);
      if (time <= clock_.watermark()) {
        if (preceding_ && advanced_) break;
        behind[size / 64] |= std::uint64_t{1} << (size % 64);
      }
      advanced_ = clock_.observe(time) || advanced_;
    }
    const Slice slice{whole.input, whole.first, size};
    const GroupId* keys = by_row() ? nullptr : look_up(slice, nullptr);
    RowBits kept{};
    std::array<std::uint32_t, kBlockRows> rows;
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < size; ++row) {
      const auto time = load<std::int64_t>(times, row);
      const GroupId key = by_row() ? look_up_row(slice.input, slice.first + row) : keys[row];
      if (has_row(behind.data(), row) && (!preceding_ || time <= keys_[key].last_emitted)) {
        ++late_rows_;
        continue;
      }
      wait(key, time, arrivals_++);
      kept[row / 64] |= std::uint64_t{1} << (row % 64);
      rows[count++] = row;
    }
    store(slice, count == size ? nullptr : kept.data(), {rows.data(), count});
    return size;
  }

  std::uint32_t next_row() {
    if (stored_ == std::numeric_limits<std::uint32_t>::max())
      fail("the rows that an OVER window holds pass the limit of 2^32");
    ++held_;
    return stored_++;
  }

  void wait(GroupId key, std::int64_t time, std::uint64_t arrival) {
    waiting_.push({time, arrival, next_row(), key});
    highest_ = std::max(highest_, time);
    ++keys_[key].waiting;
  }

  void store(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows) {
    const auto& columns = slice.input.batch.columns;
    if (!by_row()) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        store_[i].append_rows(readers_[i].read(columns[i], slice.first, slice.size), rows);
      for (const auto& call : calls_) call->store_block(slice, active, rows, store_);
      return;
    }
    for (const std::uint32_t row : rows) {
      for (std::size_t i = 0; i < columns.size(); ++i) store_[i].append(columns[i].at(slice.first + row));
      for (const auto& call : calls_) call->store_row(slice.input, slice.first + row, store_);
    }
  }

  void store_whole(const Slice& slice) {
    std::array<std::uint32_t, kBlockRows> rows;
    std::iota(rows.begin(), rows.begin() + slice.size, 0);
    store(slice, nullptr, {rows.data(), slice.size});
  }

  void view_store() {
    views_.clear();
    for (ColumnBuilder& column : store_) views_.push_back(&column.view());
  }

  /// As in Flink, rows come out only when the watermark moves.
  void release() {
    if (!std::exchange(advanced_, false) || !waiting_.has_row_by(clock_.watermark())) return;
    stop_sliding();
    view_store();
    while (waiting_.has_row_by(clock_.watermark())) {
      const WaitingRow first = waiting_.pop();
      if (unit_ == FrameUnit::Rows || !waiting_.has_row_by(first.time)) {
        enter(first, Step::Emit);
        continue;
      }
      // In a RANGE frame, rows of one time all see each other.
      ties_.assign(1, first);
      while (waiting_.has_row_by(first.time)) ties_.push_back(waiting_.pop());
      for (const WaitingRow& tie : ties_) enter(tie, Step::None);
      for (const WaitingRow& tie : ties_) change(tie.row, tie.key, 0, Step::Emit);
    }
    apply_changes(false);
    sweep_store();
  }

  void enter(const WaitingRow& entering, Step step) {
    Key& key = keys_[entering.key];
    key.last_emitted = entering.time;
    --key.waiting;
    if (preceding_) {
      const auto has_left = [&] {
        return unit_ == FrameUnit::Rows ? key.frame.size() > static_cast<std::size_t>(*preceding_)
                                        : key.frame.front().time < entering.time - *preceding_;
      };
      for (; key.frame.size() > 0 && has_left(); key.frame.pop(), --held_)
        change(key.frame.front().row, entering.key, -1, Step::None);
      key.frame.push({entering.time, entering.row});
    } else {
      --held_;
    }
    change(entering.row, entering.key, 1, step);
  }

  void change(std::uint32_t row, GroupId key, std::int8_t sign, Step step, bool replaying = false) {
    const std::size_t i = changes_.size++;
    changes_.rows[i] = row;
    changes_.keys[i] = key;
    changes_.signs[i] = sign;
    changes_.steps[i] = step;
    if (changes_.size == kBlockRows) apply_changes(replaying);
  }

  void apply_changes(bool replaying) {
    if (changes_.size == 0) return;
    locating_errors([&](std::size_t i) { return describe_key(changes_.keys[i]); },
                    [&] {
                      for (const auto& call : calls_) call->apply(changes_, views_, replaying);
                    });
    std::size_t count = 0;
    for (std::size_t i = 0; i < changes_.size; ++i) {
      changes_.rows[count] = changes_.rows[i];
      count += changes_.steps[i] == Step::Emit ? 1 : 0;
    }
    if (out_.size >= kBlockRows && out_.size < 2 * kBlockRows) {
      for (ColumnBuilder& column : out_.columns) column.reserve(kOutputRows);  // Many more are likely.
    }
    for (std::size_t i = 0; i < out_.columns.size(); ++i)
      out_.columns[i].append_rows(*views_[i], {changes_.rows.data(), count});
    out_.size += count;
    changes_.size = 0;
    if (out_.is_full()) flush();
  }

  void flush() {
    out_.flush([&](Batch rows) { give(std::move(rows)); });
  }

  void give(Batch rows) {
    for (const auto& call : calls_) rows.columns.push_back(call->results().columns[0].finish());
    (*sink_)(std::move(rows));
  }

  /// Copies the rows that are still waiting or in a frame to a new store, once most are neither.
  void sweep_store() {
    if (stored_ <= 2 * held_ + keys_.size() + 8 * kBlockRows) return;
    std::vector<std::uint32_t> kept;
    kept.reserve(held_);
    const auto renumber = [&](std::uint32_t& row) {
      kept.push_back(std::exchange(row, static_cast<std::uint32_t>(kept.size())));
    };
    for (Key& key : keys_) {
      for (Held& held : key.frame) renumber(held.row);
    }
    waiting_.for_each([&](WaitingRow& waiting) { renumber(waiting.row); });
    for (ColumnBuilder& column : store_) column.keep_rows(kept);
    stored_ = static_cast<std::uint32_t>(kept.size());
  }

  void grow_keys(std::size_t count) override {
    grow_to(keys_, count);
    for (const auto& call : calls_) call->grow(count);
  }
  void keep_keys(std::span<const GroupId> keys) override {
    std::vector<GroupId> renumbered(keys_.size());
    for (GroupId key = 0; key < keys.size(); ++key) renumbered[keys[key]] = key;
    waiting_.for_each([&](WaitingRow& waiting) { waiting.key = renumbered[waiting.key]; });
    keep_only(keys_, keys);
    for (const auto& call : calls_) call->keep(keys);
  }
  bool expire_key(GroupId key) override {
    if (keys_[key].waiting > 0) return false;
    held_ -= keys_[key].frame.size();
    keys_[key] = {};
    for (const auto& call : calls_) call->forget(key);
    return true;
  }

  void save_key(GroupId id, Writer& writer) override {
    const auto save_row = [&](std::int64_t time, std::uint32_t row) {
      writer.write_signed(time);
      for (const Column* column : views_) writer.write(Value(column->at(row)));
    };
    const Key& key = keys_[id];
    writer.write_signed(key.last_emitted);
    writer.write_count(key.frame.size());
    for (const Held& held : key.frame) save_row(held.time, held.row);
    writer.write_count(key.waiting);
    for (const WaitingRow& waiting : std::ranges::equal_range(waiting_by_key_, id, {}, &WaitingRow::key)) {
      writer.write_count(waiting.arrival);
      save_row(waiting.time, waiting.row);
    }
    for (const auto& call : calls_) call->save(id, writer);
  }

  void restore_key(GroupId id, Reader& reader) override {
    const auto restore_row = [&] {
      const std::int64_t time = reader.read_signed();
      Reader::require(time >= -kMaxTime && time <= kMaxTime);
      for (ColumnBuilder& column : store_) column.append(reader.read<Value>());
      return time;
    };
    keys_[id].last_emitted = reader.read_signed();
    for (std::size_t left = reader.read_size(); left > 0; --left) keys_[id].frame.push({restore_row(), next_row()});
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      const std::uint64_t arrival = reader.read_count();
      wait(id, restore_row(), arrival);
    }
    for (const auto& call : calls_) call->restore(id, reader);
    restored_.push_back(id);
  }

  EventClock clock_;
  FrameUnit unit_;
  std::optional<std::int64_t> preceding_;
  std::int64_t& late_rows_;
  std::vector<std::unique_ptr<FrameCall>> calls_;
  bool advanced_ = false;  ///< The watermark has moved since rows were last released.

  std::vector<ColumnBuilder> store_;  ///< The input's columns, then each call's arguments.
  std::vector<const Column*> views_;
  std::vector<BlockReader> readers_;
  std::uint32_t stored_ = 0;
  std::size_t held_ = 0;  ///< The stored rows that are waiting or in a frame.
  std::uint64_t arrivals_ = 0;
  WaitingRows waiting_;
  PageVector<Key> keys_;

  OrderedRows ordered_;  ///< They come after every waiting row.
  bool ties_are_late_;
  bool slides_ = false;
  bool sliding_ = false;  ///< The sliders hold the frame, and the calls' own states are out of date.
  std::int64_t highest_ = kBeforeAllTimes;
  std::int64_t ordered_streak_ = 0;

  FrameChanges changes_;
  std::vector<WaitingRow> ties_;
  std::vector<WaitingRow> waiting_by_key_;
  std::vector<GroupId> restored_;
  Output out_;
  const Sink* sink_ = nullptr;
};

}  // namespace

StagePointer make_stage(Binder& binder, const Over& query) { return std::make_unique<OverStage>(binder, query); }

}  // namespace lanefold
