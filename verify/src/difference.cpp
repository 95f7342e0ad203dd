#include <algorithm>
#include <cmath>

#include <lanefold/compare.hpp>

namespace lanefold {
namespace {

bool close_enough(double a, double b, double tolerance) {
  if (ordered_bits(a) == ordered_bits(b)) return true;
  return tolerance > 0 && std::isfinite(a - b) &&
         std::abs(a - b) <= tolerance * std::max({1.0, std::abs(a), std::abs(b)});
}

bool same_values(const Value& a, const Value& b, double tolerance) {
  if (a.variant().index() != b.variant().index()) return false;
  if (std::holds_alternative<double>(a.variant())) return close_enough(a.get<double>(), b.get<double>(), tolerance);
  if (!std::holds_alternative<Value::List>(a.variant())) return a == b;
  return std::ranges::equal(a.get<Value::List>(), b.get<Value::List>(),
                            [&](const Value& x, const Value& y) { return same_values(x, y, tolerance); });
}

bool same_data(const Datum& a, const Datum& b, double tolerance) {
  if (a.is_null() || b.is_null()) return a.is_null() == b.is_null();
  return visit_storage(a.type().storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Cell>) {
      return same_values(Value(a), Value(b), tolerance);
    } else if constexpr (std::floating_point<T>) {
      return close_enough(a.as<T>(), b.as<T>(), tolerance);
    } else {
      return a.as<T>() == b.as<T>();
    }
  });
}

struct Place {
  const Batch* batch;
  std::size_t row;

  /// The kind comes last.
  Value::List values() const {
    Value::List list = batch->row(row);
    list.emplace_back(static_cast<std::int64_t>(batch->kind(row)));
    return list;
  }
};

/// Walks the rows of a table.
class Cursor {
 public:
  explicit Cursor(const Table& table) : rest_(table.batches) {}

  std::optional<Place> next() {
    for (; !rest_.empty() && row_ == rest_[0].size; row_ = 0) rest_ = rest_.subspan(1);
    return rest_.empty() ? std::nullopt : std::optional(Place{rest_.data(), row_++});
  }

 private:
  std::span<const Batch> rest_;
  std::size_t row_ = 0;
};

bool same_rows(const Place& a, const Place& b, double tolerance) {
  for (std::size_t i = 0; i < a.batch->columns.size(); ++i) {
    if (!same_data(a.batch->columns[i].at(a.row), b.batch->columns[i].at(b.row), tolerance)) return false;
  }
  return a.batch->kind(a.row) == b.batch->kind(b.row);
}

std::vector<Value> sorted_rows(const Table& table) {
  std::vector<Value> rows;
  Cursor cursor(table);
  while (const auto place = cursor.next()) rows.emplace_back(place->values());
  std::sort(rows.begin(), rows.end());
  return rows;
}

std::string shown(const Value& row, const Schema& schema) {
  if (row.is_null()) return "no row";
  const auto& values = row.get<Value::List>();
  const std::string kind(to_string(static_cast<RowKind>(values.back().get<std::int64_t>())));
  return (schema.updating ? kind : "") + describe_row(values, schema);
}

}  // namespace

std::string describe_row(const Value::List& row, const Schema& schema) {
  std::string text = "(";
  for (std::size_t i = 0; i < schema.fields.size(); ++i)
    text += (i > 0 ? ", " : "") + describe(row[i], schema.fields[i].type);
  return text + ")";
}

std::optional<std::string> first_difference(const Table& a, const Table& b, const Agreement& agreement,
                                            const std::string& a_name, const std::string& b_name) {
  if (Type::row(a.schema.fields) != Type::row(b.schema.fields)) {
    return a_name + " gives " + to_string(Type::row(a.schema.fields)) + " but " + b_name + " gives " +
           to_string(Type::row(b.schema.fields));
  }
  const auto report = [&](const Value& x, const Value& y) {
    return a_name + " gives " + shown(x, a.schema) + " but " + b_name + " gives " + shown(y, b.schema);
  };
  Cursor left(a);
  Cursor right(b);
  for (std::size_t row = 1;; ++row) {
    const auto x = left.next();
    const auto y = right.next();
    if (!x && !y) return std::nullopt;
    if (x && y && same_rows(*x, *y, agreement.tolerance)) continue;
    if (!agreement.ordered) break;
    return "in result row " + std::to_string(row) + ", " +
           report(x ? Value(x->values()) : Value(), y ? Value(y->values()) : Value());
  }
  std::vector<Value> xs = sorted_rows(a);
  std::vector<Value> ys = sorted_rows(b);
  xs.resize(std::max(xs.size(), ys.size()));
  ys.resize(xs.size());
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (!same_values(xs[i], ys[i], agreement.tolerance)) return report(xs[i], ys[i]);
  }
  return std::nullopt;
}

}  // namespace lanefold
