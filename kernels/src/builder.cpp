#include <lanefold/builder.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace lanefold {
namespace {

constexpr std::uint64_t kAllValid = ~std::uint64_t{0};

struct FinishedBuffers {
  Buffer values;
  Buffer text;
  std::vector<std::uint64_t> validity;
  std::vector<std::uint64_t> booleans;
};

std::size_t entry_width(const Type& type) {
  if (type.id == TypeId::Opaque) return static_cast<std::size_t>(type.precision);
  if (type.id == TypeId::Row) return 0;
  return type.storage() == Storage::Text || type.id == TypeId::Array ? sizeof(std::int32_t) : width(type.storage());
}

bool is_fixed(Storage storage) { return storage != Storage::Text && storage != Storage::Cell; }

}  // namespace

void gather(const void* from, std::size_t bytes, std::span<const std::uint32_t> rows, void* to) {
  if (rows.empty()) return;
  if (rows.back() - rows.front() == rows.size() - 1) {
    std::uint32_t strays = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) strays |= rows[i] ^ (rows[0] + static_cast<std::uint32_t>(i));
    if (strays == 0)
      return static_cast<void>(std::memcpy(to, static_cast<const char*>(from) + rows[0] * bytes, rows.size() * bytes));
  }
  visit_width(bytes, [&]<class T>(T) {
    const std::uint32_t* const listed = rows.data();
    const void* const source = from;  // Copies, which no store can change.
    void* const target = to;
#pragma GCC unroll 4
    for (std::size_t i = 0, size = rows.size(); i < size; ++i) store(target, i, load<T>(source, listed[i]));
  });
}

ColumnBuilder::ColumnBuilder(const Type& type) : width_(entry_width(type)) {
  if (type.is_open()) throw Error("a column cannot have the open type " + to_string(type));
  view_.type = type;
  view_.has_slack = true;
  for (const Field& child : type.children) children_.emplace_back(child.type);
  clear();
}

ColumnBuilder::ColumnBuilder(ColumnBuilder&&) noexcept = default;
ColumnBuilder& ColumnBuilder::operator=(ColumnBuilder&&) noexcept = default;
ColumnBuilder::~ColumnBuilder() = default;

std::size_t ColumnBuilder::bytes() const {
  std::size_t total = values_.size() + text_.size();
  for (const ColumnBuilder& child : children_) total += child.bytes();
  return total;
}

void ColumnBuilder::clear() {
  size_ = 0;
  values_.truncate(0);
  text_.truncate(0);
  validity_.clear();
  booleans_.clear();
  for (ColumnBuilder& child : children_) child.clear();
  if (has_offsets()) store(values_.extend(sizeof(std::int32_t)), 0, std::int32_t{0});
}

void ColumnBuilder::mark_null(std::size_t row) {
  if (validity_.size() <= row / 64) validity_.resize(row / 64 + 1, kAllValid);
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
}

void ColumnBuilder::append_null() {
  mark_null(size_);
  if (type().storage() == Storage::Text) {
    append_text(0);
  } else if (type().id == TypeId::Array) {
    end_nested();
  } else {
    for (ColumnBuilder& field : children_) field.append_null();
    std::memset(extend(1), 0, width_);
  }
}

void ColumnBuilder::end_nested() {
  if (type().id == TypeId::Array) return end_entry(children_[0].size());
  ++size_;
}

void ColumnBuilder::append(const Cell& cell) {
  const Column& column = *cell.column;
  if (type().id == TypeId::Opaque) {
    copy_text(static_cast<char*>(extend(1)), width_ == 0 ? "" : opaque_bytes(cell));
    return;
  }
  if (type().id == TypeId::Array) {
    for (std::size_t i = column.start_of(cell.row); i < column.start_of(cell.row + 1); ++i) {
      children_[0].append(column.children[0].at(i));
    }
  } else {
    for (std::size_t i = 0; i < children_.size(); ++i)
      children_[i].append(column.children[i].at(column.offset + cell.row));
  }
  end_nested();
}

void ColumnBuilder::append_list(const Value::List& items) {
  const bool array = type().id == TypeId::Array;
  if (!array && items.size() != children_.size())
    throw Error("a value does not have the fields of " + to_string(type()));
  for (std::size_t i = 0; i < items.size(); ++i) children_[array ? 0 : i].append(items[i]);
  end_nested();
}

void ColumnBuilder::append(const Value& value) {
  if (value.is_null()) return append_null();
  if (type().id == TypeId::Null) fail("a value does not have the expected type");
  visit_storage(type().storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, Int128>) {
      append(value.get<T>());
    } else if constexpr (std::is_floating_point_v<T>) {
      append(static_cast<T>(value.get<double>()));
    } else if constexpr (std::is_integral_v<T>) {
      append(narrow<T>(value.get<std::int64_t>()));
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      append(std::string_view(value.get<std::string>()));
    } else if (type().id != TypeId::Opaque) {
      append_list(value.get<Value::List>());
    } else {
      if (value.get<std::string>().size() != width_) fail("a value does not have the expected type");
      copy_text(static_cast<char*>(extend(1)), value.get<std::string>());
    }
  });
}

