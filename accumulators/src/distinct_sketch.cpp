#include <lanefold/builtins/distinct_sketch.hpp>

#include <algorithm>
#include <numbers>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lanefold::builtins {
namespace {

/// Saved sketches rest on it, so it never changes.
template <class T>
std::uint64_t hash_of(const Type& type, T value) {
  if constexpr (MachineNumber<T>) {
    return static_cast<std::uint64_t>(
        hash64(Single<std::conditional_t<std::floating_point<T>, double, std::int64_t>>(+value)).raw);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return XXH3_64bits(value.data(), value.size());
  } else if constexpr (std::is_same_v<T, Int128>) {
    return XXH3_64bits(&value, sizeof(value));
  } else {
    Writer writer;
    writer.write(Value(Datum(type, value)).as_key());
    return XXH3_64bits(writer.bytes().data(), writer.bytes().size());
  }
}

}  // namespace

void ApproxCountDistinct::accumulate(State& sketch, const Datum& value) {
  visit_storage(value.type().storage(),
                [&]<class T>(T) { sketch.add_code(State::code_of(hash_of(value.type(), value.as<T>()))); });
}

void ApproxCountDistinct::accumulate_block(const BlockStates<State>& block) {
  const Block values = block.arguments[0];
  std::array<std::uint32_t, kBlockRows> codes;
  visit_storage(values.type->storage(), [&]<class T>(T) {
    for (std::size_t row = 0, rows = block.rows; row < rows; ++row)
      codes[row] = State::code_of(hash_of(*values.type, values.get<T>(row)));
  });
  block.for_each([&](State& sketch, std::size_t row) { sketch.add_code(codes[row]); }, 2,
                 [&](const State& sketch, std::size_t row) { return sketch.place_of(codes[row]); });
}

void DistinctSketch::add_to_set(std::uint32_t code) {
  if (2 * codes_ >= words_.size()) [[unlikely]] {
    const std::vector<std::uint32_t> old =
        std::exchange(words_, std::vector<std::uint32_t>(std::max<std::size_t>(4 * words_.size(), 16)));
    codes_ = 0;
    for (const std::uint32_t known : old) {
      if (known != 0) add_to_set(known);
    }
  }
  const std::size_t mask = words_.size() - 1;
  std::size_t slot = code >> 6 & mask;
  while (words_[slot] != 0 && words_[slot] != code) slot = (slot + 1) & mask;
  codes_ += std::exchange(words_[slot], code) == 0 ? 1 : 0;
  if (has_registers()) start_registers();
}

void DistinctSketch::start_registers() {
  const std::vector<std::uint32_t> old = std::exchange(words_, std::vector<std::uint32_t>(kRegisters / 4));
  codes_ = kMostCodes + 1;
  for (const std::uint32_t code : old) add_code(code);
}

std::vector<std::uint32_t> DistinctSketch::codes() const {
  std::vector<std::uint32_t> all = words_;
  std::erase(all, 0);
  std::ranges::sort(all);
  return all;
}

void DistinctSketch::merge(const DistinctSketch& other) {
  if (!other.has_registers()) {
    for (const std::uint32_t code : other.words_) {
      if (code != 0) add_code(code);
    }
    return;
  }
  if (!has_registers()) start_registers();
  with_rank_.clear();
  auto* const own = reinterpret_cast<std::uint8_t*>(words_.data());
  std::transform(own, own + kRegisters, other.registers(), own,
                 [](std::uint8_t a, std::uint8_t b) { return std::max(a, b); });
}

// Ertl's estimator (2017), which needs no table of biases. Registers at the highest rank take 2^50 values, and so get
// no correction of their own.
std::int64_t DistinctSketch::estimate() const {
  if (!has_registers()) return static_cast<std::int64_t>(codes_);
  if (with_rank_.empty()) {
    // Four tallies, since most registers have one of a few ranks, and each addition would wait for the last.
    std::array<std::array<std::uint32_t, kRankMask + 1>, 4> tallies{};
#pragma GCC unroll 4
    for (std::size_t index = 0; index < kRegisters; ++index) ++tallies[index % 4][registers()[index]];
    for (std::size_t rank = 0; rank <= kRankMask; ++rank)
      with_rank_.push_back(tallies[0][rank] + tallies[1][rank] + tallies[2][rank] + tallies[3][rank]);
  }
  double sum = 0;
  for (std::uint32_t rank = kHighestRank; rank > 0; --rank) sum = (sum + with_rank_[rank]) / 2;
  double power = static_cast<double>(with_rank_[0]) / kRegisters;
  double of_empty = power;
  for (int weight = 1; weight < 1 << 24; weight *= 2) of_empty += (power *= power) * weight;
  return std::llround(
      std::min(kRegisters / (2 * std::numbers::ln2) * kRegisters / (sum + kRegisters * of_empty), 0x1p62));
}

void DistinctSketch::save(Writer& writer) const {
  writer.write(has_registers());
  has_registers() ? writer.write_raw({reinterpret_cast<const char*>(registers()), kRegisters}) : writer.write(codes());
}

void DistinctSketch::load(Reader& reader) {
  const auto add_saved = [&](std::uint32_t top, std::uint32_t rank) {
    Reader::require(rank <= kHighestRank && (rank > 0 || has_registers()));
    add_code(top | rank);
  };
  if (!reader.read<bool>()) {
    for (const std::uint32_t code : reader.read<std::vector<std::uint32_t>>())
      add_saved(code & ~kRankMask, code & kRankMask);
    return;
  }
  start_registers();
  for (std::uint32_t index = 0; index < kRegisters; ++index)
    add_saved(index << (32 - kIndexBits), reader.read<std::uint8_t>());
}

}  // namespace lanefold::builtins
