/// Without keys, a frame of rows has a faster way for as long as the rows come in order. They then wait in their own
/// batches and go through each call's slider. Only the frame itself is stored, so that the usual way can take over.
#include <algorithm>

#include "windows/ordered_rows.hpp"
#include "windows/over_stage.hpp"

namespace lanefold {
namespace {

class SlidingOver final : public OverStage {
 public:
  SlidingOver(Binder& binder, const Over& query) : OverStage(binder, query), ordered_(clock_.column()) {
    slides_ = preceding_ && *preceding_ < kMostSlidingRows && !expires() && !by_row() && binder.all_deterministic() &&
              std::ranges::all_of(calls_, [](const auto& call) { return call->start_slider(1); });
    for (const auto& call : calls_) call->stop_slider();
  }

  std::size_t bytes() const override { return OverStage::bytes() + ordered_.bytes(); }

  void prepare_to_save() override {
    store_ordered();
    stop_sliding();
  }

 private:
  /// Above this, a slider's ring would be too much to set aside before the rows are there.
  static constexpr std::int64_t kMostSlidingRows = std::int64_t{1} << 22;

  std::size_t frame_rows() const { return static_cast<std::size_t>(*preceding_) + 1; }

  void take(const Input& input) override {
    if (push_ordered(input) || input.batch.size == 0) return;
    store_ordered();
    OverStage::take(input);
  }
  void catch_up() override {
    release();
    release_ordered();
  }
  void prepare_to_release() override { stop_sliding(); }

  /// Takes a batch whose rows are in order, come after all earlier rows, and are none of them late.
  bool push_ordered(const Input& input) {
    if (!slides_) return false;
    const auto last = ordered_.last_time_if_ordered(input.batch, std::max(highest_, clock_.watermark() + 1));
    if (!last) return false;
    only_key();
    ordered_.push(input);
    highest_ = *last;
    advanced_ = clock_.observe(*last) || advanced_;
    catch_up();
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

  OrderedRows ordered_;  ///< They come after every waiting row.
  bool slides_ = false;
  bool sliding_ = false;  ///< The sliders hold the frame, and the calls' own states are out of date.
  std::int64_t ordered_streak_ = 0;
};

}  // namespace

StagePointer make_stage(Binder& binder, const Over& query) {
  if (query.keys.empty() && query.unit == FrameUnit::Rows) return std::make_unique<SlidingOver>(binder, query);
  return std::make_unique<OverStage>(binder, query);
}

}  // namespace lanefold