void ColumnBuilder::apply_validity(const std::uint64_t* validity, std::size_t rows) {
  if (validity == nullptr) return;
  const std::size_t first = size_ - rows;
  for (std::size_t word = 0; word < words_for(rows); ++word)
    mark_nulls(first + 64 * word, ~validity[word] & word_of(nullptr, word, rows));
}

void ColumnBuilder::mark_nulls(std::size_t first, std::uint64_t nulls) {
  if (nulls == 0) return;
  if (validity_.size() < first / 64 + 2) validity_.resize(words_for(size_) + 1, kAllValid);
  const UInt128 shifted = UInt128{nulls} << (first % 64);
  validity_[first / 64] &= ~static_cast<std::uint64_t>(shifted);
  validity_[first / 64 + 1] &= ~static_cast<std::uint64_t>(shifted >> 64);
}

char* ColumnBuilder::append_text_like(const Block& block, std::size_t rows) {
  const std::string_view whole = whole_text(block, rows);
  const std::size_t base = text_.size();
  check_offset(base + whole.size());
  void* ends = extend(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const auto text = block.get<std::string_view>(i);
    store(ends, i,
          static_cast<std::int32_t>(base + static_cast<std::size_t>(text.data() - whole.data()) + text.size()));
  }
  return text_.extend(whole.size());
}

char* ColumnBuilder::extend_texts(std::span<const std::uint32_t> ends) {
  const std::size_t base = text_.size();
  const std::size_t size = ends.empty() ? 0 : ends.back();
  check_offset(base + size);
  void* const offsets = extend(ends.size());
  for (std::size_t i = 0; i < ends.size(); ++i) store(offsets, i, static_cast<std::uint32_t>(base) + ends[i]);
  return text_.extend(size);
}

std::size_t ColumnBuilder::make_room_for_text(std::size_t kept, std::size_t more) {
  check_offset(kept + more);
  text_.truncate(kept);
  text_.reserve(kept + more);
  return std::min<std::size_t>(text_.capacity() - Buffer::kSlack, std::numeric_limits<std::int32_t>::max());
}

void ColumnBuilder::reserve_items(std::size_t rows) {
  for (ColumnBuilder& child : children_) {
    const std::size_t items = size_ == 0 ? 0 : rows * child.size() / size_;
    child.reserve(type().id == TypeId::Row ? rows : std::min(items, kMostSpareBytes / sizeof(Int128)));
  }
}

void ColumnBuilder::append_block(const Block& block, std::size_t rows) {
  if (is_fixed(type().storage())) {
    std::memcpy(extend(rows), block.values, rows * width_);
  } else if (block.contiguous && type().storage() == Storage::Text) {
    copy_text(append_text_like(block, rows), whole_text(block, rows));
  } else {
    for (std::size_t row = 0; row < rows; ++row) append(block.at(row));
    return;
  }
  apply_validity(block.validity, rows);
}

void ColumnBuilder::append_rows(const Block& block, std::span<const std::uint32_t> rows) {
  const std::size_t first = size_;
  if (is_fixed(type().storage())) {
    gather(block.values, width_, rows, extend(rows.size()));
  } else if (block.padded) {
    const auto* const texts = static_cast<const std::string_view*>(block.values);
    std::size_t size = 0;
    for (const std::uint32_t row : rows) size += texts[row].size();
    check_offset(text_.size() + size);
    char* out = text_.extend(size);
    const char* start = text_.data();
    void* ends = extend(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out = copy_padded_text<2>(out, texts[rows[i]]);
      store(ends, i, static_cast<std::int32_t>(out - start));
    }
  } else {
    for (const std::uint32_t row : rows) append(block.at(row));
    return;
  }
  for (std::size_t i = 0; block.validity != nullptr && i < rows.size(); ++i) {
    if (!has_row(block.validity, rows[i])) mark_null(first + i);
  }
}

