/// A moving frame of terms: each limb's total gains the row that enters and loses the row that leaves.
#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

class SumAccumulator::LimbSlider final : public Slider {
 public:
  LimbSlider(SumAccumulator& call, std::size_t frame) : call_(call), sums_(*call.sums_), frame_(frame) {}

  bool accepts(const GroupRows& unmasked) override {
    const GroupRows rows = call_.without_nulls(unmasked);
    // Only a new slider may get new units, which then suit the data as it is.
    if (!rings_.empty()) call_.misfits_seen_ = 0;
    call_.cut(rows);
    bool fits = call_.misfits_.empty();
    if (!fits) call_.misfits_seen_ += kBlockRows;
    while (rings_.size() < sums_.limb_count()) rings_.push_back({PageVector<std::int64_t>(frame_)});
    for (std::size_t limb = 0; fits && limb < rings_.size(); ++limb) fits = move(limb, rows.size);
    sums_.end_block();
    rows_ = rows.size;
    next_ = (next_ + rows.size) % frame_;
    return fits;
  }

  void slide(ColumnBuilder* out) override {
    if (out != nullptr) call_.write_totals(rows_, *out);
  }

 private:
  struct Ring {
    PageVector<std::int64_t> amounts;  ///< Of the frame's rows.
    std::int64_t total = 0;
  };

  bool move(std::size_t limb, std::size_t rows) {
    const std::int64_t* __restrict entering = sums_.amounts(limb);
    std::int64_t* __restrict totals = sums_.running(limb);
    std::int64_t total = rings_[limb].total;
    for (std::size_t row = 0, at = next_; row < rows; at = 0) {
      const std::size_t count = std::min(rows - row, frame_ - at);
      std::int64_t* __restrict ring = &rings_[limb].amounts[at];
#pragma GCC unroll 4
      for (const std::size_t end = row + count; row < end; ++row, ++ring) {
        const auto amount = load<std::int64_t>(entering, row);
        if (__builtin_add_overflow(total, amount - *ring, &total)) [[unlikely]]
          return false;
        *ring = amount;
        totals[row] = total;
      }
    }
    rings_[limb].total = total;
    return true;
  }

  SumAccumulator& call_;
  SumTable& sums_;
  std::size_t frame_;
  std::vector<Ring> rings_;  ///< For each limb.
  std::size_t next_ = 0;
  std::size_t rows_ = 0;
};

std::unique_ptr<Slider> SumAccumulator::make_slider(std::size_t frame) {
  return std::make_unique<LimbSlider>(*this, frame);
}

}  // namespace lanefold
