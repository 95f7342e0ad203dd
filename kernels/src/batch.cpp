#include <lanefold/batch.hpp>

#include <algorithm>
#include <array>

#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

constexpr std::array<std::string_view, 4> kKindNames{"+I", "-U", "+U", "-D"};

[[noreturn]] void refuse_kind(const std::string& found) {
  throw Error("a row kind must be +I, -U, +U, -D or a code from 0 to 3, but is " + found);
}

void read_kind_names(const Block& names, std::size_t rows, RowKind* out) {
  for (std::size_t row = 0; row < rows; ++row) {
    const auto name = names.get<std::string_view>(row);
    const auto letters = name.size() == 2 ? load<std::uint16_t>(name.data()) : 0;
    unsigned found = 0;  // With no branch, since kinds follow no pattern.
    for (unsigned code = 0; code < kKindNames.size(); ++code)
      found += letters == load<std::uint16_t>(kKindNames[code].data()) ? code + 1 : 0;
    if (found == 0) refuse_kind(quote(name));
    out[row] = static_cast<RowKind>(found - 1);
  }
}

void read_kind_numbers(const Block& numbers, std::size_t rows, RowKind* out) {
  visit_storage(numbers.type->storage(), [&]<class T>(T) {
    if constexpr (std::signed_integral<T> && sizeof(T) <= sizeof(std::int64_t)) {
      for (std::size_t row = 0; row < rows; ++row) {
        const auto code = numbers.get<T>(row);
        if (code < 0 || code >= std::ssize(kKindNames)) refuse_kind(std::to_string(code));
        out[row] = static_cast<RowKind>(code);
      }
    }
  });
}

}  // namespace

std::string_view to_string(RowKind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

RowKind parse_row_kind(std::string_view text) {
  const auto* name = std::ranges::find(kKindNames, text);
  if (name == kKindNames.end()) refuse_kind(quote(text));
  return static_cast<RowKind>(name - kKindNames.begin());
}

std::size_t Schema::index_of(std::string_view name) const {
  for (const bool exact : {true, false}) {
    const auto matches = [&](const Field& field) {
      return exact ? field.name == name : ascii_lower(field.name) == ascii_lower(name);
    };
    const auto count = std::ranges::count_if(fields, matches);
    if (count > 1) throw Error("more than one column is named " + quote(name));
    if (count == 1) return static_cast<std::size_t>(std::ranges::find_if(fields, matches) - fields.begin());
  }
  std::string names;
  for (const Field& field : fields) names += (names.empty() ? "" : ", ") + quote(field.name);
  throw Error("there is no column " + quote(name) + ". The columns are: " + names);
}

Batch Batch::slice(std::size_t first, std::size_t rows) const {
  Batch part{rows, {}, std::nullopt};
  for (const Column& column : columns) part.columns.push_back(column.slice(first, rows));
  if (kinds) part.kinds = kinds->slice(first, rows);
  return part;
}

std::size_t Batch::text_bytes(std::size_t first, std::size_t rows) const {
  std::size_t total = 0;
  for (const Column& column : columns)
    total += column.text == nullptr ? 0 : column.start_of(first + rows) - column.start_of(first);
  return total;
}

Value::List Batch::row(std::size_t index) const {
  Value::List values;
  values.reserve(columns.size());
  for (const Column& column : columns) values.emplace_back(column.at(index));
  return values;
}

Batch make_batch(const Schema& schema, const std::vector<Value::List>& rows, const std::vector<RowKind>& kinds) {
  Batch batch{rows.size(), {}, std::nullopt};
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    ColumnBuilder column(schema.fields[i].type);
    for (const Value::List& row : rows) {
      if (row.size() != schema.fields.size()) throw Error("a row does not have one value for each column");
      column.append(row[i]);
    }
    batch.columns.push_back(column.finish());
  }
  if (!kinds.empty()) {
    ColumnBuilder codes(TypeId::TinyInt);
    for (const RowKind kind : kinds) codes.append(static_cast<std::int8_t>(kind));
    batch.kinds = codes.finish();
  }
  return batch;
}

bool holds_kind_codes(const Column& column) {
  return column.type.id == TypeId::TinyInt && column.encoding == Encoding::Plain && column.validity == nullptr;
}

void read_row_kinds(const Column& column, std::size_t first, std::size_t rows, RowKind* out) {
  if (plain_type(column.type)) return read_row_kinds(to_plain_type(column.slice(first, rows)), 0, rows, out);
  if (column.type.id != TypeId::String && !column.type.is_integer()) refuse_kind("of type " + to_string(column.type));
  BlockReader reader;
  for (std::size_t done = 0; done < rows; done += kBlockRows) {
    const std::size_t size = std::min(kBlockRows, rows - done);
    const Block kinds = reader.read(column, first + done, size);
    if (!all_rows(kinds.validity, size)) refuse_kind("NULL");
    (column.type.is_integer() ? read_kind_numbers : read_kind_names)(kinds, size, out + done);
  }
}

Column to_row_kinds(const Column& column) {
  if (holds_kind_codes(column)) return column;
  ColumnBuilder codes(TypeId::TinyInt);
  read_row_kinds(column, 0, column.size, static_cast<RowKind*>(codes.extend(column.size)));
  return codes.finish();
}

void check_kinds(std::span<const RowKind> kinds, const Schema& schema) {
  std::uint8_t seen = 0;
  for (const RowKind kind : kinds) seen |= static_cast<std::uint8_t>(kind);
  if (seen >= kKindNames.size()) refuse_kind("a higher code");
  if (!schema.updating && retracts(RowKind{seen})) throw Error("input that was declared insert-only has a retraction");
}

void check_layout(const Batch& batch, const Schema& schema) {
  if (batch.columns.size() != schema.fields.size()) {
    throw Error("expected " + std::to_string(schema.fields.size()) + " columns but the batch has " +
                std::to_string(batch.columns.size()));
  }
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    const Column& column = batch.columns[i];
    const Field& field = schema.fields[i];
    if (column.type != field.type) {
      throw Error("column " + quote(field.name) + " should be " + to_string(field.type) + " but is " +
                  to_string(column.type));
    }
    if (column.size != batch.size) throw Error("column " + quote(field.name) + " is not as long as its batch");
  }
  if (batch.kinds &&
      (batch.kinds->size != batch.size || !(holds_kind_codes(*batch.kinds) || batch.kinds->is_unchecked)))
    throw Error("row kinds must be one plain TINYINT for each row, none NULL");
}

void check_batch(const Batch& batch, const Schema& schema) {
  check_layout(batch, schema);
  if (batch.kinds) check_kinds({batch.kind_codes(), batch.size}, schema);
}

}  // namespace lanefold
