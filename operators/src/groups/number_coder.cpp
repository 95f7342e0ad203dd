/// A number is one part, and a DECIMAL that outgrows 64 bits has a second. One more marks NULLs, once there are any.
#include "groups/key_coder.hpp"

namespace lanefold {
namespace {

/// `T` is how a block holds a value. An opaque value is an unsigned integer as wide as it is.
template <class T>
class NumberCoder final : public KeyCoder {
  using Part = std::conditional_t<sizeof(T) <= 4, std::int32_t, std::int64_t>;

 public:
  explicit NumberCoder(WordTable& table) : table_(table), part_(table.add_part(sizeof(Part) == 4)) {}

  void encode(const KeyColumn& column, const KeyRows& rows) override {
    const Block block = column.read(reader_, rows.size);
    Part* const own = room_in<Part>(values_, rows.size);
    const bool is_part = std::is_same_v<T, Part> && block.validity == nullptr;
    for (std::size_t row = 0; !is_part && row < rows.size; ++row)
      own[row] = static_cast<Part>(key_bits(value_at(block, row)));
    table_.give(part_, is_part ? block.values : own);
    if constexpr (sizeof(T) > sizeof(Part)) encode_excess(block, rows.size);
    if (block.validity != nullptr || nulls_part_) encode_nulls(block, rows, own);
  }

  void decode(std::span<const GroupId> groups, ColumnBuilder& out) const override {
    void* const values = out.extend(groups.size());
    const Strided<Part> parts = table_.stored<Part>(part_);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if constexpr (std::floating_point<T>) {
        store(values, i, parts[groups[i]]);
      } else {
        store(values, i, static_cast<T>(parts[groups[i]]));
      }
    }
    for (std::size_t i = 0; excess_part_ && i < groups.size(); ++i)
      store(values, 2 * i + 1,
            load<std::int64_t>(values, 2 * i + 1) ^ table_.stored<std::int64_t>(*excess_part_)[groups[i]]);
    if (!nulls_part_) return;
    const Strided<std::int32_t> nulls = table_.stored<std::int32_t>(*nulls_part_);
    std::array<std::uint8_t, kBlockRows> valid{};
    for (std::size_t i = 0; i < groups.size(); ++i) valid[i] = nulls[groups[i]] == 0 ? 1 : 0;
    RowBits bits{};
    pack_bits(valid.data(), groups.size(), bits.data());
    if (!all_rows(bits.data(), groups.size())) out.apply_validity(bits.data(), groups.size());
  }

 private:
  template <class U>
  static U* room_in(Buffer& buffer, std::size_t rows) {
    buffer.reserve(rows * sizeof(U));
    return reinterpret_cast<U*>(buffer.data());
  }

  static auto value_at(const Block& block, std::size_t row) {
    if constexpr (std::is_same_v<T, bool>) {
      return static_cast<std::int8_t>(block.get<std::uint8_t>(row));
    } else if constexpr (std::is_unsigned_v<T>) {
      const auto cell = block.get<Cell>(row);
      return static_cast<Part>(cell.column == nullptr ? 0
                                                      : load<T>(cell.column->values, cell.column->offset + cell.row));
    } else {
      return block.get<T>(row);
    }
  }

  /// How the high word differs from the low one's sign, which is 0 for all but huge values.
  void encode_excess(const Block& block, std::size_t rows) {
    auto* const excess = room_in<std::int64_t>(excess_, rows);
    for (std::size_t row = 0; row < rows; ++row)
      excess[row] = block.get<std::int64_t>(2 * row + 1) ^ block.get<std::int64_t>(2 * row) >> 63;
    for_each_row(complement(block.validity, rows).data(), rows, [&](std::size_t row) { excess[row] = 0; });
    if (!excess_part_ && std::any_of(excess, excess + rows, [](std::int64_t bits) { return bits != 0; }))
      excess_part_ = table_.add_part(false);
    if (excess_part_) table_.give(*excess_part_, excess);
  }

  /// Under a NULL stands one value of the column, which leaves its range as it is.
  void encode_nulls(const Block& block, const KeyRows& rows, Part* values) {
    const RowBits missing = complement(block.validity, rows.size);
    RowBits counted;
    if (!nulls_part_) {
      for_each_row(block.validity, rows.size, [&](std::size_t row) { stand_in_ = values[row]; });
      if (any_row(intersect(missing.data(), rows.mask, rows.size, counted), rows.size))
        nulls_part_ = table_.add_part(true);
    }
    auto* const nulls = room_in<std::int32_t>(nulls_, rows.size);
    std::fill_n(nulls, rows.size, 0);
    for_each_row(missing.data(), rows.size, [&, stand_in = stand_in_](std::size_t row) {
      values[row] = stand_in;
      nulls[row] = 1;
    });
    if (nulls_part_) table_.give(*nulls_part_, nulls);
  }

  WordTable& table_;
  WordTable::PartId part_;
  std::optional<WordTable::PartId> excess_part_;
  std::optional<WordTable::PartId> nulls_part_;
  Part stand_in_ = 0;
  BlockReader reader_;
  Buffer values_;
  Buffer excess_;
  Buffer nulls_;
};

}  // namespace

std::unique_ptr<KeyCoder> make_number_coder(const Type& type, WordTable& table) {
  std::unique_ptr<KeyCoder> coder;
  const auto make = [&]<class T>(T) {
    if constexpr (FixedWidth<T> && !std::is_same_v<T, UInt128>) coder = std::make_unique<NumberCoder<T>>(table);
  };
  const auto bytes = static_cast<std::size_t>(type.precision);
  type.id == TypeId::Opaque&& bytes <= 8 && std::has_single_bit(bytes) ? visit_width(bytes, make)
                                                                       : visit_storage(type.storage(), make);
  return coder;
}

}  // namespace lanefold
