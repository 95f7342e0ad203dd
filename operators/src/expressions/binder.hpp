#pragma once

#include <set>
#include <vector>

#include <lanefold/expression.hpp>

#include "expressions/shared_nodes.hpp"

namespace lanefold {

/// A call that is resolved but not yet opened, with its arguments cast to the overload's types.
struct BoundCall {
  Resolution call;
  std::vector<NodePointer> arguments;
  NodePointer filter;
  std::vector<std::size_t> identities;  ///< If nodes are shared: of the filter, or 0, and then of each argument.
};

/// Binds expressions to a schema: resolves names and overloads, inserts casts and folds constants.
class Binder {
 public:
  Binder(const Catalog& catalog, Job& job, const Schema& schema) : catalog_(catalog), job_(job), schema_(schema) {}

  const Catalog& catalog() const { return catalog_; }
  Job& job() const { return job_; }
  const Schema& schema() const { return schema_; }

  NodePointer bind(const Expression& expression);
  NodePointer bind_condition(const Expression& expression);
  /// For a table function or an aggregate: the caller checks the kind. Calls that are evaluated on the same rows may
  /// share their equal expressions.
  BoundCall bind_call(const Expression& expression, SharedNodes* shared = nullptr);

  /// The columns that everything bound so far reads.
  const std::set<std::size_t>& columns_used() const { return columns_used_; }
  /// The same, starting afresh.
  std::set<std::size_t> take_columns_used() { return std::exchange(columns_used_, {}); }
  bool all_deterministic() const { return all_deterministic_; }

 private:
  /// A node, with what folding and the dictionary shortcut need to know of it.
  struct Bound {
    NodePointer node;
    std::set<std::size_t> columns;
    bool deterministic = true;
    std::size_t identity = 0;
  };

  Bound bind_node(const Expression& expression, int depth);
  Bound bind_operation(const Expression& expression, std::vector<Bound> operands);
  Bound bind_choice(const Expression& expression, std::vector<Bound> operands);
  std::vector<Bound> bind_children(const Expression& expression, int depth);
  Resolution resolve(const Expression& expression, std::vector<Bound>& arguments);
  Bound cast(Bound operand, const Type& type);
  Bound as_condition(Bound operand);
  bool is_of_one_string(const Bound& bound) const;
  NodePointer finished(Bound bound) const;
  template <class Make>
  Bound combine(std::vector<Bound> operands, bool deterministic, const std::string& what, Make make);
  template <class Make>
  NodePointer shared_or_made(Bound& bound, const std::string& description, Make make);

  const Catalog& catalog_;
  Job& job_;
  const Schema& schema_;
  std::set<std::size_t> columns_used_;
  bool all_deterministic_ = true;
  SharedNodes* shared_ = nullptr;
  /// 0, or the identity of the call's filter. None inside a branch, which sees only some of the rows.
  std::optional<std::size_t> scope_;
};

/// The names and types of an expression's result columns: its aliases if it has any, or else `fields`.
std::vector<Field> aliased(const Expression& expression, std::vector<Field> fields);

/// Binds each expression, and adds a column for each to `fields`.
NodeList bind_columns(Binder& binder, const std::vector<Expression>& expressions, std::vector<Field>& fields);

}  // namespace lanefold
