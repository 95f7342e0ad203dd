#include <algorithm>
#include <array>
#include <limits>

#include <lanefold/arrow.hpp>
#include <lanefold/opaque.hpp>

#include "arrow_format.hpp"

namespace lanefold {
namespace {

using Owner = std::shared_ptr<const void>;

/// Far above any real array, and low enough that no byte position overflows.
constexpr std::int64_t kMaxRows = std::int64_t{1} << 40;

constexpr auto require = require_valid_arrow;

std::int64_t buffer_count(const Column& column) {
  if (column.encoding == Encoding::Dictionary) return 2;
  if (column.type.id == TypeId::Null) return 0;
  if (column.type.id == TypeId::Row) return 1;
  return column.type.storage() == Storage::Text ? 3 : 2;
}

void attach_views(Column& column, const ArrowArray& array) {
  column.view_buffers = array.buffers + 2;
  const std::int64_t count = array.n_buffers - 3;
  require(count <= std::numeric_limits<std::int32_t>::max(), "its string buffers pass the limit of 2^31");
  require(count == 0 || array.buffers[array.n_buffers - 1] != nullptr, "the sizes of its string buffers are missing");
  column.view_buffer_count = static_cast<std::int32_t>(count);
}

/// Arrow's null type has no buffers. Here it gets a bitmap, so that no reader needs a case for it.
void attach_nulls(Column& column) {
  auto zeros = std::make_shared<std::vector<std::uint64_t>>(words_for(column.size) + 1);
  column.offset = 0;
  column.values = column.validity = zeros->data();
  column.owner = std::move(zeros);
}

/// Children that `is_read` lists as not read are left as they are.
void attach(Column& column, const ArrowArray& array, const Owner& owner, bool checks_rows,
            const std::vector<bool>& is_read = {});

void attach_children(Column& column, const ArrowArray& array, const Owner& owner, bool checks_rows,
                     const std::vector<bool>& is_read) {
  require(array.n_children == std::ssize(column.children) && (array.n_children == 0 || array.children != nullptr),
          "it has the wrong number of children");
  for (std::size_t i = 0; i < column.children.size(); ++i) {
    if (i < is_read.size() && !is_read[i]) continue;
    require(array.children[i] != nullptr, "a child is missing");
    attach(column.children[i], *array.children[i], owner, checks_rows);
    const bool is_array = column.type.id == TypeId::Array;
    if (is_array) column.check_ends(0, column.size);
    const std::size_t needed = is_array ? column.start_of(column.size) : column.offset + column.size;
    require(column.children[i].size >= needed, "a child is shorter than its parent needs");
  }
}

void attach(Column& column, const ArrowArray& array, const Owner& owner, bool checks_rows,
            const std::vector<bool>& is_read) {
  require(array.length >= 0 && array.offset >= 0, "its length or offset is negative");
  require(array.length <= kMaxRows && array.offset <= kMaxRows, "its length or offset passes the limit of 2^40");
  column.size = static_cast<std::size_t>(array.length);
  column.offset = static_cast<std::size_t>(array.offset);
  column.owner = owner;
  if (is_unsupported(column.type) && column.encoding == Encoding::Plain) {
    column.values = &array;  // Each value has no bytes.
    return;
  }
  const std::int64_t buffers = buffer_count(column);
  if (buffers == 0) return attach_nulls(column);
  require((column.encoding == Encoding::View ? array.n_buffers >= buffers : array.n_buffers == buffers) &&
              array.buffers != nullptr,
          "it has the wrong number of buffers");
  require(array.null_count <= 0 || array.buffers[0] != nullptr, "it has NULLs but no validity buffer");
  if (array.null_count != 0) column.validity = array.buffers[0];  // -1 means not counted.
  if (column.size == 0) {
    static constexpr std::int64_t kNoOffsets = 0;  // Producers may leave out every buffer of an empty array.
    column.offset = 0;
    column.values = &kNoOffsets;
  } else if (buffers > 1) {
    column.values = array.buffers[1];
    require(column.values != nullptr, "its values are missing");
  }

  if (column.encoding == Encoding::View) {
    attach_views(column, array);
  } else if (column.encoding == Encoding::Dictionary) {
    require(array.dictionary != nullptr, "its dictionary is missing");
    attach(column.children[0], *array.dictionary, owner, checks_rows);
    require(column.children[0].size <= std::numeric_limits<std::int32_t>::max(),
            "its dictionary passes the limit of 2^31 entries");
  } else if (column.type.storage() == Storage::Text) {
    column.text = static_cast<const char*>(array.buffers[2]);
    column.check_ends(0, column.size);
    require(column.start_of(column.size) == 0 || column.text != nullptr, "its string bytes are missing");
  } else {
    attach_children(column, array, owner, checks_rows, is_read);
    if (column.type.id != TypeId::Array) return;
  }
  column.is_unchecked = !checks_rows;
  if (checks_rows) column.check_rows(0, column.size);
}

std::shared_ptr<Released<ArrowArray>> take_over(ArrowArray* array) {
  require(array != nullptr && array->release != nullptr, "it is already released");
  return std::make_shared<Released<ArrowArray>>(Released(array));
}

struct ExportedArray {
  Owner owner;
  std::array<const void*, 3> buffers{};
  std::vector<Released<ArrowArray>> children;
  std::vector<ArrowArray*> child_pointers;
};

void export_with_children(const Column& column, const std::vector<Column>& children, ArrowArray* out) {
  if (is_unsupported(column.type)) require_supported({"", column.type});
  if (column.encoding != Encoding::Plain) return export_column(to_plain(column), out);
  auto held = std::make_unique<ExportedArray>();
  held->owner = column.owner;
  held->buffers = {column.validity, column.values, column.text};
  held->children.reserve(children.size());
  held->child_pointers.reserve(children.size());
  for (const Column& child : children) {
    held->child_pointers.push_back(&held->children.emplace_back().value);
    export_column(child, held->child_pointers.back());
  }
  const auto length = static_cast<std::int64_t>(column.size);
  const std::int64_t nulls = column.validity == nullptr ? 0 : -1;
  *out = {.length = length,
          .null_count = column.type.id == TypeId::Null ? length : nulls,
          .offset = static_cast<std::int64_t>(column.offset),
          .n_buffers = buffer_count(column),
          .n_children = std::ssize(held->children),
          .buffers = held->buffers.data(),
          .children = held->child_pointers.data(),
          .release = [](ArrowArray* array) {
            delete static_cast<ExportedArray*>(array->private_data);
            array->release = nullptr;
          }};
  out->private_data = held.release();
}

Column kind_codes(const Batch& batch) {
  if (batch.kinds) {
    Column codes = *batch.kinds;
    codes.children.clear();
    return codes;
  }
  ColumnBuilder inserts(TypeId::TinyInt);
  std::fill_n(static_cast<RowKind*>(inserts.extend(batch.size)), batch.size, RowKind::Insert);
  return inserts.finish();
}

Column spell_out_kinds(Batch batch) {
  if (!batch.kinds || batch.kinds->children.empty()) {
    make_room_for_kind_names(batch);
    write_kind_names(batch, 0, batch.size);
  }
  return batch.kinds->children[0].slice(batch.kinds->offset, batch.size);
}

/// Batches of inserts, as a final result gives them, share one column of names.
Column kind_names(const Batch& batch) {
  constexpr std::size_t kSharedInserts = 128 * kBlockRows;
  if (batch.kinds || batch.size <= kBlockRows || batch.size > kSharedInserts)
    return spell_out_kinds({batch.size, {}, batch.kinds});
  static const Column inserts = spell_out_kinds({kSharedInserts, {}, std::nullopt});
  return inserts.slice(0, batch.size);
}

}  // namespace

Column import_column(const ArrowSchema& schema, ArrowArray* array) {
  const auto owner = take_over(array);
  Column column = read_arrow_layout(schema);
  require_supported({schema.name == nullptr ? "" : schema.name, column.type});
  attach(column, owner->value, owner, true);
  return column;
}

BatchImporter::BatchImporter(const ArrowSchema& schema, const std::optional<std::string>& kind_column)
    : layout_(read_arrow_layout(schema)) {
  if (layout_.type.id != TypeId::Row || layout_.encoding != Encoding::Plain)
    throw Error("a batch must be an Arrow struct, but is " + to_string(layout_.type));
  schema_ = {std::exchange(layout_.type.children, {}), kind_column.has_value()};
  if (!kind_column) return;
  kind_position_ = schema_.index_of(*kind_column);
  schema_.fields.erase(schema_.fields.begin() + *kind_position_);
}

void BatchImporter::feed_operator(const std::vector<bool>& columns) {
  if (columns.size() != schema_.fields.size()) throw Error("the columns to read are not those of the schema");
  is_read_ = columns;
  if (kind_position_) is_read_.insert(is_read_.begin() + *kind_position_, true);
  for (std::size_t i = 0; i < is_read_.size(); ++i) {
    if (!is_read_[i]) layout_.children[i] = {layout_.children[i].type};
  }
}

Batch BatchImporter::import(ArrowArray* array) const {
  const auto owner = take_over(array);
  Column whole = layout_;
  attach(whole, owner->value, owner, is_read_.empty(), is_read_);
  for (std::size_t first = 0; whole.validity != nullptr && first < whole.size; first += kBlockRows) {
    const std::size_t rows = std::min(kBlockRows, whole.size - first);
    RowBits valid;
    copy_bits(whole.validity, whole.offset + first, rows, valid.data());
    require(all_rows(valid.data(), rows), "a whole row of a batch is NULL");
  }
  Batch batch{whole.size, std::move(whole.children), std::nullopt};
  for (Column& column : batch.columns) {
    if (column.is_unchecked) column.check_ends(whole.offset, whole.size);
    column.offset += whole.offset;
    column.size = whole.size;
  }
  if (kind_position_) {
    const Column& kinds = *(batch.columns.begin() + *kind_position_);
    batch.kinds = is_read_.empty() ? to_row_kinds(kinds) : kinds;
    batch.kinds->is_unchecked = !holds_kind_codes(*batch.kinds);
    batch.columns.erase(batch.columns.begin() + *kind_position_);
  }
  return batch;
}

// The names are a child of the codes, so that they follow a slice as the field of a ROW does.
void make_room_for_kind_names(Batch& batch) {
  const std::size_t rows = batch.size;
  if (rows > std::numeric_limits<std::int32_t>::max() / 2) fail("the row kinds pass the limit of 2 GiB in one batch");
  const auto buffer = std::make_shared<Buffer>();
  char* const offsets = buffer->extend(4 * (rows + 1) + 2 * rows);
  store(offsets, 0, std::uint32_t{0});
  Column codes = kind_codes(batch);
  codes.values = static_cast<const RowKind*>(codes.values) + std::exchange(codes.offset, 0);
  codes.children = {
      {.type = TypeId::String, .size = rows, .values = offsets, .text = offsets + 4 * (rows + 1), .owner = buffer}};
  batch.kinds = std::move(codes);
}

/// Every name has two bytes, so the offsets are known without appending row by row.
void write_kind_names(const Batch& batch, std::size_t first, std::size_t rows) {
  const auto name_of = [](RowKind kind) { return load<std::uint16_t>(to_string(kind).data(), 0); };
  const std::array names{name_of(RowKind{0}), name_of(RowKind{1}), name_of(RowKind{2}), name_of(RowKind{3})};
  const Column& room = batch.kinds.value().children[0];
  void* const ends = static_cast<std::uint32_t*>(const_cast<void*>(room.values)) + first + 1;
  for (std::uint32_t row = 0, end = 2 * static_cast<std::uint32_t>(first); row < rows; ++row)
    store(ends, row, end += 2);
  char* const text = const_cast<char*>(room.text) + 2 * first;
  const RowKind* const codes = batch.kind_codes() + first;
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint16_t name = 0;  // Compilers put this on lanes, but not a lookup.
    for (std::uint8_t code = 0; code < 4; ++code) name |= codes[row] == RowKind{code} ? names[code] : 0;
    store(text, row, name);
  }
}

void export_column(const Column& column, ArrowArray* out) { export_with_children(column, column.children, out); }

void export_batch(const Batch& batch, const Schema& schema, ArrowArray* out, KindsAs kinds) {
  Column whole;
  whole.type = TypeId::Row;
  whole.size = batch.size;
  if (!schema.updating) return export_with_children(whole, batch.columns, out);
  whole.children.push_back(kinds == KindsAs::Text ? kind_names(batch) : kind_codes(batch));
  whole.children.insert(whole.children.end(), batch.columns.begin(), batch.columns.end());
  export_column(whole, out);
}

}  // namespace lanefold
