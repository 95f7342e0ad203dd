#include "plan/pruning.hpp"

#include <algorithm>

namespace lanefold {
namespace {

void add_names(std::span<const Expression> expressions, std::set<std::string>& names) {
  for (const Expression& expression : expressions) {
    if (expression.kind == Expression::Kind::Column) names.insert(expression.name);
    add_names(expression.children, names);
    add_names(expression.filter, names);
  }
}

Names read_by(const Query& query) {
  std::set<std::string> names;
  if (const auto* select = std::get_if<Select>(&query)) {
    add_names(select->columns, names);
    if (select->filter) add_names({&*select->filter, 1}, names);
  } else if (const auto* aggregate = std::get_if<Aggregate>(&query);
             aggregate != nullptr && aggregate->phase != Phase::Merge) {
    add_names(aggregate->keys, names);
    add_names(aggregate->calls, names);
  } else if (const auto* window = std::get_if<Window>(&query)) {
    add_names(window->keys, names);
    add_names(window->calls, names);
    if (window->time) names.insert(window->time->column);
  } else {
    return std::nullopt;
  }
  return names;
}

const std::string& name_given(const Expression& column) {
  return column.aliases.empty() ? column.name : column.aliases[0];
}

/// Unless each name that is wanted stands there once and to the letter, binding is left to find it or to refuse it.
Pruned pruned(const Select& select, const std::set<std::string>& wanted) {
  Select kept{{}, select.filter};
  std::multiset<std::string> given;
  for (const Expression& column : select.columns) {
    const bool is_wanted = (is_plain(column) || !column.aliases.empty()) && wanted.contains(name_given(column));
    if (is_wanted) given.insert(name_given(column));
    if (is_wanted || !is_plain(column) || column.aliases.size() > 1) kept.columns.push_back(column);
  }
  if (!std::ranges::equal(given, wanted)) return {};
  const bool is_transparent = std::ranges::all_of(kept.columns, [](const Expression& column) {
    return is_plain(column) && column.aliases.size() <= 1 && name_given(column) == column.name;
  });
  return {std::move(kept), is_transparent};
}

}  // namespace

std::vector<Pruned> prune(std::span<const Query> queries) {
  std::vector<Pruned> all(queries.size());
  for (std::size_t i = queries.size(); i-- > 0;) {
    const auto* select = std::get_if<Select>(&queries[i]);
    if (select != nullptr && i + 1 < queries.size() && all[i + 1].reads) all[i] = pruned(*select, *all[i + 1].reads);
    all[i].reads = all[i].select ? read_by(*all[i].select) : read_by(queries[i]);
  }
  return all;
}

}  // namespace lanefold
