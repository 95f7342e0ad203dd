#include "plan/outer_expressions.hpp"

#include <algorithm>

#include <lanefold/catalog.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

bool is_aggregate(const Catalog& catalog, const Expression& expression) {
  return expression.kind == Expression::Kind::Call &&
         catalog.overloads(expression.name)[0]->info.kind == FunctionKind::Aggregate;
}

std::string name_of(const Expression& column) { return column.aliases.empty() ? to_string(column) : column.aliases[0]; }

class Splitter {
 public:
  Splitter(const Catalog& catalog, const std::vector<Expression>& keys) : catalog_(catalog) {
    for (const Expression& key : keys) {
      select.columns.push_back(Expression::column(name_of(key)));
      keys_.emplace(to_string(key), name_of(key));
    }
  }

  void add(const Expression& result) {
    Expression& column = select.columns.emplace_back(over_results(result));
    column.aliases = result.aliases.empty() ? std::vector{to_string(result)} : result.aliases;
  }

  std::vector<Expression> calls;
  Select select;

 private:
  Expression over_results(Expression part) {
    if (is_aggregate(catalog_, part)) {
      part.aliases = {"$call" + std::to_string(calls.size())};
      return Expression::column(calls.emplace_back(std::move(part)).aliases[0]);
    }
    if (part.kind != Expression::Kind::Literal && !keys_.empty()) {
      if (const auto key = keys_.find(to_string(part)); key != keys_.end()) return Expression::column(key->second);
    }
    if (part.kind == Expression::Kind::Column &&
        std::ranges::count(select.columns, ascii_lower(part.name), lower_name) == 0)
      throw Error("the column " + quote(part.name) + " must be a key, or stand inside an aggregate");
    for (Expression& child : part.children) child = over_results(std::move(child));
    return part;
  }
  static std::string lower_name(const Expression& column) {
    return column.aliases.empty() ? ascii_lower(column.name) : "";
  }

  const Catalog& catalog_;
  ByName<std::string> keys_;  ///< Each one's name, by its text.
};

template <class Grouping>
std::optional<Select> split(const Catalog& catalog, Grouping& query, const std::vector<std::string>& bounds) {
  const auto is_outer = [&](const Expression& call) {
    return !is_aggregate(catalog, call) && has_aggregate(catalog, call);
  };
  if (std::ranges::none_of(query.calls, is_outer)) return std::nullopt;
  Splitter splitter(catalog, query.keys);
  for (const std::string& name : bounds) splitter.select.columns.push_back(Expression::column(name));
  for (const Expression& call : query.calls) splitter.add(call);
  query.calls = std::move(splitter.calls);
  return std::move(splitter.select);
}

}  // namespace

bool has_aggregate(const Catalog& catalog, const Expression& expression) {
  return is_aggregate(catalog, expression) || std::ranges::any_of(expression.children, [&](const Expression& child) {
           return has_aggregate(catalog, child);
         });
}

std::vector<Query> with_outer_expressions_apart(const Catalog& catalog, std::vector<Query> queries) {
  for (auto query = queries.begin(); query != queries.end(); ++query) {
    std::optional<Select> outer;
    if (auto* const aggregate = std::get_if<Aggregate>(&*query)) {
      outer = split(catalog, *aggregate, {});
      if (aggregate->phase == Phase::Partial) outer.reset();
    } else if (auto* const window = std::get_if<Window>(&*query)) {
      std::vector<std::string> bounds{"window_start", "window_end", "window_time"};
      bounds.resize(!window->time ? 0 : window->gives_time ? 3 : 2);
      outer = split(catalog, *window, bounds);
    }
    if (outer) query = queries.insert(query + 1, std::move(*outer));
  }
  return queries;
}

}  // namespace lanefold
