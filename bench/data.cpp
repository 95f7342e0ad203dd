#include "data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <lanefold/builder.hpp>

namespace lanefold::bench {
namespace {

/// A number that looks random, fixed by a row and a column, so that a retraction can repeat its row.
std::uint64_t scramble(std::uint64_t row, std::uint64_t column) {
  std::uint64_t bits = (row + 1) * 0x9E3779B97F4A7C15 + column * 0xD1B54A32D192ED03;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93;
  return bits ^ (bits >> 32);
}

double unit_interval(std::uint64_t bits) { return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52; }

void append_key(ColumnBuilder& column, const Shape& shape, std::uint64_t bits) {
  // The inverse of the continuous distribution with a density of 1 / x.
  const auto zipf = [&] {
    return static_cast<std::uint64_t>(std::pow(static_cast<double>(shape.keys + 1), unit_interval(bits))) - 1;
  };
  const std::uint64_t index = shape.spread == Keys::Zipf ? zipf() : bits % shape.keys;
  if (shape.spread != Keys::Text)
    return column.append(static_cast<std::int64_t>(shape.spread == Keys::Dense ? index : scramble(index, 9)));
  column.append(std::string_view(std::string("customer-").substr(0, 1 + index % 9) + std::to_string(10000 + index)));
}

std::string short_count(std::size_t count) {
  if (count >= 1'000'000) return std::to_string(count / 1'000'000) + "M";
  return count >= 1000 ? std::to_string(count / 1000) + "k" : std::to_string(count);
}

}  // namespace

std::string Shape::describe() const {
  constexpr std::array kSpreads{" dense keys", " keys", " Zipf keys", " sorted keys", " string keys"};
  std::string text = keys == 1 ? "no keys" : short_count(keys) + kSpreads[static_cast<std::size_t>(spread)];
  if (retract_percent > 0) text += ", " + std::to_string(retract_percent) + "% retractions";
  return rows == Shape{}.rows ? text : text + ", " + short_count(rows) + " rows";
}

Table keyed_rows(const Shape& shape) {
  using enum TypeId;
  const Schema schema{{{"k", shape.spread == Keys::Text ? String : BigInt},
                       {"v", BigInt},
                       {"w", Int},
                       {"i", Int},
                       {"x", Double},
                       {"t", BigInt}},
                      shape.retract_percent > 0};
  std::vector<ColumnBuilder> columns;
  for (const Field& field : schema.fields) columns.emplace_back(field.type).reserve(shape.rows);
  ColumnBuilder kinds(TinyInt);
  std::vector<std::uint32_t> live;
  Random random(1);
  for (std::uint32_t position = 0; position < shape.rows; ++position) {
    std::uint32_t row = position;
    if (schema.updating) {
      const bool retracts = !live.empty() && below(random, 100) < static_cast<std::uint64_t>(shape.retract_percent);
      if (retracts) {
        row = std::exchange(live[below(random, live.size())], live.back());
        live.pop_back();
      } else {
        live.push_back(row);
      }
      kinds.append(static_cast<std::int8_t>(retracts ? RowKind::Delete : RowKind::Insert));
    }
    append_key(columns[0], shape, shape.spread == Keys::Sorted ? row * shape.keys / shape.rows : scramble(row, 0));
    columns[1].append(static_cast<std::int64_t>(scramble(row, 1) % 1'000'000));
    columns[2].append(static_cast<std::int32_t>(1 + scramble(row, 2) % 100));
    columns[3].append(static_cast<std::int32_t>(scramble(row, 3)));
    columns[4].append(1000 * unit_interval(scramble(row, 4)));
    columns[5].append(std::int64_t{row});
  }
  Batch batch{shape.rows};
  for (ColumnBuilder& column : columns) batch.columns.push_back(column.finish());
  if (schema.updating) batch.kinds = kinds.finish();
  return {schema, {batch}};
}

Table point_pairs(std::size_t rows) {
  Table table{{}, {Batch{rows}}};
  for (std::uint64_t i = 0; i < 4; ++i) {
    ColumnBuilder column(TypeId::Double);
    for (std::size_t row = 0; row < rows; ++row)
      column.append((unit_interval(scramble(row, i)) - 0.5) * (i % 2 == 0 ? 180 : 360));
    table.schema.fields.push_back({std::string(1, static_cast<char>('a' + i)), TypeId::Double});
    table.batches[0].columns.push_back(column.finish());
  }
  return table;
}

}  // namespace lanefold::bench
