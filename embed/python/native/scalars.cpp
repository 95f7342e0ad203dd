#include "scalars.hpp"

// This needs Python.h before it.
#include <datetime.h>

#include <chrono>
#include <cmath>

#include <lanefold/builtins/cast.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold::python {
namespace {

namespace chrono = std::chrono;

constexpr const char* kNotWhole = "the number would change. Round it first.";

bool is_float(const Type& type) { return type.id == TypeId::Float || type.id == TypeId::Double; }

double double_of(py::handle object) {
  const double number = PyFloat_AsDouble(object.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

std::optional<std::int64_t> bigint_of(py::handle object) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (number == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

/// A Decimal, or an int beyond BIGINT. Either may have more digits than any DECIMAL, so it is read from its text.
void append_long_number(ColumnBuilder& column, py::handle number, Origin origin) {
  const Type& to = column.type();
  const std::string text = text_of(number);
  if (text.ends_with("NaN")) return append_cast(column, std::nan(""), TypeId::Double, origin);
  if (to.id == TypeId::Decimal) return column.append(parse_decimal(text, to.scale));
  if (to.id == TypeId::Boolean)
    return column.append(py::bool_(py::reinterpret_borrow<py::object>(number)).cast<bool>());
  if (is_float(to)) return append_cast(column, text, TypeId::String, origin);
  if (to.id == TypeId::String) return column.append(utf8_of(decimal_class.get()(number).attr("__format__")("f")));
  if (!to.is_integer()) throw Error("there is no such cast");
  parse_decimal(text, 0);  // Refuses 1E+999999999 before Python spells it out.
  const py::object whole = checked(PyNumber_Long(number.ptr()));
  if (!origin.is_result && !whole.equal(number)) throw Error(kNotWhole);
  column.append(Value(narrow<std::int64_t>(parse_decimal(text_of(whole), 0))));
}

void append_datetime64(ColumnBuilder& column, py::handle time, Origin origin) {
  static constinit Imported unit_of("numpy", "datetime_data");
  const auto ticks = time.attr("view")("int64").attr("item")().cast<std::int64_t>();
  if (ticks == std::numeric_limits<std::int64_t>::min()) return column.append_null();
  const auto [unit, step] = unit_of.get()(time.attr("dtype")).cast<std::pair<std::string, int>>();
  constexpr std::array<std::string_view, 4> kUnits{"s", "ms", "us", "ns"};
  const auto* known = std::ranges::find(kUnits, unit);
  if (known != kUnits.end()) {
    const Type type = Type::timestamp(3 * static_cast<int>(known - kUnits.begin()));
    return append_cast(column, narrow<std::int64_t>(Int128{ticks} * step), type, origin);
  }
  if (unit.ends_with('s')) throw Error("its unit is finer than a nanosecond");
  append_datetime64(column, time.attr("astype")("datetime64[s]"), origin);
}

std::int64_t days_of(PyObject* date) {
  const chrono::year_month_day day{chrono::year(PyDateTime_GET_YEAR(date)), chrono::month(PyDateTime_GET_MONTH(date)),
                                   chrono::day(PyDateTime_GET_DAY(date))};
  return chrono::sys_days(day).time_since_epoch().count();
}

void append_timestamp(ColumnBuilder& column, py::handle time, Origin origin) {
  PyObject* raw = time.ptr();
  if (!PyDateTime_Check(raw)) return append_datetime64(column, time, origin);
  // A pandas Timestamp may have nanoseconds, or a year that its base class cannot hold.
  if (!PyDateTime_CheckExact(raw) && py::hasattr(time, "to_datetime64"))
    return append_datetime64(column, time.attr("to_datetime64")(), origin);
  chrono::microseconds ticks = chrono::days(days_of(raw)) + chrono::hours(PyDateTime_DATE_GET_HOUR(raw)) +
                               chrono::minutes(PyDateTime_DATE_GET_MINUTE(raw)) +
                               chrono::seconds(PyDateTime_DATE_GET_SECOND(raw)) +
                               chrono::microseconds(PyDateTime_DATE_GET_MICROSECOND(raw));
  const py::object offset = PyDateTime_DATE_GET_TZINFO(raw) == Py_None ? py::none() : time.attr("utcoffset")();
  if (PyDelta_Check(offset.ptr())) {
    ticks -= chrono::days(PyDateTime_DELTA_GET_DAYS(offset.ptr())) +
             chrono::seconds(PyDateTime_DELTA_GET_SECONDS(offset.ptr())) +
             chrono::microseconds(PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr()));
  }
  append_cast(column, ticks.count(), Type::timestamp(6), origin);
}

void append_bytes(ColumnBuilder& column, py::handle object, Origin origin) {
  const py::bytes bytes = checked(PyBytes_FromObject(object.ptr()));
  if (column.type().id == TypeId::Bytes) return column.append(std::string_view(bytes));
  if (column.type().id != TypeId::String) throw Error("there is no such cast");
  append_scalar(column, bytes.attr("decode")(), TypeId::String, origin);
}

}  // namespace

TypeId scalar_type_of(py::handle object) {
  PyObject* raw = object.ptr();
  if (object.is_none()) return TypeId::Null;
  if (PyBool_Check(raw)) return TypeId::Boolean;
  if (PyLong_Check(raw)) return TypeId::BigInt;
  if (PyUnicode_Check(raw)) return TypeId::String;
  if (PyList_Check(raw) || PyTuple_Check(raw) || PyDict_Check(raw)) return TypeId::Any;
  const std::string_view name = class_name(object);
  if (name == "numpy.ndarray") return TypeId::Any;
  if (PyFloat_Check(raw)) return TypeId::Double;
  if (PyBytes_Check(raw) || PyByteArray_Check(raw) || PyMemoryView_Check(raw)) return TypeId::Bytes;
  if (name == "NaTType" || name == "NAType" || name == "MaskedConstant") return TypeId::Null;
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  if (PyDateTime_Check(raw) || name == "numpy.datetime64") return TypeId::Timestamp;
  if (PyDate_Check(raw)) return TypeId::Date;
  if (decimal_class.is_class_of(object)) return TypeId::Decimal;
  if (name.starts_with("numpy.bool")) return TypeId::Boolean;
  if (name == "numpy.float32" || name == "numpy.float16") return TypeId::Float;
  // Arrays and pyarrow's scalars have __index__ too, which may fail.
  const bool is_integer = PyIndex_Check(raw) != 0 && PySequence_Check(raw) == 0 && !name.starts_with("pyarrow.");
  return is_integer ? TypeId::BigInt : TypeId::Any;
}

void append_cast(ColumnBuilder& column, const Value& value, const Type& from, Origin origin) {
  const Type& to = column.type();
  if (is_float(from) && !is_float(to) && std::isnan(value.get<double>()))
    return origin.is_pandas ? column.append_null() : fail("NaN is only for FLOAT and DOUBLE. NULL is None.");
  const bool is_alike = from.id == to.id && from.precision == to.precision && from.scale == to.scale;
  if (is_alike || (from.is_integer() && to.is_integer())) return column.append(value);
  if (!builtins::can_cast(from, to)) throw Error("cannot cast " + to_string(from) + " to " + to_string(to));
  const Value cast = builtins::cast_value(value, from, to);
  const bool must_be_exact = !origin.is_result && from.is_number() && (from.is_integer() || to.is_integer());
  if (must_be_exact && builtins::cast_value(cast, to, from) != value.as_key()) throw Error(kNotWhole);
  column.append(cast);
}

void append_scalar(ColumnBuilder& column, py::handle object, TypeId own, Origin origin) try {
  const Type& to = column.type();
  switch (own) {
    case TypeId::Null: return column.append_null();
    case TypeId::Boolean: return append_cast(column, PyObject_IsTrue(object.ptr()) == 1, own, origin);
    case TypeId::BigInt: {
      const std::optional<std::int64_t> number = bigint_of(object);
      if (!number) return append_long_number(column, checked(PyNumber_Index(object.ptr())), origin);
      return append_cast(column, *number, own, origin);
    }
    case TypeId::Float:
    case TypeId::Double: return append_cast(column, double_of(object), own, origin);
    case TypeId::Decimal: return append_long_number(column, object, origin);
    case TypeId::String:
      return to.id == own ? column.append(utf8_of(object)) : append_cast(column, utf8_of(object), own, origin);
    case TypeId::Bytes: return append_bytes(column, object, origin);
    case TypeId::Date:
      if (to.id == own) return column.append(static_cast<std::int32_t>(days_of(object.ptr())));
      return append_cast(column, days_of(object.ptr()), own, origin);
    case TypeId::Timestamp: return append_timestamp(column, object, origin);
    default:
      // A Fraction, for example. NumPy would drop a complex number's imaginary part.
      if (!is_float(to) || class_name(object).starts_with("numpy.complex")) throw Error("there is no such cast");
      return append_cast(column, double_of(object), TypeId::Double, origin);
  }
} catch (const Error& error) {
  refuse(object, column.type(), error.what());
} catch (const py::error_already_set& error) {
  if (!error.matches(PyExc_Exception)) throw;
  refuse(object, column.type(), text_of(error.value()));
}

void refuse(py::handle object, const Type& type, const std::string& cause) {
  // Python will not print an int of thousands of digits.
  const auto shown = py::reinterpret_steal<py::object>(PyObject_Repr(object.ptr()));
  PyErr_Clear();
  throw Error("the " + std::string(class_name(object)) + (shown ? " " + quote(text_of(shown)) : "") +
              " cannot become " + to_string(type) + ": " + cause);
}

}  // namespace lanefold::python
