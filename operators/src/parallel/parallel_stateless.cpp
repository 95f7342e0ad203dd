/// Each worker takes a run of the rows. Their outputs are handed on in order, on the calling thread.
#include <condition_variable>
#include <deque>
#include <mutex>

#include "parallel/workers.hpp"

namespace lanefold {
namespace {

/// Carries one worker's output to the calling thread. It holds only so much, so a worker that yields a lot waits.
class Channel {
 public:
  void send(Batch batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || batches_.size() < kMostBatches; });
    if (closed_) throw Error("another thread has failed");
    batches_.push_back(std::move(batch));
    changed_.notify_all();
  }

  std::optional<Batch> receive() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !batches_.empty(); });
    if (batches_.empty()) return std::nullopt;
    std::optional<Batch> batch = std::move(batches_.front());
    batches_.pop_front();
    changed_.notify_all();
    return batch;
  }

  /// `failure` is the sender's, if it has one.
  void close(const std::exception_ptr& failure = nullptr) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(closed_, true)) failure_ = failure;
    changed_.notify_all();
  }
  void rethrow_failure() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr std::size_t kMostBatches = 64;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  bool closed_ = false;
  std::exception_ptr failure_;
};

class ParallelStateless final : public Stage {
 public:
  ParallelStateless(Job& job, const Schema& input, bool multiplies, const std::function<StagePointer(Job&)>& make)
      : Stage(input), workers_(job), rows_each_(multiplies ? std::size_t{1} << 15 : std::size_t{1} << 20) {
    workers_.run_here([&](std::size_t worker) { stages_.push_back(make(workers_.job(worker))); });
    output_ = stages_[0]->output();
    identity_ = stages_[0]->identity();
  }

  void explain(std::string& text) const override {
    stages_[0]->explain(text);
    text += "  on " + std::to_string(workers_.size()) + " threads\n";
  }

  Workers* workers() override { return &workers_; }
  void push(const Input& input, const Sink& sink) override {
    if (input.batch.size < kRowsWorthThreads) {
      stages_[0]->push(input, sink);
      return workers_.collect_metrics();
    }
    const std::size_t step = rows_each_ * workers_.size();
    for (std::size_t first = 0; first < input.batch.size; first += step)
      push_part(input, first, std::min(step, input.batch.size - first), sink);
  }

  void close() override {
    workers_.run_here([&](std::size_t worker) { stages_[worker]->close(); });
  }

 private:
  void push_part(const Input& input, std::size_t first, std::size_t rows, const Sink& sink) {
    std::vector<Channel> channels(workers_.size());
    const auto work = [&](std::size_t worker, const Sink& out) {
      stages_[worker]->push(Share(input, RowRun{first, rows}.part(worker, workers_.size())).input(), out);
    };
    workers_.run(
        [&](std::size_t worker) {
          if (worker == 0) {
            work(0, sink);
            for (Channel& channel : std::span(channels).subspan(1)) {
              while (std::optional<Batch> batch = channel.receive()) sink(std::move(*batch));
              channel.rethrow_failure();
            }
            return;
          }
          try {
            work(worker, [&](Batch batch) { channels[worker].send(std::move(batch)); });
            channels[worker].close();
          } catch (...) {
            channels[worker].close(std::current_exception());
          }
        },
        [&] {
          for (Channel& channel : channels) channel.close();
        });
  }

  Workers workers_;
  std::size_t rows_each_;
  std::vector<StagePointer> stages_;
};

}  // namespace

StagePointer make_parallel_stateless(Job& job, const Schema& input, bool multiplies,
                                     const std::function<StagePointer(Job&)>& make) {
  return std::make_unique<ParallelStateless>(job, input, multiplies, make);
}

}  // namespace lanefold