void ColumnBuilder::append_rows(const Column& column, std::span<const std::uint32_t> rows) {
  const bool is_number =
      column.encoding == Encoding::Plain && is_fixed(type().storage()) && type().storage() != Storage::Bool;
  if (!is_number && column.text == nullptr) {
    for (const std::uint32_t row : rows) append(column.at(row));
    return;
  }
  if (is_number) {
    gather(static_cast<const char*>(column.values) + column.offset * width_, width_, rows, extend(rows.size()));
  } else {
    append_texts(column, rows);
  }
  for (std::size_t first = 0; column.validity != nullptr && first < rows.size(); first += kBlockRows) {
    const auto listed = rows.subspan(first, std::min(kBlockRows, rows.size() - first));
    std::array<std::uint8_t, kBlockRows> in_low_bit;
    const auto* const bytes = static_cast<const std::uint8_t*>(column.validity);
    const std::size_t at = column.offset;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < listed.size(); ++i)
      in_low_bit[i] = static_cast<std::uint8_t>(bytes[(at + listed[i]) / 8] >> (at + listed[i]) % 8);
    RowBits valid{};
    pack_bits(in_low_bit.data(), listed.size(), valid.data());
    for (std::size_t word = 0; word < words_for(listed.size()); ++word)
      mark_nulls(size_ - rows.size() + first + 64 * word, ~valid[word] & word_of(nullptr, word, listed.size()));
  }
}

void ColumnBuilder::append_texts(const Column& column, std::span<const std::uint32_t> rows) {
  const auto copy = [&]<class Offset>(Offset) {
    const auto start_of = [offsets = column.values, at = column.offset](std::size_t row) -> std::size_t {
      return load<Offset>(offsets, at + row);
    };
    std::size_t size = 0;
    for (const std::uint32_t row : rows) {
      size += start_of(row + std::size_t{1}) - start_of(row);
      __builtin_prefetch(column.text + start_of(row), 0, 2);
      __builtin_prefetch(column.text + start_of(row + std::size_t{1}), 0, 2);
    }
    check_offset(text_.size() + size);
    char* out = text_.extend(size);
    const char* const start = text_.data();
    const char* const source = column.text;
    const std::size_t end = start_of(column.size);
    void* const ends = extend(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t from = start_of(rows[i]);
      const std::string_view text(source + from, start_of(rows[i] + std::size_t{1}) - from);
      out = from + kTextPadding <= end ? copy_padded_text<2>(out, text) : copy_text(out, text);
      store(ends, i, static_cast<std::int32_t>(out - start));
    }
  };
  column.encoding == Encoding::Large ? copy(std::uint64_t{}) : copy(std::uint32_t{});
}

void ColumnBuilder::keep_rows(std::span<const std::uint32_t> rows) {
  ColumnBuilder kept(type());
  kept.append_rows(view(), rows);
  *this = std::move(kept);
}

void ColumnBuilder::refresh_view() {
  values_.reserve(0);  // Arrow consumers may expect a pointer even for an empty buffer.
  view_.size = size_;
  view_.values = values_.data();
  if (type().storage() == Storage::Text) text_.reserve(0);
  view_.text = text_.data();
  if (type().storage() == Storage::Bool) {
    const std::size_t packed =
        std::min(std::max<std::size_t>(booleans_.size(), 2) - 2, size_ / 64);  // By the last view.
    booleans_.resize(words_for(size_) + 1);
    pack_bits(values_.data() + 64 * packed, size_ - 64 * packed, booleans_.data() + packed);
    view_.values = booleans_.data();
  }
  if (!validity_.empty()) validity_.resize(std::max(validity_.size(), words_for(size_)), kAllValid);
  view_.validity = validity_.empty() ? nullptr : validity_.data();
  view_.children.clear();
}

const Column& ColumnBuilder::view() {
  refresh_view();
  for (ColumnBuilder& child : children_) view_.children.push_back(child.view());
  return view_;
}

Block ColumnBuilder::block() {
  if (validity_.empty()) return {&type(), values_.data()};
  validity_.resize(std::max(validity_.size(), words_for(size_)), kAllValid);
  return {&type(), values_.data(), validity_.data()};
}

Column ColumnBuilder::finish() {
  refresh_view();
  Column column = view_;
  for (ColumnBuilder& child : children_) column.children.push_back(child.finish());
  column.owner = std::make_shared<FinishedBuffers>(
      FinishedBuffers{std::move(values_), std::move(text_), std::move(validity_), std::move(booleans_)});
  clear();
  return column;
}

PaddedSource::PaddedSource(std::span<const Block> arguments, std::size_t rows, std::span<ColumnBuilder> builders)
    : builders_(builders) {
  const auto source =
      std::ranges::find_if(arguments, [](const Block& block) { return block.contiguous && block.padded; });
  if (source == arguments.end()) return;
  for (ColumnBuilder& builder : builders_) builder.expect_padded(whole_text(*source, rows));
}

PaddedSource::~PaddedSource() {
  for (ColumnBuilder& builder : builders_) builder.expect_padded({});
}

Column to_plain(const Column& column) {
  ColumnBuilder builder(column.type);
  BlockReader reader;
  for (std::size_t first = 0; first < column.size; first += kBlockRows) {
    const std::size_t rows = std::min(kBlockRows, column.size - first);
    builder.append_block(reader.read(column, first, rows), rows);
  }
  return builder.finish();
}

}  // namespace lanefold
