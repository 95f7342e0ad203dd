/// Walks the trees of lanefold.table.expression. In Python, these walks would cost more than a small query does.
#include <set>
#include <unordered_set>

#include "bindings.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using Kind = Expression::Kind;

constinit Imported literal_type("lanefold.table._inference", "literal_type");
constinit Imported native_type("lanefold.table.types", "native_type");

/// An attribute, whose name is made and hashed once.
class Attribute {
 public:
  explicit constexpr Attribute(const char* name) : text_(name) {}

  py::object of(py::handle object) {
    if (name_ == nullptr) name_ = checked(PyUnicode_InternFromString(text_)).release().ptr();
    return checked(PyObject_GetAttr(object.ptr(), name_));
  }

 private:
  const char* text_;
  PyObject* name_ = nullptr;
};

constinit Attribute operation_attribute("_operation");
constinit Attribute operands_attribute("_operands");
constinit Attribute detail_attribute("_detail");
constinit Attribute catalog_attribute("catalog");
constinit Attribute registered_attribute("registered");
constinit Attribute schema_attribute("schema");

bool is_str(py::handle object) { return PyUnicode_Check(object.ptr()); }

py::handle item(py::handle tuple, Py_ssize_t index) {
  PyObject* found = PyTuple_GetItem(tuple.ptr(), index);
  if (found == nullptr) throw py::error_already_set();
  return found;
}

/// One node of a tree, which must outlive it.
struct Part {
  explicit Part(py::handle expression, int at_depth = 0)
      : self(expression),
        operation(utf8_of(operation_attribute.of(expression))),
        operands(operands_attribute.of(expression)),
        detail(detail_attribute.of(expression)),
        depth(at_depth) {
    // As in the binder, a comparison such as <= has two levels.
    if (depth > 2 * kMaxExpressionDepth)
      throw Error("an expression nests deeper than the limit of " + std::to_string(kMaxExpressionDepth));
  }

  Part child(py::handle operand) const { return Part(operand, depth + 1); }
  bool is_every_column() const { return operation == "column" && is_str(detail) && utf8_of(detail) == "*"; }
  bool has_parameters() const { return operation == "call" && py::len(item(detail, 1)) > 0; }

  py::handle self;
  std::string_view operation;
  py::tuple operands;
  py::object detail;
  int depth;
};

void append_identity(const Part& part, std::string& identity) {
  const py::handle detail =
      part.operation == "call" && !part.has_parameters() ? item(part.detail, 0) : py::handle(part.detail);
  const py::str text = is_str(detail) ? py::reinterpret_borrow<py::str>(detail) : py::repr(detail);
  const std::string_view spelt = utf8_of(text);
  identity.append(part.operation).append(std::to_string(spelt.size())).append(is_str(detail) ? "'" : ":").append(spelt);
  for (const py::handle operand : part.operands) append_identity(part.child(operand), identity);
  identity += ')';
}

/// Equal for equal expressions, as `==` builds a comparison instead.
std::string identity_of(const Part& part) {
  std::string identity;
  append_identity(part, identity);
  return identity;
}

/// `scope` is a lanefold.table._lowering.Lowering.
class Walk {
 public:
  explicit Walk(py::handle scope) : scope_(scope), registered_(registered_attribute.of(scope)) {}

  Expression lower(const Part& part) {
    const std::string_view operation = part.operation;
    if (operation == "column") return Expression::column(std::string(utf8_of(part.detail)));
    if (operation == "literal") {
      Argument literal = constant(item(part.detail, 0), item(part.detail, 1));
      return Expression::literal(std::move(literal.literal).value_or(Value()), std::move(literal.type));
    }
    if (operation == "call" || operation == "builtin") return call(part);
    std::vector<Expression> operands = lower_each(part, part.operands);
    if (operation == "add") return add(std::move(operands));
    if (operation == "cast")
      return Expression::cast(std::move(operands.at(0)), native_type.get()(part.detail).cast<Type>());
    if (operation == "field") {
      const py::object name =
          is_str(part.detail) ? part.detail : type_of(operands.at(0)).attr("children")[part.detail][py::int_(0)];
      return {Kind::Field, std::move(operands), text_of(name)};
    }
    if (operation == "distinct") operands.at(0).distinct = true;
    if (operation == "filter") operands.at(0).filter = {std::move(operands.at(1))};
    if (operation == "distinct" || operation == "filter" || operation == "alias") return std::move(operands.at(0));
    using Named = std::pair<std::string_view, Kind>;
    constexpr std::array kPassedOn{Named{"and", Kind::And},   Named{"or", Kind::Or},
                                   Named{"not", Kind::Not},   Named{"is_null", Kind::IsNull},
                                   Named{"case", Kind::Case}, Named{"coalesce", Kind::Coalesce}};
    const auto* passed_on = std::ranges::find(kPassedOn, operation, &Named::first);
    if (passed_on == kPassedOn.end()) throw Error(text_of(py::repr(part.self)) + " cannot be used here");
    return {passed_on->second, std::move(operands)};
  }

  /// The outermost calls of aggregates, each only where it first stands.
  py::list aggregates_in(const py::iterable& expressions) {
    py::list calls;
    std::unordered_set<std::string> seen;
    const auto visit = [&](const auto& again, const Part& part) -> void {
      if (!is_aggregate(part)) {
        for (const py::handle operand : part.operands) again(again, part.child(operand));
      } else if (seen.insert(identity_of(part)).second) {
        calls.append(part.self);
      }
    };
    for (const py::handle expression : expressions) visit(visit, Part(expression));
    return calls;
  }

