#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include <lanefold/block.hpp>
#include <lanefold/column.hpp>
#include <lanefold/error.hpp>
#include <lanefold/memory.hpp>
#include <lanefold/value.hpp>

namespace lanefold {

/// Copies a string. Short ones take two overlapping moves rather than a library call.
[[gnu::always_inline]] inline char* copy_text(char* out, std::string_view text) {
  const std::size_t size = text.size();
  const auto copy_ends = [&]<class Word>(Word) {
    store(out, 0, load<Word>(text.data()));
    store(out + size - sizeof(Word), 0, load<Word>(text.data() + size - sizeof(Word)));
  };
  if (size > 16) {
    std::memcpy(out, text.data(), size);
  } else if (size >= 8) {
    copy_ends(std::uint64_t{});
  } else if (size >= 4) {
    copy_ends(std::uint32_t{});
  } else if (size > 0) {
    out[0] = text[0];
    out[size / 2] = text[size / 2];
    out[size - 1] = text[size - 1];
  }
  return out + size;
}

/// The same, where kTextPadding bytes may be read and written: no branch depends on a short string's length.
/// With two `Moves`, strings of twice that size count as short.
template <std::size_t Moves = 1>
[[gnu::always_inline]] inline char* copy_padded_text(char* out, std::string_view text) {
  if (text.size() <= Moves * kTextPadding) [[likely]] {
    const char* source = text.data();
    asm("" : "+r"(source));  // Keeps the compiler from warning of short literals, which never come this way.
    std::memcpy(out, source, kTextPadding);
    const std::size_t last = std::max(text.size(), kTextPadding) - kTextPadding;
    if constexpr (Moves == 2) std::memcpy(out + last, source + last, kTextPadding);
  } else {
    std::memcpy(out, text.data(), text.size());
  }
  return out + text.size();
}

/// Copies the values of these rows, which are each so many bytes wide.
void gather(const void* from, std::size_t bytes, std::span<const std::uint32_t> rows, void* to);

/// Appends values to a plainly encoded column. Typed calls must use the C++ type of the column's storage.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Type& type);
  ColumnBuilder(ColumnBuilder&&) noexcept;
  ColumnBuilder& operator=(ColumnBuilder&&) noexcept;
  ColumnBuilder(const ColumnBuilder&) = delete;
  ColumnBuilder& operator=(const ColumnBuilder&) = delete;
  ~ColumnBuilder();

