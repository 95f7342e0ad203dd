/// A moving frame of terms: each limb's total gains the row that enters and loses the row that leaves.
#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

class SumAccumulator::LimbSlider final : public Slider {
 public:
  LimbSlider(SumAccumulator& sums, std::size_t frame)
      : sums_(sums), frame_(frame), ring_(sums.limb_count_ * frame), totals_(sums.limb_count_ * kLimbStride) {}

  bool accepts(const GroupRows& unmasked) override {
    const GroupRows rows = sums_.without_nulls(unmasked);
    sums_.prepare_limbs(rows);
    if (!sums_.cut_into_limbs(rows)) {
      const std::int64_t* misfit = sums_.limb_column(sums_.limb_count_);
      for (std::size_t row = 0; row < rows.size; ++row) {
        if (misfit[row] != 0 && rows.sign(row) != 0) return refuse(rows);
      }
    }
    // Once the frame is full of rows that all count, a count stays as it is.
    const bool counts_change = rows.signs != nullptr || counted_ < frame_ + 2 * kBlockRows;
    counted_ = rows.signs == nullptr ? counted_ + rows.size : 0;
    for (std::size_t limb = 0; limb < sums_.limb_count_; ++limb) {
      const bool is_count = sums_.limb_kinds_[limb] == TermKind::Count;
      if (!is_count || counts_change) {
        if (!(rows.signs == nullptr ? move<false>(limb, rows) : move<true>(limb, rows))) return refuse(rows);
      } else if (!filled_) {
        std::fill_n(&totals_[limb * kLimbStride], kBlockRows, running_[limb]);
      }
    }
    filled_ = !counts_change;
    rows_ = rows.size;
    next_ = (next_ + rows.size) % frame_;
    return true;
  }

  void slide(ColumnBuilder* out) override {
    if (out != nullptr) sums_.write_totals(totals_.data(), rows_, *out);
  }

 private:
  /// The next slider gets units that suit the data as it is now.
  bool refuse(const GroupRows& rows) {
    sums_.misfits_ += kBlockRows;
    sums_.adapt(rows);
    return false;
  }

  template <bool Masked>
  bool move(std::size_t limb, const GroupRows& rows) {
    const std::int64_t* __restrict entering = sums_.limb_column(limb);
    std::int64_t* __restrict totals = &totals_[limb * kLimbStride];
    std::int64_t total = running_[limb];
    for (std::size_t row = 0, at = next_; row < rows.size; at = 0) {
      const std::size_t count = std::min(rows.size - row, frame_ - at);
      std::int64_t* __restrict ring = &ring_[limb * frame_ + at];
      const std::int8_t* const signs = rows.signs;
#pragma GCC unroll 4
      for (const std::size_t end = row + count; row < end; ++row, ++ring) {
        const std::int64_t amount = Masked ? entering[row] & -std::int64_t{signs[row]} : entering[row];
        std::int64_t change = 0;
        if (__builtin_sub_overflow(amount, *ring, &change) || __builtin_add_overflow(total, change, &total))
            [[unlikely]]
          return false;
        *ring = amount;
        totals[row] = total;
      }
    }
    running_[limb] = total;
    return true;
  }

  SumAccumulator& sums_;
  std::size_t frame_;
  PageVector<std::int64_t> ring_;    ///< For each limb, the frame's rows.
  PageVector<std::int64_t> totals_;  ///< For each limb, its total after each row of the last block.
  std::array<std::int64_t, kMaxLimbs> running_{};
  std::size_t next_ = 0;
  std::size_t rows_ = 0;
  std::size_t counted_ = 0;  ///< The rows since the last one that was left out.
  bool filled_ = false;
};

std::unique_ptr<Slider> SumAccumulator::make_slider(std::size_t frame) {
  return std::make_unique<LimbSlider>(*this, frame);
}

}  // namespace lanefold
