#include "frames/frame_column.hpp"

#include <numeric>

namespace lanefold {
namespace {

void for_each_run(std::span<const std::uint32_t> slots, auto visit) {
  const auto step = std::ranges::partition_point(slots, [&](std::uint32_t slot) { return slot >= slots[0]; });
  const auto before = static_cast<std::size_t>(step - slots.begin());
  if (before > 0) visit(0, before);
  if (before < slots.size()) visit(before, slots.size() - before);
}

void gather_values(const void* from, std::size_t bytes, SlotList list, void* to) {
  if (!list.are_consecutive) return gather(from, bytes, list.slots, to);
  for_each_run(list.slots, [&](std::size_t first, std::size_t count) {
    std::memcpy(static_cast<char*>(to) + first * bytes, static_cast<const char*>(from) + list.slots[first] * bytes,
                count * bytes);
  });
}

}  // namespace

void scatter_values(const void* from, std::size_t bytes, SlotList list, void* to) {
  const std::span slots = list.slots;
  if (list.are_consecutive) {
    return for_each_run(slots, [&](std::size_t first, std::size_t count) {
      std::memcpy(static_cast<char*>(to) + slots[first] * bytes, static_cast<const char*>(from) + first * bytes,
                  count * bytes);
    });
  }
  visit_width(bytes, [&]<class T>(T) {
    const std::uint32_t* const listed = slots.data();
    const void* const source = from;  // Copies, which no store can change.
    void* const target = to;
#pragma GCC unroll 4
    for (std::size_t i = 0, end = slots.size(); i < end; ++i) store(target, listed[i], load<T>(source, i));
  });
}

FrameColumn::FrameColumn(const Type& type)
    : type_(type), width_(is_listed(type) ? sizeof(std::uint32_t) : width(type.storage())), values_(width_) {
  if (is_listed(type)) list_.emplace(type);
}

std::size_t FrameColumn::bytes() const {
  return values_.bytes() + (is_valid_ ? is_valid_->bytes() : 0) + (list_ ? list_->bytes() : 0);
}

void FrameColumn::follow(const SlotMoves& moves) {
  values_.follow(moves);
  if (is_valid_) is_valid_->follow(moves);
}

void FrameColumn::put(const Block& block, SlotList list) {
  const std::span slots = list.slots;
  if (list_) {
    if (list_->size() + slots.size() > std::numeric_limits<std::uint32_t>::max())
      fail("the rows in an OVER window's frames pass the limit of 2^30");
    std::array<std::uint32_t, kBlockRows> places;
    std::iota(places.begin(), places.begin() + slots.size(), static_cast<std::uint32_t>(list_->size()));
    list_->append_block(block, slots.size());
    return scatter_values(places.data(), width_, list, values_.data());
  }
  scatter_values(block.values, width_, list, values_.data());
  if (!is_valid_) {
    if (all_rows(block.validity, slots.size())) return;
    is_valid_.emplace(1).follow({values_.size()});
    std::memset(is_valid_->data(), 1, values_.size());
  }
  std::array<std::uint8_t, kBlockRows> flags;
  block.validity == nullptr ? flags.fill(1) : unpack_bits(block.validity, slots.size(), flags.data());
  scatter_values(flags.data(), 1, list, is_valid_->data());
}

Block FrameColumn::gather(SlotList list, Scratch& scratch) {
  const std::span slots = list.slots;
  scratch.values.reserve(slots.size() * width_);
  gather_values(values_.data(), width_, list, scratch.values.data());
  if (list_) {
    scratch.listed ? scratch.listed->clear() : void(scratch.listed.emplace(type_));
    scratch.listed->append_rows(list_->view(), {reinterpret_cast<std::uint32_t*>(scratch.values.data()), slots.size()});
    return scratch.reader.read(scratch.listed->view(), 0, slots.size());
  }
  if (!is_valid_) return {&type_, scratch.values.data()};
  std::array<std::uint8_t, kBlockRows> flags{};
  gather_values(is_valid_->data(), 1, list, flags.data());
  pack_bits(flags.data(), slots.size(), scratch.validity.data());
  return {&type_, scratch.values.data(), scratch.validity.data()};
}

void FrameColumn::sweep(Strided<Ring> rings, std::size_t keys, std::size_t rows) {
  if (!list_ || list_->size() <= 2 * rows + keys + kBlockRows) return;
  std::vector<std::uint32_t> kept;
  auto* const places = reinterpret_cast<std::uint32_t*>(values_.data());
  for (std::size_t key = 0; key < keys; ++key) {
    for (std::uint32_t position = rings[key].oldest; position != rings[key].next; ++position)
      kept.push_back(std::exchange(places[rings[key].slot(position)], static_cast<std::uint32_t>(kept.size())));
  }
  list_->keep_rows(kept);
}

}  // namespace lanefold