  const Type& type() const { return view_.type; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  /// Makes room for so many more, whose strings and items are like those so far.
  void reserve(std::size_t rows) {
    values_.reserve(values_.size() + rows * width_);
    if (text_.size() > 0) text_.reserve(std::min(text_.size() + rows * (text_.size() / size_ + 1), kMostSpareBytes));
    if (!children_.empty()) reserve_items(rows);
  }

  template <FixedWidth T>
  void append(T value) {
    if constexpr (std::is_same_v<T, Int128>) check_digits(value, type());
    store(values_.extend(sizeof(T)), 0, value);
    ++size_;
  }
  [[gnu::always_inline]] void append(std::string_view text) {
    char* out = append_text(text.size());
    starts_within(text, padded_) ? copy_padded_text(out, text) : copy_text(out, text);
  }
  /// Strings that start within these bytes may be read kTextPadding bytes on, until the next call.
  void expect_padded(std::string_view bytes) { padded_ = bytes; }
  void append(const Cell& cell);
  [[gnu::always_inline]] void append(const Datum& datum) {
    if (datum.is_null()) return append_null();
    if (width_ == 8 && type().id != TypeId::Opaque) return append(datum.as<std::uint64_t>());
    visit_storage(type().storage(), [&]<class T>(T) { append(datum.as<T>()); });
  }
  /// Refuses a value that the column's type cannot hold.
  void append(const Value& value);
  void append_null();

  /// Adds a string of `size` bytes for the caller to fill. Buffer::kSlack more may be scribbled on.
  char* append_text(std::size_t size) {
    end_entry(text_.size() + size);  // First, so that too long a string is refused before it takes memory.
    return text_.extend(size);
  }
  /// Adds the strings of a contiguous block, and returns their bytes for the caller to fill.
  char* append_text_like(const Block& block, std::size_t rows);
  /// The same for strings that end so many bytes after the first of them starts.
  char* extend_texts(std::span<const std::uint32_t> ends);
  /// For at most kBlockRows rows, appends the text that `make(row, text)` sets, or NULL if that gives false. Failures
  /// are RowErrors.
  template <class Make>
  [[gnu::always_inline]] void append_each_text(std::size_t rows, Make make) {
    void* const ends = extend(rows);
    const std::string_view padded = padded_;
    std::size_t end = text_.size();
    std::size_t room = make_room_for_text(end, 0);
    char* start = text_.data();
    RowBits valid;
    valid.fill(~std::uint64_t{0});
    for_each_position(rows, [&](std::size_t row) __attribute__((always_inline)) {
      if (std::string_view text; make(row, text)) {
        if (end + text.size() > room) [[unlikely]] {
          room = make_room_for_text(end, text.size());
          start = text_.data();
        }
        starts_within(text, padded) ? copy_padded_text(start + end, text) : copy_text(start + end, text);
        end += text.size();
      } else {
        valid[row / 64] &= ~(std::uint64_t{1} << row % 64);
      }
      store(ends, row, static_cast<std::int32_t>(end));
    });
    text_.truncate(end);
    apply_validity(valid.data(), rows);
  }

  void append_block(const Block& block, std::size_t rows);
  void append_rows(const Block& block, std::span<const std::uint32_t> rows);
  void append_rows(const Column& column, std::span<const std::uint32_t> rows);

  /// Adds fixed-width rows for the caller to fill.
  void* extend(std::size_t rows) {
    size_ += rows;
    return values_.extend(rows * width_);
  }
  /// Takes back the rows of the last `extend`.
  void shrink(std::size_t rows) {
    size_ -= rows;
    values_.truncate(size_ * width_);
  }
  /// Makes those of the last `rows` rows NULL that `validity` lacks.
  void apply_validity(const std::uint64_t* validity, std::size_t rows);

  /// For an ARRAY or ROW: append to the children, then end the value.
  ColumnBuilder& child(std::size_t index) { return children_[index]; }
  void end_nested();

  /// Keeps only these rows, in this order.
  void keep_rows(std::span<const std::uint32_t> rows);

  /// The rows so far, until the builder next changes.
  const Column& view();
  /// The same as a block, with no copy. Only for at most kBlockRows of a fixed width.
  Block block();
  /// Hands over the rows and starts afresh.
  Column finish();
  void clear();

  static void check_offset(std::size_t end) {
    if (end > std::numeric_limits<std::int32_t>::max()) fail("a result column passes the limit of 2 GiB in one batch");
  }
  static void check_digits(Int128 value, const Type& decimal) {
    const Int128 limit = kPowersOfTen[static_cast<std::size_t>(decimal.precision)];
    if (value >= limit || value <= -limit) fail("overflow: the result has too many digits for its DECIMAL type");
  }

 private:
  static bool starts_within(std::string_view text, std::string_view bytes) {
    return reinterpret_cast<std::uintptr_t>(text.data()) - reinterpret_cast<std::uintptr_t>(bytes.data()) <
           bytes.size();
  }
  /// Gives how many bytes in all then fit.
  std::size_t make_room_for_text(std::size_t kept, std::size_t more);
  void reserve_items(std::size_t rows);
  bool has_offsets() const { return type().storage() == Storage::Text || type().id == TypeId::Array; }
  void end_entry(std::size_t end) {
    check_offset(end);
    store(values_.extend(sizeof(std::int32_t)), 0, static_cast<std::int32_t>(end));
    ++size_;
  }
  void mark_null(std::size_t row);
  /// A bit for each of 64 rows.
  void mark_nulls(std::size_t first, std::uint64_t nulls);
  void append_texts(const Column& column, std::span<const std::uint32_t> rows);
  void append_list(const Value::List& items);
  void refresh_view();

  Column view_;
  std::size_t width_;
  std::size_t size_ = 0;
  Buffer values_;  ///< Values, one byte for each BOOLEAN, or offsets.
  Buffer text_;
  std::string_view padded_;
  std::vector<std::uint64_t> validity_;  ///< Empty until the first NULL; rows past its end are valid.
  std::vector<std::uint64_t> booleans_;
  std::vector<ColumnBuilder> children_;
};

/// For as long as it lives, lets builders copy pieces of a call's first string argument the fast way.
class PaddedSource {
 public:
  PaddedSource(std::span<const Block> arguments, std::size_t rows, std::span<ColumnBuilder> builders);
  PaddedSource(const PaddedSource&) = delete;
  PaddedSource& operator=(const PaddedSource&) = delete;
  ~PaddedSource();

 private:
  std::span<ColumnBuilder> builders_;
};

/// A copy with 32-bit offsets, and no views or dictionaries.
Column to_plain(const Column& column);

}  // namespace lanefold
