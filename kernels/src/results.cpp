#include <lanefold/results.hpp>

namespace lanefold {

void require_type(const Type& found, const Type& wanted) {
  if (found != wanted) throw Error("the result should be " + to_string(wanted) + " but is " + to_string(found));
}

std::vector<Field> output_fields(const Type& result, const std::string& function) {
  if (result.id == TypeId::Row) return result.children;
  return {{function, result}};
}

Rows::Rows(const std::vector<Field>& fields) {
  for (const Field& field : fields) columns.emplace_back(field.type);
}

void Rows::end_rows(std::span<const std::uint32_t> their_tags) {
  tags.insert(tags.end(), their_tags.begin(), their_tags.end());
  total += their_tags.size();
  if (tags.size() >= limit) drain();
}

void Rows::add_null_row() {
  for (ColumnBuilder& column : columns) column.append_null();
  end_row();
}

void Rows::clear() {
  for (ColumnBuilder& column : columns) column.clear();
  tags.clear();
}

}  // namespace lanefold
