#include "stage.hpp"

#include <lanefold/tokens.hpp>

#include <utility>

namespace lanefold {

RowRun RowRun::part(std::size_t index, std::size_t count) const {
  const std::size_t blocks = (size + kBlockRows - 1) / kBlockRows;
  const auto start = [&](std::size_t at) { return std::min((blocks * at + count - 1) / count * kBlockRows, size); };
  return {first + start(index), start(index + 1) - start(index)};
}

Output::Output(const Schema& schema) {
  for (const Field& field : schema.fields) columns.emplace_back(field.type);
}

bool Output::is_full(std::size_t rows) const {
  std::size_t bytes = 0;
  for (const ColumnBuilder& column : columns) bytes += column.bytes();
  return size >= rows || bytes >= kOutputBytes;
}

void Output::flush(const Sink& sink) {
  if (size == 0) return;
  Batch batch{std::exchange(size, 0), {}, std::nullopt};
  batch.columns.reserve(columns.size());
  for (ColumnBuilder& column : columns) batch.columns.push_back(column.finish());
  if (kinds.size() > 0) batch.kinds = kinds.finish();
  sink(std::move(batch));
}

std::vector<bool> columns_among(const Schema& schema, const Names& names) {
  std::set<std::string> lower;
  for (const std::string& name : names.value_or(std::set<std::string>())) lower.insert(ascii_lower(name));
  std::vector<bool> among;
  for (const Field& field : schema.fields) among.push_back(!names || lower.contains(ascii_lower(field.name)));
  return among;
}

std::string join(const std::vector<Expression>& expressions) {
  std::string text;
  for (const Expression& expression : expressions) text += (text.empty() ? "" : ", ") + to_string(expression);
  return text;
}

}  // namespace lanefold
