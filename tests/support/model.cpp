#include "support/model.hpp"

#include <algorithm>
#include <map>

namespace lanefold::test {
namespace {

Value::List present(const ModelRows& rows, ModelColumn column) {
  Value::List found;
  for (const Value::List& row : rows) {
    if (!row[column].is_null()) found.push_back(row[column]);
  }
  return found;
}

Value::List descending(Value::List items) {
  std::sort(items.rbegin(), items.rend());
  return items;
}

Value::List unique(Value::List items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

/// Model values are small multiples of 1/4, so sums of them are exact in doubles.
double number(const Value& value) {
  return std::holds_alternative<double>(value.variant()) ? value.get<double>()
                                                         : static_cast<double>(value.get<std::int64_t>());
}

double total(const Value::List& items) {
  double sum = 0;
  for (const Value& item : items) sum += number(item);
  return sum;
}

Value whole(double value) { return static_cast<std::int64_t>(value); }

/// `compute` gets the column's values, and is not called if there are none.
template <class Compute>
ModelCall of_values(const char* text, ModelColumn column, TypeId type, Compute compute, bool order_dependent = false) {
  return {text,
          [=](const ModelRows& rows) {
            const Value::List items = present(rows, column);
            return Lines{to_string(items.empty() ? kNull : Value(compute(items)), type)};
          },
          order_dependent};
}

template <class Count>
ModelCall counting(const char* text, Count count) {
  return {text, [=](const ModelRows& rows) { return Lines{std::to_string(count(rows))}; }};
}

ModelCall weighted(const char* text, ModelColumn column, TypeId type) {
  return {text, [=](const ModelRows& rows) {
            double products = 0;
            double weights = 0;
            for (const Value::List& row : rows) {
              if (row[column].is_null() || row[kW].is_null()) continue;
              products += number(row[column]) * number(row[kW]);
              weights += number(row[kW]);
            }
            if (weights == 0) return Lines{"NULL"};
            return Lines{
                to_string(type == TypeId::Double ? Value(products / weights + 0.0) : whole(products / weights), type)};
          }};
}

ModelCall variance(const char* text, double lost, bool root) {
  return of_values(text, kX, TypeId::Double, [=](const Value::List& items) {
    const auto n = static_cast<double>(items.size());
    double squares = 0;
    for (const Value& item : items) squares += number(item) * number(item);
    const double spread = (n * squares - total(items) * total(items)) / (n * (n - lost));
    return n <= lost ? kNull : Value(root ? std::sqrt(spread) : spread);
  });
}

ModelCall ranked(const char* text, std::size_t limit, bool distinct = false) {
  return {text, [=](const ModelRows& rows) {
            const Value::List items = descending(distinct ? unique(present(rows, kV)) : present(rows, kV));
            Lines best;
            for (std::size_t i = 0; i < std::min(limit, items.size()); ++i)
              best.push_back(to_string(items[i], TypeId::BigInt) + "|" + std::to_string(i + 1));
            return best;
          }};
}

}  // namespace

std::vector<ModelCall> model_aggregates() {
  using Items = const Value::List&;
  using enum TypeId;
  return {
      counting("count(*)", [](const ModelRows& rows) { return rows.size(); }),
      counting("count(s)", [](const ModelRows& rows) { return present(rows, kS).size(); }),
      counting("count(DISTINCT s)", [](const ModelRows& rows) { return unique(present(rows, kS)).size(); }),
      counting("count(*) FILTER (WHERE w > 1)",
               [](const ModelRows& rows) {
                 return std::ranges::count_if(present(rows, kW), [](const Value& w) { return number(w) > 1; });
               }),
      of_values("sum(v)", kV, BigInt, [](Items items) { return whole(total(items)); }),
      of_values("sum(x)", kX, Double, total),
      of_values("sum(DISTINCT x)", kX, Double, [](Items items) { return total(unique(items)); }),
      of_values("avg(w)", kW, Int, [](Items items) { return whole(total(items) / static_cast<double>(items.size())); }),
      of_values("avg(x)", kX, Double, [](Items items) { return total(items) / static_cast<double>(items.size()); }),
      weighted("weighted_avg(v, w)", kV, BigInt),
      weighted("weighted_avg(x, w)", kX, Double),
      of_values("min(x)", kX, Double, [](Items items) { return descending(items).back(); }),
      of_values("max(v)", kV, BigInt, [](Items items) { return descending(items).front(); }),
      of_values("min(s)", kS, String, [](Items items) { return descending(items).back(); }),
      variance("var_pop(x)", 0, false),
      variance("var_samp(x)", 1, false),
      variance("stddev_pop(x)", 0, true),
      variance("stddev_samp(x)", 1, true),
      of_values("mode(s)", kS, String,
                [](Items items) {
                  std::map<Value, int> counts;
                  for (const Value& item : items) ++counts[item];
                  const auto& [word, copies] =
                      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
                  return "(" + word.get<std::string>() + ", " + std::to_string(copies) + ")";
                }),
      // `t` is the one column in which equal values mean equal rows, so retracting its oldest copy is retracting the
      // row.
      of_values(
          "first_value(t)", kTime, BigInt, [](Items items) { return items.front(); }, true),
      of_values(
          "last_value(t)", kTime, BigInt, [](Items items) { return items.back(); }, true),
  };
}

std::vector<ModelCall> model_table_aggregates() {
  const auto with_payload = [](const ModelRows& rows) {
    Value::List pairs;
    for (const Value::List& row : rows) {
      if (!row[kV].is_null()) pairs.emplace_back(Value::List{row[kV], row[kS]});
    }
    pairs = descending(pairs);
    Lines best;
    for (std::size_t i = 0; i < std::min<std::size_t>(3, pairs.size()); ++i) {
      const auto& pair = pairs[i].get<Value::List>();
      best.push_back(to_string(pair[0], TypeId::BigInt) + "|" + std::to_string(i + 1) + "|" +
                     to_string(pair[1], TypeId::String));
    }
    return best;
  };
  return {ranked("top2(v)", 2),
          ranked("top2_incremental(v)", 2),
          ranked("top_n(v, 5)", 5),
          ranked("top_n(DISTINCT v, 3)", 3, true),
          {"top_n(v, 3, s)", with_payload}};
}

std::vector<Expression> expressions_of(const std::vector<ModelCall>& calls) {
  std::vector<Expression> expressions;
  for (const ModelCall& call : calls) expressions.emplace_back(call.text);
  return expressions;
}

Lines model_lines(const std::string& prefix, const std::vector<ModelCall>& calls, const ModelRows& rows) {
  Lines result{prefix};
  for (const ModelCall& call : calls) {
    const std::string before = result[0];
    result = call.compute(rows);
    for (std::string& line : result) line.insert(0, before.empty() ? "" : before + "|");
  }
  return result;
}

Value::List random_model_row(Random& random, std::uint64_t keys) {
  const auto maybe = [&](const Value& value) { return below(random, 8) == 0 ? kNull : value; };
  const auto small = [&](std::uint64_t range) { return static_cast<std::int64_t>(below(random, range)) - 3; };
  const std::uint64_t key = below(random, keys);
  return {key == 1 ? kNull : Value(key * 1000003 % 2000000011),
          key == 2 ? kNull : Value(std::string(key % 3 * 9, '-') + std::to_string(key)),
          random() >> 20,
          maybe(small(40)),
          maybe(small(9)),
          maybe(static_cast<double>(small(30)) / 4),
          maybe(sample_value(TypeId::String, Variety::Few, random))};
}

ModelRows random_changelog(Random& random, std::size_t size, std::uint64_t keys, std::uint64_t retract_percent) {
  ModelRows live;
  ModelRows changes;
  while (changes.size() < size) {
    Value::List row = random_model_row(random, keys);
    const bool retracting = below(random, 100) < retract_percent;
    const bool stray = retracting && below(random, 10) == 0 && !live.empty();
    if (stray) {
      row[kKey] = -1;
      row[kName] = "stray";
    } else if (retracting && !live.empty()) {
      std::swap(live[below(random, live.size())], live.back());
      row = live.back();
      live.pop_back();
    } else if (retracting) {
      continue;
    } else {
      live.push_back(row);
    }
    const bool update = retract_percent > 0 && below(random, 2) == 0;
    row.insert(row.begin(), retracting ? (update ? "-U" : "-D") : (update ? "+U" : "+I"));
    changes.push_back(std::move(row));
  }
  return changes;
}

}  // namespace lanefold::test
