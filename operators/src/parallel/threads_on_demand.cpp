/// Sharing keys out costs time for every row, which threads win back only on a large input. So a stage starts on one
/// thread. Once enough rows have come, in a batch that is worth threads, its state moves to one that has them all.
#include "parallel/workers.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kRowsWorthSharingKeys = 256 * kBlockRows;

class ThreadsOnDemand final : public Stage {
 public:
  ThreadsOnDemand(StagePointer alone, std::size_t threads, std::function<StagePointer()> make_shared)
      : Stage(alone->input()), stage_(std::move(alone)), threads_(threads), make_shared_(std::move(make_shared)) {
    output_ = stage_->output();
    identity_ = stage_->identity();
  }

  void explain(std::string& text) const override {
    stage_->explain(text);
    text += "  on " + std::to_string(threads_) + " threads\n";
  }
  std::size_t bytes() const override { return stage_->bytes(); }

  Workers* workers() override { return stage_->workers(); }
  void push(const Input& input, const Sink& sink) override {
    if (rows_ + input.batch.size >= kRowsWorthSharingKeys && input.batch.size >= kRowsWorthThreads) share();
    rows_ += input.batch.size;
    stage_->push(input, sink);
  }
  bool advance_watermark(std::int64_t watermark, const Sink& sink) override {
    return stage_->advance_watermark(watermark, sink);
  }
  std::int64_t watermark() const override { return stage_->watermark(); }
  void finish(const Sink& sink) override { stage_->finish(sink); }
  void close() override { stage_->close(); }

  std::vector<Field> key_fields() const override { return stage_->key_fields(); }
  void prepare_to_save() override { stage_->prepare_to_save(); }
  void save(const Sink& states) override { stage_->save(states); }
  void restore(const Batch& states) override { stage_->restore(states); }
  void save_shared(Writer& writer) const override { stage_->save_shared(writer); }
  /// A job that is restored is a long one.
  void restore_shared(Reader& reader) override {
    share();
    stage_->restore_shared(reader);
  }

 private:
  void share() {
    if (!make_shared_) return;
    const std::function<StagePointer()> make = std::exchange(make_shared_, nullptr);
    std::vector<Batch> states;
    stage_->prepare_to_save();
    try {
      if (rows_ > 0) stage_->save([&](Batch batch) { states.push_back(std::move(batch)); });
    } catch (const Error&) {
      return;  // State that cannot be saved stays where it is.
    }
    Writer shared;
    stage_->save_shared(shared);
    std::exchange(stage_, make())->close();
    Reader reader(shared.bytes());
    stage_->restore_shared(reader);
    for (Batch& batch : states) stage_->restore(std::exchange(batch, {}));
  }

  StagePointer stage_;
  std::size_t threads_;
  std::function<StagePointer()> make_shared_;
  std::size_t rows_ = 0;
};

}  // namespace

StagePointer with_threads_on_demand(StagePointer alone, std::size_t threads,
                                    std::function<StagePointer()> make_shared) {
  return std::make_unique<ThreadsOnDemand>(std::move(alone), threads, std::move(make_shared));
}

}  // namespace lanefold
