#include "groups/key_bytes.hpp"

#include "groups/key_index.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kMostCountBytes = 10;

void encode_texts(const Block& key, std::size_t rows, char** ends) {
  for (std::size_t row = 0; row < rows; ++row) {
    const bool valid = has_row(key.validity, row);
    const std::string_view text = valid ? key.get<std::string_view>(row) : std::string_view();
    char* out = ends[row];
    std::size_t count = valid ? text.size() + 1 : 0;
    for (; count >= 0x80; count >>= 7) *out++ = static_cast<char>(count | 0x80);
    *out++ = static_cast<char>(count);
    ends[row] = valid && key.padded ? copy_padded_text(out, text) : copy_text(out, text);
  }
}

template <class T>
void encode_numbers(const Block& key, std::size_t rows, char** ends) {
  for (std::size_t row = 0; row < rows; ++row) {
    const bool valid = has_row(key.validity, row);
    char* out = ends[row];
    *out = static_cast<char>(valid);
    store(out + 1, 0, key_bits(valid ? key.get<T>(row) : T{}));
    ends[row] = out + 1 + sizeof(T);
  }
}

}  // namespace

Block Flattener::flatten(const Block& nested, std::size_t rows) {
  if (!texts_) texts_ = std::make_unique<ColumnBuilder>(TypeId::Bytes);
  texts_->clear();
  Writer writer;
  for (std::size_t row = 0; row < rows; ++row) {
    writer.clear();
    writer.write(Value(nested.at(row)).as_key());
    has_row(nested.validity, row) ? texts_->append(writer.bytes()) : texts_->append_null();
  }
  return reader_.read(texts_->view(), 0, rows);
}

Block KeyEncoder::encode(std::span<const Block> keys, std::size_t rows) {
  flat_.assign(keys.begin(), keys.end());
  flatteners_.resize(keys.size());
  encoded_.resize(rows);
  std::size_t fixed = 0;
  std::array<std::size_t, kBlockRows> room;
  std::fill_n(room.begin(), rows, 0);
  for (std::size_t i = 0; i < flat_.size(); ++i) {
    if (flat_[i].type->storage() == Storage::Cell) flat_[i] = flatteners_[i].flatten(keys[i], rows);
    const Block& key = flat_[i];
    const bool text = key.type->storage() == Storage::Text;
    fixed += text ? kMostCountBytes + (key.padded ? kTextPadding : 0) : 1 + width(key.type->storage());
    if (text)
      for_each_row(key.validity, rows, [&](std::size_t row) { room[row] += key.get<std::string_view>(row).size(); });
  }
  std::size_t total = 0;
  for (std::size_t row = 0; row < rows; ++row) total += room[row] + fixed;
  bytes_.reserve(total);

  // One column at a time, so that no loop switches on a type.
  std::array<char*, kBlockRows> ends;
  char* next = bytes_.data();
  for (std::size_t row = 0; row < rows; ++row) ends[row] = std::exchange(next, next + room[row] + fixed);
  for (const Block& key : flat_) {
    visit_storage(key.type->storage(), [&]<class T>(T) {
      if constexpr (FixedWidth<T>) {
        encode_numbers<T>(key, rows, ends.data());
      } else {
        encode_texts(key, rows, ends.data());
      }
    });
  }
  next = bytes_.data();
  for (std::size_t row = 0; row < rows; ++row)
    encoded_[row] = {std::exchange(next, next + room[row] + fixed), ends[row]};
  return {.values = encoded_.data(), .padded = true};
}

std::string_view KeyEncoder::encode_row(std::span<const Datum> key, std::span<const Type> types) {
  row_.clear();
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Datum& part = key[i];
    visit_storage(types[i].storage(), [&]<class T>(T blank) {
      if constexpr (FixedWidth<T>) {
        row_.write(!part.is_null());
        row_.write(key_bits(part.is_null() ? blank : part.as<T>()));
      } else if (part.is_null()) {
        row_.write_count(0);
      } else {
        if constexpr (std::is_same_v<T, Cell>) {
          nested_.clear();
          nested_.write(Value(part).as_key());
        }
        const std::string_view text = std::is_same_v<T, Cell> ? nested_.bytes() : part.as<std::string_view>();
        row_.write_count(text.size() + 1);
        row_.write_raw(text);
      }
    });
  }
  return row_.bytes();
}

void decode_key(std::string_view key, std::span<ColumnBuilder> out) {
  Reader reader(key);
  for (ColumnBuilder& column : out) {
    visit_storage(column.type().storage(), [&]<class T>(T) {
      if constexpr (FixedWidth<T>) {
        const bool valid = reader.read<bool>();
        const T value = reader.read<T>();
        valid ? column.append(value) : column.append_null();
      } else if (const std::uint64_t count = reader.read_count(); count == 0) {
        column.append_null();
      } else if constexpr (std::is_same_v<T, Cell>) {
        column.append(Reader(reader.read_raw(count - 1)).read<Value>());
      } else {
        column.append(reader.read_raw(count - 1));
      }
    });
  }
  reader.expect_end();
}

}  // namespace lanefold
