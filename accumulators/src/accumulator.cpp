#include <lanefold/accumulator.hpp>

#include <lanefold/frame_rows.hpp>

namespace lanefold {

const std::int8_t* mask_signs(const std::int8_t* signs, const std::uint64_t* bits, std::size_t rows,
                              std::array<std::int8_t, kBlockRows>& out) {
  if (bits == nullptr) return signs;
  std::array<std::int8_t, kBlockRows> kept;
  unpack_bits(bits, rows, signs == nullptr ? out.data() : kept.data());
  for (std::size_t row = 0; signs != nullptr && row < rows; ++row)
    out[row] = static_cast<std::int8_t>(signs[row] & -kept[row]);
  return out.data();
}

RowBits rows_with_sign(const std::int8_t* signs, std::size_t rows) {
  RowBits bits{};
  pack_bits(signs, rows - rows % 8, bits.data());
  for (std::size_t row = rows - rows % 8; row < rows; ++row)
    bits[row / 64] |= static_cast<std::uint64_t>(signs[row] & 1) << (row % 64);
  return bits;
}

void Accumulator::reset_each(std::span<const GroupId> groups) {
  for (const GroupId group : groups) reset(group);
}

void Accumulator::merge_each(std::span<const GroupId> into, std::span<const GroupId> from) {
  for_each_position(into.size(), [&](std::size_t i) { merge(into[i], from[i]); });
}

void Accumulator::combine(std::span<const GroupId> /*into*/, const Accumulator& /*other*/,
                          std::span<const GroupId> /*from*/) {
  fail("its states cannot be combined");
}

std::unique_ptr<FrameMerger> Accumulator::make_frame_merger(GroupTable& /*keys*/) { return nullptr; }

GroupRows Accumulator::without_nulls(GroupRows rows) {
  if (rows.size > kBlockRows) fail("a block has at most 1024 rows");
  rows.signs = mask_signs(rows.signs, complete_rows(rows.arguments, rows.size, nullptr), rows.size, signs_);
  return rows;
}

}  // namespace lanefold
