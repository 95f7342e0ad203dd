#include "aggregate/emit/emitter.hpp"

namespace lanefold {
namespace {

class ChangeEmitter : public Emitter {
 public:
  ChangeEmitter(const Groups& groups, std::unique_ptr<Changelog> changelog)
      : Emitter(groups), changelog_(std::move(changelog)) {}
  Changelog* changelog() const final { return changelog_.get(); }

 protected:
  std::unique_ptr<Changelog> changelog_;
};

/// Flink's exact changelog.
class RowEmitter final : public ChangeEmitter {
 public:
  using ChangeEmitter::ChangeEmitter;

  void touch(const Slice& slice, const GroupId* groups) override { changelog_->prepare({groups, slice.size}); }

  void apply(const Slice& slice, const Update& update, Admission* admission) override {
    std::array<Step, kBlockRows> steps;
    steps.fill(Step::Emit);
    if (admission != nullptr) {
      for_each_row(complement(admission->active(), slice.size).data(), slice.size,
                   [&](std::size_t row) { steps[row] = Step::None; });
      for (const std::uint32_t row : admission->emptying) steps[row] = Step::Retire;
    }
    groups_.calls.scan(slice, update, steps.data());
    record(slice, update.groups == nullptr ? kGroupZero.data() : update.groups, steps.data());
  }

  void follow_row(const Slice& row, GroupId group, bool emptied) override {
    emptied ? groups_.calls.retire(group) : groups_.calls.emit({&group, 1});
    const Step step = emptied ? Step::Retire : Step::Emit;
    record(row, &group, &step);
  }

  bool end_block(const Sink& sink) override {
    changelog_->write();
    if (changelog_->output().is_full() && !changelog_->notes_origins()) end_batch(sink);
    return true;
  }
  void end_batch(const Sink& sink) override { changelog_->output().flush(sink); }

 private:
  void record(const Slice& slice, const GroupId* groups, const Step* steps) {
    std::array<std::uint32_t, kBlockRows> origins;
    for (std::size_t row = 0; changelog_->notes_origins() && row < slice.size; ++row)
      origins[row] = static_cast<std::uint32_t>(slice.input.origin(slice.first + row));
    changelog_->record({groups, slice.size}, steps, origins.data());
  }
};

/// One net change for each group that a batch touched, in the order of first touch.
class BatchEmitter final : public ChangeEmitter {
 public:
  BatchEmitter(const Groups& groups, std::unique_ptr<Changelog> changelog, bool merges)
      : ChangeEmitter(groups, std::move(changelog)), merges_(merges), is_touched_(groups.keys.table().add<bool>()) {}

  void touch(const Slice& slice, const GroupId* groups) override {
    std::array<std::uint8_t, kBlockRows> is_first;
    const Strided<bool> is_touched = groups_.keys.table()[is_touched_];
    for (std::size_t row = 0, rows = slice.size; row < rows; ++row)
      is_first[row] = std::exchange(is_touched[groups[row]], true) ? 0 : 1;
    std::array<std::uint32_t, kBlockRows> firsts;
    const std::size_t count = list_marked(is_first, slice.size, firsts.data());
    const std::size_t known = touched_.size();
    touched_.resize(known + count);
    for (std::size_t i = 0; i < count; ++i) touched_[known + i] = groups[firsts[i]];
    for (std::size_t i = 0; changelog_->notes_origins() && i < count; ++i)
      origins_.push_back(static_cast<std::uint32_t>(slice.input.origin(slice.first + firsts[i])));
    changelog_->prepare(std::span(touched_).subspan(known));
  }

  bool end_block(const Sink& /*sink*/) override { return false; }

  /// The changes stay in one batch, so that the next operator sees them as one too.
  void end_batch(const Sink& sink) override {
    steps_.assign(touched_.size(), Step::Emit);
    const Strided<bool> is_touched = groups_.keys.table()[is_touched_];
    for (const GroupId group : touched_) is_touched[group] = false;
    std::vector<GroupId> live;
    live.reserve(touched_.size());
    for (std::size_t i = 0; i < touched_.size(); ++i) {
      if (groups_.is_live(touched_[i])) {
        live.push_back(touched_[i]);
        continue;
      }
      steps_[i] = changelog_->is_shown(touched_[i]) ? Step::Retire : Step::None;
      // An incremental function's retirement is an emission too, and must take its turn.
      if (steps_[i] == Step::None || !groups_.calls.is_incremental()) continue;
      groups_.emit(live);
      live.clear();
      retire(touched_[i]);
    }
    groups_.emit(live);
    changelog_->record(touched_, steps_.data(), origins_.data());
    changelog_->write();
    touched_.clear();
    origins_.clear();
    changelog_->output().flush(sink);
  }

 private:
  void retire(GroupId group) {
    groups_.for_keys({&group, 1}, [&] {
      Writer kept;
      if (merges_) groups_.calls.save(group, kept);
      groups_.calls.retire(group);
      Reader reader(kept.bytes());
      if (merges_) groups_.calls.merge_saved(group, reader);
    });
  }

  bool merges_;
  GroupTable::Field<bool> is_touched_;
  std::vector<GroupId> touched_;
  std::vector<std::uint32_t> origins_;
  std::vector<Step> steps_;
};

}  // namespace

void Emitter::apply(const Slice& slice, const Update& update, Admission* admission) {
  if (admission != nullptr && !admission->emptying.empty()) {
    groups_.live->cancel_before_emptying(update.groups, *admission);
    for (const std::uint32_t row : admission->emptying)
      groups_.calls.reset(update.groups == nullptr ? 0 : update.groups[row]);
  }
  groups_.calls.update(slice, update);
}

std::unique_ptr<Emitter> make_row_emitter(const Groups& groups, std::unique_ptr<Changelog> changelog) {
  return std::make_unique<RowEmitter>(groups, std::move(changelog));
}

std::unique_ptr<Emitter> make_batch_emitter(const Groups& groups, std::unique_ptr<Changelog> changelog, bool merges) {
  return std::make_unique<BatchEmitter>(groups, std::move(changelog), merges);
}

}  // namespace lanefold
