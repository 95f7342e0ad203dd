/// Arrays, rows and columns of Python objects. scalars.cpp has the single values in them.
#include <algorithm>
#include <numeric>
#include <utility>

#include <lanefold/tokens.hpp>

#include "scalars.hpp"

namespace lanefold::python {
namespace {

bool is_mapping(py::handle object) { return PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_MAPPING) != 0; }

/// Whether iterating over it gives all that it holds, in an order that means something.
bool is_sequence(py::handle object) {
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) return true;
  const bool iterable = Py_TYPE(object.ptr())->tp_iter != nullptr || PySequence_Check(object.ptr()) != 0;
  return iterable && !is_mapping(object) && scalar_type_of(object) == TypeId::Any;
}

/// The value inside a pyarrow scalar or a NumPy array with no dimensions, if it is one.
py::object unwrapped(py::handle object) {
  const std::string_view name = class_name(object);
  if (name.starts_with("pyarrow.") && name.ends_with("Scalar")) return object.attr("as_py")();
  if (name != "numpy.ndarray" || PySequence_Size(object.ptr()) >= 0) return {};
  PyErr_Clear();
  const py::object inner = object[py::tuple()];
  return class_name(inner) == name ? py::object() : inner;  // It may hold itself.
}

/// The commonest conversion, without the general one's detours. It leaves an int that does not fit to that.
bool append_small_int(ColumnBuilder& column, py::handle object) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return visit_storage(column.type().storage(), [&]<class T>(T) {
    if constexpr (std::signed_integral<T> && sizeof(T) <= sizeof(number)) {
      if (overflow == 0 && std::in_range<T>(number)) return column.append(static_cast<T>(number)), true;
    }
    return false;
  });
}

/// Copies a NumPy array at once, if its items have the column's own type.
bool append_buffer(ColumnBuilder& items, py::handle array) {
  const Type& type = items.type();
  if (class_name(array) != "numpy.ndarray" || !type.is_number() || type.id == TypeId::Decimal) return false;
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_ND | PyBUF_FORMAT) != 0) return PyErr_Clear(), false;
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  const std::string_view formats = type.is_integer() ? "bhilq" : "fd";
  if (view.ndim != 1 || formats.find(view.format[0]) == std::string_view::npos ||
      static_cast<std::size_t>(view.itemsize) != width(type.storage()))
    return false;
  if (view.len > 0)
    std::memcpy(items.extend(static_cast<std::size_t>(view.shape[0])), view.buf, static_cast<std::size_t>(view.len));
  return true;
}

/// Of a Row, a named tuple or a pandas Series. Anything else has none.
std::vector<std::string> names_of(py::handle row) {
  std::vector<std::string> names;
  if (PyList_CheckExact(row.ptr())) return names;
  const char* attribute = row_class.is_class_of(row) ? "_names" : class_name(row) == "Series" ? "index" : "_fields";
  if (const py::object own = py::getattr(row, attribute, py::none()); !own.is_none())
    for (const py::handle name : own) names.push_back(text_of(name));
  return names;
}

/// A missing key is NULL. But a result that also has a key to spare has most likely misspelt it.
py::tuple values_of_mapping(py::handle mapping, const std::vector<Field>& fields, Origin origin) {
  py::tuple values(fields.size());
  std::size_t found = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const py::str name(fields[i].name);
    const bool present = mapping.contains(name);
    values[i] = present ? py::object(mapping[name]) : py::none();
    found += present ? 1 : 0;
  }
  if (origin.is_result && found < fields.size() && found < py::len(mapping))
    refuse(mapping, Type::row(fields), "it lacks a field, and has a key that is no field");
  return values;
}

