/// Types, expressions and queries.
#include <set>

#include <lanefold/tokens.hpp>

#include "bindings.hpp"
#include "capsules.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using Expressions = std::vector<Expression>;
using Number = std::optional<std::int64_t>;

std::vector<std::pair<std::string, Type>> pairs_of(const std::vector<Field>& fields) {
  std::vector<std::pair<std::string, Type>> pairs;
  for (const Field& field : fields) pairs.emplace_back(field.name, field.type);
  return pairs;
}

std::vector<Field> fields_of(const std::vector<std::pair<std::string, Type>>& pairs) {
  std::vector<Field> fields;
  for (const auto& [name, type] : pairs) fields.push_back({name, type});
  return fields;
}

std::vector<std::string> columns_of(const Expression& expression) {
  if (expression.kind == Expression::Kind::Column) return {expression.name};
  std::vector<std::string> names;
  for (const Expressions* parts : {&expression.children, &expression.filter}) {
    for (const Expression& part : *parts) std::ranges::move(columns_of(part), std::back_inserter(names));
  }
  return names;
}

Type plain_at_any_depth(Type type) {
  for (Field& child : type.children) child.type = plain_at_any_depth(child.type);
  return plain_type(type).value_or(type);
}

void require_distinct_names(const Schema& schema) {
  std::set<std::string_view> seen;
  for (const Field& field : schema.fields) {
    if (!seen.insert(field.name).second) throw Error("more than one column is named " + quote(field.name));
  }
}

QueryHandle filter_of(const Schema& input, const Expression& condition) {
  Select query{{}, condition};
  query.columns.reserve(input.fields.size());
  for (const Field& field : input.fields) query.columns.push_back(Expression::column(field.name));
  return {std::move(query)};
}

void bind_types(py::module_& module) {
  py::class_<Type>(module, "Type")
      .def(py::init([](std::string_view text) { return text == "NULL" ? Type() : parse_type(text); }))
      .def_static("array", &Type::array)
      .def_static("row",
                  [](const std::vector<std::pair<std::string, Type>>& fields) { return Type::row(fields_of(fields)); })
      .def_property_readonly(
          "name", [](const Type& type) { return type.id == TypeId::Opaque ? "OPAQUE" : to_string(Type(type.id)); })
      .def_readonly("precision", &Type::precision)
      .def_readonly("scale", &Type::scale)
      .def_readonly("zone", &Type::detail)
      .def_property_readonly("plain", &plain_at_any_depth)
      .def_property_readonly("children", [](const Type& type) { return pairs_of(type.children); })
      .def("__deepcopy__", [](const Type& type, const py::dict&) { return type; })
      .def("__str__", py::overload_cast<const Type&>(&to_string))
      .def(
          "__eq__", [](const Type& a, const Type& b) { return a == b; }, py::is_operator())
      .def("__arrow_c_schema__", [](const Type& type) {
        return make_capsule<ArrowSchema>("arrow_schema", [&](ArrowSchema* out) { export_field({"", type}, out); });
      });
  py::class_<Schema>(module, "Schema")
      .def(py::init([](const std::vector<std::pair<std::string, Type>>& fields, bool updating) {
        return Schema{fields_of(fields), updating};
      }))
      .def_property_readonly("fields", [](const Schema& schema) { return pairs_of(schema.fields); })
      .def_readonly("updating", &Schema::updating)
      .def("index_of", &Schema::index_of)
      .def("require_distinct_names", &require_distinct_names)
      .def("__arrow_c_schema__", [](const Schema& schema) {
        return make_capsule<ArrowSchema>("arrow_schema", [&](ArrowSchema* out) { export_schema(schema, out); });
      });
}

