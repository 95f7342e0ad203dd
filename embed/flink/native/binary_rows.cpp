/// A row is a byte for its kind, NULL bits, and an 8-byte slot for each field. An array is a count, NULL bits and
/// packed slots. What a slot cannot hold follows, and the slot has its offset and size.
#include "flink/native/binary_rows.hpp"

#include <lanefold/archive.hpp>

namespace lanefold::flink {
namespace {

constexpr int kCompactDecimalDigits = 18;
constexpr int kCompactTimestampDigits = 3;
constexpr std::size_t kMostInlineBytes = 7;

std::size_t padded(std::size_t bytes) { return (bytes + 7) / 8 * 8; }
std::size_t row_header(std::size_t arity) { return (arity + 8 + 63) / 64 * 8; }
std::size_t array_header(std::size_t items) { return 4 + (items + 31) / 32 * 4; }
std::size_t slot_width(const Type& item) { return std::min<std::size_t>(width(item.storage()), 8); }
std::int64_t ticks_per_milli(const Type& timestamp) { return timestamp.precision == 6 ? 1000 : 1'000'000; }

void require(bool holds) {
  if (!holds) [[unlikely]]
    fail("a row from Flink is not in its binary format");
}

std::string_view part_of(std::string_view whole, std::size_t offset, std::size_t size) {
  require(offset + size <= whole.size());
  return whole.substr(offset, size);
}

void read_array(std::string_view array, ColumnBuilder& items);

void read_timestamp(std::string_view whole, std::uint64_t word, ColumnBuilder& out) {
  const auto millis = static_cast<std::int64_t>(word);
  if (out.type().precision <= kCompactTimestampDigits)
    return out.append(out.type().precision == 0 ? floor_divide(millis, 1000) : millis);
  const std::int64_t ticks = ticks_per_milli(out.type());
  const std::int64_t nanos = static_cast<std::uint32_t>(word);
  const Int128 value =
      Int128{load<std::int64_t>(part_of(whole, word >> 32, 8).data())} * ticks + nanos * ticks / 1'000'000;
  if (value != static_cast<std::int64_t>(value)) fail("a TIMESTAMP(9) must lie in the years 1678 to 2261");
  out.append(static_cast<std::int64_t>(value));
}

void read_indirect(std::string_view whole, const char* slot, ColumnBuilder& out) {
  const Type& type = out.type();
  const auto word = load<std::uint64_t>(slot);
  if (type.id == TypeId::Timestamp) return read_timestamp(whole, word, out);
  if (type.id == TypeId::Decimal && type.precision <= kCompactDecimalDigits)
    return out.append(Int128{static_cast<std::int64_t>(word)});
  if (type.storage() == Storage::Text && word >> 63 != 0) return out.append(std::string_view(slot, (word >> 56) & 7));
  const std::string_view bytes = part_of(whole, word >> 32, static_cast<std::uint32_t>(word));
  if (type.storage() == Storage::Text) return out.append(bytes);
  if (type.id == TypeId::Decimal) {
    UInt128 value = !bytes.empty() && static_cast<std::int8_t>(bytes[0]) < 0 ? ~UInt128{0} : 0;
    for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
    return out.append(static_cast<Int128>(value));
  }
  type.id == TypeId::Array ? read_array(bytes, out.child(0))
                           : read_row(bytes, type.children.size(), {&out.child(0), type.children.size()});
  out.end_nested();
}

bool is_plain(const Type& type) {
  return type.storage() <= Storage::Double && type.id != TypeId::Decimal && type.id != TypeId::Timestamp;
}

[[gnu::always_inline]] inline void read_slot(std::string_view whole, const char* slot, bool null, ColumnBuilder& out) {
  if (null) return out.append_null();
  if (!is_plain(out.type())) return read_indirect(whole, slot, out);
  visit_width(width(out.type().storage()), [&]<class T>(T) { store(out.extend(1), 0, load<T>(slot)); });
}

void read_array(std::string_view array, ColumnBuilder& items) {
  const std::size_t count = load<std::uint32_t>(part_of(array, 0, 4).data());
  const std::size_t each = slot_width(items.type());
  const char* slots = part_of(array, array_header(count), count * each).data();
  for (std::size_t i = 0; i < count; ++i) read_slot(array, slots + i * each, arrow_bit(array.data() + 4, i), items);
}

char* extend_zeroed(Buffer& out, std::size_t bytes) {
  return static_cast<char*>(std::memset(out.extend(padded(bytes)), 0, padded(bytes)));
}

void write_array(const Cell& array, Buffer& out);

std::uint64_t write_decimal(Int128 value, std::uint64_t offset, Buffer& out) {
  std::size_t size = 1;  // As few bytes as keep the sign, highest first.
  while (size < 16 && value >> (8 * size - 1) != value >> 127) ++size;
  char* bytes = extend_zeroed(out, 16);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(value >> (8 * (size - 1 - i)));
  return offset << 32 | size;
}

/// Returns the slot's content, and appends what it points to. Offsets count from `start`.
std::uint64_t write_indirect(const Datum& value, std::size_t start, Buffer& out) {
  const Type& type = value.type();
  const std::uint64_t offset = out.size() - start;
  if (type.id == TypeId::Decimal) {
    return type.precision <= kCompactDecimalDigits ? value.as<std::uint64_t>()
                                                   : write_decimal(value.as<Int128>(), offset, out);
  }
  if (type.id == TypeId::Timestamp) {
    const auto ticks = value.as<std::int64_t>();
    if (type.precision <= kCompactTimestampDigits)
      return narrow<std::int64_t>(Int128{ticks} * (type.precision == 0 ? 1000 : 1));
    const std::int64_t per_milli = ticks_per_milli(type);
    store(out.extend(8), 0, floor_divide(ticks, per_milli));
    return offset << 32 | ((ticks % per_milli + per_milli) % per_milli * (1'000'000 / per_milli));
  }
  if (type.storage() == Storage::Text) {
    const auto text = value.as<std::string_view>();
    if (text.size() > kMostInlineBytes) {
      copy_text(extend_zeroed(out, text.size()), text);
      return offset << 32 | text.size();
    }
    std::array<char, 8> word{};
    copy_text(word.data(), text);
    return load<std::uint64_t>(word.data()) | (0x80 | text.size()) << 56;
  }
  const auto cell = value.as<Cell>();
  type.id == TypeId::Array ? write_array(cell, out)
                           : write_row(cell.column->children, cell.column->offset + cell.row, RowKind::Insert, out);
  return offset << 32 | (out.size() - start - offset);
}

std::uint64_t slot_of(const Datum& value, std::size_t start, Buffer& out) {
  return is_plain(value.type()) ? value.as<std::uint64_t>() : write_indirect(value, start, out);
}

void set_bit(char* bits, std::size_t index) { bits[index / 8] = static_cast<char>(bits[index / 8] | 1 << (index % 8)); }

void write_array(const Cell& array, Buffer& out) {
  const Column& items = array.column->children[0];
  const std::size_t first = array.column->start_of(array.row);
  const std::size_t count = array.column->start_of(array.row + 1) - first;
  const std::size_t each = slot_width(items.type);
  const std::size_t start = out.size();
  store(extend_zeroed(out, array_header(count) + count * each), 0, static_cast<std::uint32_t>(count));
  for (std::size_t i = 0; i < count; ++i) {
    const Datum item = items.at(first + i);
    if (item.is_null()) {
      set_bit(out.data() + start + 4, i);
    } else {
      const std::uint64_t slot = slot_of(item, start, out);
      std::memcpy(out.data() + start + array_header(count) + i * each, &slot, each);
    }
  }
}

}  // namespace

std::string_view take_row(std::string_view& run) {
  const std::string_view row = part_of(run, 4, load<std::uint32_t>(part_of(run, 0, 4).data()));
  run.remove_prefix(4 + row.size());
  return row;
}

void read_row(std::string_view row, std::size_t arity, std::span<ColumnBuilder> columns) {
  const char* slots = part_of(row, row_header(arity), 8 * arity).data();
  for (std::size_t i = 0; i < columns.size(); ++i)
    read_slot(row, slots + 8 * i, arrow_bit(row.data(), i + 8), columns[i]);
}

void write_row(std::span<const Column> columns, std::size_t row, RowKind kind, Buffer& out) {
  const std::size_t start = out.size();
  const std::size_t header = row_header(columns.size());
  char* bytes = out.extend(header + 8 * columns.size());
  store(bytes, 0, std::uint64_t{static_cast<std::uint8_t>(kind)});
  if (header > 8) std::memset(bytes + 8, 0, header - 8);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Datum value = columns[i].at(row);
    if (value.is_null()) set_bit(out.data() + start, i + 8);
    const std::uint64_t slot = value.is_null() ? 0 : slot_of(value, start, out);
    store(out.data() + start + header, i, slot);
  }
}

void write_run(const Batch& batch, Buffer& out) {
  for (std::size_t row = 0; row < batch.size; ++row) {
    out.extend(4);
    const std::size_t start = out.size();
    write_row(batch.columns, row, batch.kind(row), out);
    store(out.data() + start - 4, 0, static_cast<std::uint32_t>(out.size() - start));
  }
}

std::vector<ColumnBuilder> builders_for(const std::vector<Field>& fields) {
  std::vector<ColumnBuilder> builders;
  for (const Field& field : fields) builders.emplace_back(field.type);
  return builders;
}

std::string flink_spelling(const Type& type) {
  if (type.id == TypeId::Array) return "ARRAY<" + flink_spelling(type.children[0].type) + ">";
  if (type.id == TypeId::Timestamp && !type.detail.empty())
    return "TIMESTAMP_LTZ(" + std::to_string(type.precision) + ")";
  if (type.id != TypeId::Row) return to_string(type);
  std::string fields;
  for (const Field& field : type.children) {
    fields += fields.empty() ? "`" : ", `";
    for (const char c : field.name) fields.append(c == '`' ? 2 : 1, c);
    fields += "` " + flink_spelling(field.type);
  }
  return "ROW<" + fields + ">";
}

}  // namespace lanefold::flink