/// The row's values, in the order of the fields.
py::tuple values_of(py::handle row, const std::vector<Field>& fields, Origin origin) {
  if (PyTuple_CheckExact(row.ptr()) && py::len(row) == fields.size()) return py::reinterpret_borrow<py::tuple>(row);
  if (is_mapping(row)) return values_of_mapping(row, fields, origin);
  const py::object own = row_class.is_class_of(row) ? row.attr("_values") : py::reinterpret_borrow<py::object>(row);
  if (!is_sequence(own) || PyAnySet_Check(own.ptr())) refuse(row, Type::row(fields), "it is no Row, tuple or dict");
  py::tuple values = checked(PySequence_Tuple(own.ptr()));
  if (values.size() != fields.size()) refuse(row, Type::row(fields), "its length is " + std::to_string(values.size()));
  const std::vector<std::string> names = names_of(row);
  if (names.size() != fields.size() || std::ranges::equal(names, fields, {}, {}, &Field::name)) return values;
  py::tuple ordered(fields.size());
  const std::vector<std::size_t> positions = match_fields(names, fields);
  for (std::size_t i = 0; i < positions.size(); ++i) ordered[i] = values[positions[i]];
  return ordered;
}

}  // namespace

std::vector<std::size_t> match_fields(const std::vector<std::string>& names, const std::vector<Field>& fields) {
  if (names.size() != fields.size())
    throw Error(std::to_string(names.size()) + " columns are given for " + std::to_string(fields.size()) + " fields");
  std::vector<std::size_t> by_position(names.size());
  std::iota(by_position.begin(), by_position.end(), 0);
  std::vector<std::size_t> by_name;
  const Field* displaced = nullptr;
  for (const Field& field : fields) {
    const std::string lower = ascii_lower(field.name);
    auto found = names.begin() + std::ssize(by_name);
    if (*found != field.name) found = std::ranges::find(names, field.name);
    if (found == names.end()) found = std::ranges::find(names, lower, ascii_lower);
    const auto position = static_cast<std::size_t>(found - names.begin());
    if (found != names.end() && position != by_name.size()) displaced = &field;
    by_name.push_back(position);
  }
  if (displaced == nullptr) return by_position;
  if (std::ranges::is_permutation(by_name, by_position)) return by_name;
  throw Error(quote(displaced->name) +
              " is not at the position of the field of that name, and other names do not match. "
              "Give every value its field's name, or none.");
}

void append_fields(std::span<ColumnBuilder> columns, const std::vector<Field>& fields, py::handle row, Origin origin) {
  const py::tuple values = values_of(row, fields, origin);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    try {
      append_python(columns[i], PyTuple_GET_ITEM(values.ptr(), i), origin);
    } catch (const Error& error) {
      throw Error("field " + quote(fields[i].name) + ": " + error.what());
    }
  }
}

void append_python(ColumnBuilder& column, py::handle object, Origin origin) {
  const Type& type = column.type();
  if (type.id == TypeId::Double && PyFloat_CheckExact(object.ptr()))
    return column.append(PyFloat_AS_DOUBLE(object.ptr()));
  if (type.is_integer() && PyLong_CheckExact(object.ptr()) && append_small_int(column, object)) return;
  const TypeId own = scalar_type_of(object);
  if (own != TypeId::Any) return append_scalar(column, object, own, origin);
  if (const py::object inner = unwrapped(object)) return append_python(column, inner, origin);
  if (type.id == TypeId::Row) {
    append_fields({type.children.empty() ? nullptr : &column.child(0), type.children.size()}, type.children, object,
                  origin);
  } else if (type.id != TypeId::Array) {
    return append_scalar(column, object, own, origin);
  } else if (!append_buffer(column.child(0), object)) {
    if (!is_sequence(object)) refuse(object, type, "there is no such cast");
    for (const py::handle item : object) append_python(column.child(0), item, origin);
  }
  column.end_nested();
}

void append_converted(ColumnBuilder& column, const Column& values, Origin origin) {
  // As objects, rows find their fields by name and bytes are checked to be text. The rest need not go that way.
  const bool as_objects = values.type.storage() == Storage::Cell || values.type.id == TypeId::Bytes;
  for (std::size_t row = 0; row < values.size; ++row) {
    const Datum datum = values.at(row);
    if (datum.is_null() || as_objects) {
      append_python(column, to_python(datum), origin);
    } else {
      append_cast(column, Value(datum), values.type, origin);
    }
  }
}

Value from_python(py::handle object, const Type& type) {
  if (scalar_type_of(object) == TypeId::Null) return {};
  ColumnBuilder column(type);
  append_python(column, object, kData);
  return Value(column.view().at(0));
}

}  // namespace lanefold::python