void bind_expressions(py::module_& module) {
  using Kind = Expression::Kind;
  py::class_<ExpressionList>(module, "ExpressionList").def(py::init<Expressions>());
  py::class_<Expression>(module, "Expression")
      .def_static("parse", &parse_expression)
      .def_static("parse_list", &parse_expressions)
      .def_static("column", &Expression::column)
      .def_static("cast", &Expression::cast)
      .def_static("call", &Expression::call)
      .def_property_readonly(
          "function", [](const Expression& call) { return call.kind == Kind::Call ? ascii_lower(call.name) : ""; })
      .def_property_readonly("kind",
                             [](const Expression& expression) {
                               constexpr std::array kNames{"column",   "literal", "call", "cast", "field",  "case",
                                                           "coalesce", "and",     "or",   "not",  "is_null"};
                               return kNames.at(static_cast<std::size_t>(expression.kind));
                             })
      .def_readonly("name", &Expression::name)
      .def_readonly("type", &Expression::type, py::return_value_policy::copy)
      .def_readonly("aliases", &Expression::aliases)
      .def_property_readonly("parameters",
                             [](const Expression& call) {
                               ByName<Expression> literals;
                               for (const auto& [name, given] : call.parameters)
                                 literals.emplace(name,
                                                  Expression::literal(given.literal.value_or(Value()), given.type));
                               return literals;
                             })
      .def("__repr__",
           [](const Expression& expression) { return to_string(expression) + " " + to_string(expression.type); })
      .def_readonly("arguments", &Expression::children, py::return_value_policy::copy)
      .def_readonly("filter", &Expression::filter, py::return_value_policy::copy)
      .def("columns", &columns_of)
      .def_readonly("distinct", &Expression::distinct)
      .def("__str__", py::overload_cast<const Expression&>(&to_string));
}

void bind_queries(py::module_& module) {
  py::enum_<Emission>(module, "Emission")
      .value("PER_ROW", Emission::PerRow)
      .value("PER_BATCH", Emission::PerBatch)
      .value("AT_END", Emission::AtEnd);
  py::class_<EventTime>(module, "EventTime").def(py::init<std::string, Number>());
  const auto sort = [](const std::vector<std::pair<Expression, bool>>& keys, std::size_t offset,
                       std::optional<std::size_t> limit) {
    Sort query{{}, offset, limit};
    for (const auto& [expression, descending] : keys)
      query.keys.push_back({.expression = expression, .descending = descending, .null_is_highest = true});
    return QueryHandle{query};
  };
  py::class_<QueryHandle>(module, "Query")
      .def_static("select",
                  [](const ExpressionList& columns, const std::optional<Expression>& filter) {
                    return QueryHandle{Select{columns.items, filter}};
                  })
      .def_static("filter", &filter_of)
      .def_static("lateral",
                  [](const ExpressionList& call, bool left) { return QueryHandle{Lateral{call.items.at(0), left}}; })
      .def_static(
          "aggregate",
          [](const ExpressionList& keys, const ExpressionList& calls, Emission emission, std::int64_t idle_ttl) {
            return QueryHandle{Aggregate{keys.items, calls.items, emission, Phase::Whole, idle_ttl}};
          })
      .def_static("window",
                  [](const ExpressionList& keys, const ExpressionList& calls, const std::optional<EventTime>& time,
                     std::int64_t size, std::int64_t slide, std::int64_t gap, bool gives_time, std::int64_t idle_ttl) {
                    return QueryHandle{Window{keys.items, calls.items, time, size, slide, gap, idle_ttl, gives_time}};
                  })
      .def_static("over",
                  [](const ExpressionList& keys, const ExpressionList& calls, const EventTime& time, bool rows,
                     Number preceding, std::int64_t idle_ttl) {
                    return QueryHandle{Over{keys.items, calls.items, time, rows ? FrameUnit::Rows : FrameUnit::Range,
                                            preceding, idle_ttl}};
                  })
      .def_static("sort", sort)
      .def_static("for_calls", [](const Catalog& catalog, const Expressions& calls, const Expressions& keys) {
        return QueryHandle{query_for_all(catalog, calls, keys)};
      });
}

}  // namespace

void bind_plans(py::module_& module) {
  bind_types(module);
  bind_expressions(module);
  bind_queries(module);
}

}  // namespace lanefold::python