 private:
  const Catalog& catalog() {
    if (catalog_ == nullptr) catalog_ = catalog_attribute.of(scope_).cast<const Catalog*>();
    return *catalog_;
  }

  py::object type_of(const Expression& expression) const { return scope_.attr("type_of")(expression); }

  static Argument constant(py::handle value, py::handle declared) {
    const TypeId own = declared.is_none() ? scalar_type_of(value) : TypeId::Any;
    if (own == TypeId::Null) return {TypeId::Null, Value()};
    if (own == TypeId::Any && py::isinstance<Expression>(value)) {
      const auto& parsed = value.cast<const Expression&>();
      return {parsed.type, parsed.value};
    }
    if (own == TypeId::BigInt) {
      // As in SQL, an integer's type is no wider than it needs.
      Value number = from_python(value, own);
      return {std::in_range<std::int32_t>(number.get<std::int64_t>()) ? TypeId::Int : own, std::move(number)};
    }
    const auto type = (declared.is_none() ? literal_type.get()(value) : native_type.get()(declared)).cast<Type>();
    return {type, from_python(value, type)};
  }

  /// A name of the catalog's, or a Python function.
  py::object function_of(const Part& part) const {
    if (part.operation == "builtin") return part.detail;
    auto function = py::reinterpret_borrow<py::object>(item(part.detail, 0));
    if (registered_.empty() || !is_str(function)) return function;
    return registered_.attr("get")(function.attr("lower")(), function);
  }

  bool is_aggregate(const Part& part) {
    if (part.operation == "distinct" || part.operation == "filter")
      return is_aggregate(part.child(item(part.operands, 0)));
    if (part.operation != "call" && part.operation != "builtin") return false;
    const py::object function = function_of(part);
    if (!is_str(function)) return text_of(function.attr("kind")) == "aggregate";
    return catalog().overloads(utf8_of(function)).front()->info.kind == FunctionKind::Aggregate;
  }

  std::vector<Expression> lower_each(const Part& parent, const py::tuple& operands) {
    std::vector<Expression> lowered;
    lowered.reserve(operands.size());
    for (const py::handle operand : operands) lowered.push_back(lower(parent.child(operand)));
    return lowered;
  }

  py::tuple arguments_of(const Part& call, std::string_view function) const {
    for (const py::handle operand : call.operands) {
      const Part argument = call.child(operand);
      if (function == "count" && call.operands.size() == 1 && argument.is_every_column()) return py::tuple(0);
      if (argument.is_every_column() || argument.operation == "flatten") return scope_.attr("expand")(call.operands);
    }
    return call.operands;
  }

  Expression call(const Part& part) {
    const py::object function = function_of(part);
    std::string name = is_str(function) ? std::string(utf8_of(function))
                                        : *python_keys_.insert(text_of(scope_.attr("use")(function))).first;
    std::vector<Expression> arguments = lower_each(part, arguments_of(part, name));
    Expression lowered = Expression::call(std::move(name), std::move(arguments));
    if (part.has_parameters()) {
      for (const auto [parameter, value] : item(part.detail, 1).cast<py::dict>())
        lowered.parameters[text_of(parameter)] = constant(value, py::none());
    }
    return lowered;
  }

  /// Binds the expression only if nothing cheaper tells.
  bool is_string(const Expression& expression) {
    if (expression.kind == Kind::Literal || expression.kind == Kind::Cast) return expression.type.id == TypeId::String;
    if (expression.kind == Kind::Column) {
      const Schema& schema = *schema_attribute.of(scope_).cast<const Schema*>();
      return schema.fields[schema.index_of(expression.name)].type.id == TypeId::String;
    }
    const auto gives_number = [](const auto& overload) { return overload->signature.result.is_number(); };
    const bool is_native_call = expression.kind == Kind::Call && !python_keys_.contains(expression.name);
    if (is_native_call && std::ranges::all_of(catalog().overloads(expression.name), gives_number)) return false;
    return type_of(expression).cast<Type>().id == TypeId::String;
  }

  /// As in Flink, + joins strings.
  Expression add(std::vector<Expression> operands) {
    if (std::ranges::none_of(operands, [&](const Expression& operand) { return is_string(operand); }))
      return Expression::call("plus", std::move(operands));
    for (Expression& operand : operands) operand = Expression::cast(std::move(operand), TypeId::String);
    return Expression::call("concat", std::move(operands));
  }

  py::handle scope_;
  py::dict registered_;
  const Catalog* catalog_ = nullptr;
  std::set<std::string> python_keys_;
};

ExpressionList lower_named(py::handle scope, const py::list& named) {
  Walk walk(scope);
  ExpressionList lowered;
  lowered.items.reserve(named.size());
  for (const py::handle pair : named) {
    Expression& expression = lowered.items.emplace_back(walk.lower(Part(item(pair, 0))));
    expression.aliases = item(pair, 1).cast<std::vector<std::string>>();
  }
  return lowered;
}

}  // namespace

void bind_lowering(py::module_& module) {
  const py::call_guard<SleepsAtExit> runs_python;
  module.def(
      "lower", [](py::handle scope, py::handle expression) { return Walk(scope).lower(Part(expression)); },
      runs_python);
  module.def("lower_named", &lower_named, runs_python);
  module.def(
      "aggregates_in", [](py::handle scope, const py::iterable& fields) { return Walk(scope).aggregates_in(fields); },
      runs_python);
  module.def("identity_of", [](py::handle expression) { return identity_of(Part(expression)); }, runs_python);
}

}  // namespace lanefold::python
