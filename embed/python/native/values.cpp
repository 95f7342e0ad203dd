#include "values.hpp"

#include <datetime.h>

#include <chrono>

#include <lanefold/decimal.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold::python {
namespace {

namespace chrono = std::chrono;

py::object checked(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

void import_datetime() {
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
}

py::object to_date(std::int64_t days, std::optional<std::int64_t> microseconds = std::nullopt) {
  constexpr std::int64_t kFirstDay = -719162;
  constexpr std::int64_t kLastDay = 2932896;
  if (days < kFirstDay || days > kLastDay) throw Error("a date lies outside Python's years 1 to 9999");
  import_datetime();
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  const auto year = static_cast<int>(date.year());
  const auto month = static_cast<int>(static_cast<unsigned>(date.month()));
  const auto day = static_cast<int>(static_cast<unsigned>(date.day()));
  if (!microseconds) return checked(PyDate_FromDate(year, month, day));
  const auto seconds = static_cast<int>(*microseconds / 1'000'000);
  return checked(PyDateTime_FromDateAndTime(year, month, day, seconds / 3600, seconds / 60 % 60, seconds % 60,
                                            static_cast<int>(*microseconds % 1'000'000)));
}

py::object to_datetime(std::int64_t ticks, const Type& type) {
  const std::int64_t per_day =
      kSecondsPerDay * static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(type.precision)]);
  const std::int64_t within_day = (ticks % per_day + per_day) % per_day;
  const py::object time =
      to_date(floor_divide(ticks, per_day), rescale({within_day, type.precision}, 6, Rounding::Down));
  return type.detail.empty() ? time : time.attr("replace")(py::arg("tzinfo") = py::handle(PyDateTime_TimeZone_UTC));
}

py::object to_nested(const Cell& cell) {
  const Column& column = *cell.column;
  if (column.type.id == TypeId::Opaque)
    throw Error(to_string(column.type) + " has no Python form. Cast the column, or use to_arrow.");
  py::list items;
  if (column.type.id == TypeId::Array) {
    for (std::size_t i = column.start_of(cell.row); i < column.start_of(cell.row + 1); ++i)
      items.append(to_python(column.children[0].at(i)));
    return py::object(std::move(items));
  }
  py::list names;
  for (std::size_t i = 0; i < column.children.size(); ++i) {
    names.append(column.type.children[i].name);
    items.append(to_python(column.children[i].at(column.offset + cell.row)));
  }
  return py::module_::import("lanefold.common").attr("Row").attr("_of")(names, items);
}

[[noreturn]] void refuse(py::handle object, const Type& type) {
  PyErr_Clear();
  throw Error(quote(py::repr(object).cast<std::string>()) + ", a Python " + Py_TYPE(object.ptr())->tp_name +
              ", is not a " + to_string(type));
}

std::int64_t to_integer(py::handle object, const Type& type) {
  const std::int64_t number = PyLong_AsLongLong(object.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) refuse(object, type);
  return number;
}

double to_double(py::handle object, const Type& type) {
  const double number = PyFloat_AsDouble(object.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) refuse(object, type);
  return number;
}

Value from_time(py::handle object, const Type& type) {
  import_datetime();
  PyObject* raw = object.ptr();
  if (!PyDate_Check(raw)) refuse(object, type);
  const chrono::year_month_day date{chrono::year(PyDateTime_GET_YEAR(raw)), chrono::month(PyDateTime_GET_MONTH(raw)),
                                    chrono::day(PyDateTime_GET_DAY(raw))};
  const std::int64_t days = chrono::sys_days(date).time_since_epoch().count();
  if (type.id == TypeId::Date) return days;
  Int128 microseconds = days * kSecondsPerDay * kPowersOfTen[6];
  if (PyDateTime_Check(raw)) {
    const int seconds =
        (PyDateTime_DATE_GET_HOUR(raw) * 60 + PyDateTime_DATE_GET_MINUTE(raw)) * 60 + PyDateTime_DATE_GET_SECOND(raw);
    microseconds += seconds * kPowersOfTen[6] + PyDateTime_DATE_GET_MICROSECOND(raw);
    const py::object offset = object.attr("utcoffset")();
    if (!offset.is_none())
      microseconds -= static_cast<std::int64_t>(offset.attr("total_seconds")().cast<double>()) * kPowersOfTen[6];
  }
  return narrow<std::int64_t>(rescale({microseconds, 6}, type.precision, Rounding::Down));
}

Value from_nested(py::handle object, const Type& type) {
  if (py::isinstance<py::str>(object) || py::isinstance<py::bytes>(object) || !py::isinstance<py::iterable>(object))
    refuse(object, type);
  Value::List items;
  if (type.id == TypeId::Row && py::isinstance<py::dict>(object)) {
    for (const Field& field : type.children) items.push_back(from_python(object.attr("get")(field.name), field.type));
    return items;
  }
  if (type.id == TypeId::Row && py::len(object) != type.children.size()) refuse(object, type);
  for (const py::handle item : object)
    items.push_back(from_python(item, type.children.at(type.id == TypeId::Array ? 0 : items.size()).type));
  return items;
}

}  // namespace

py::object to_python(const Datum& datum) {
  if (datum.is_null()) return py::none();
  const Type& type = datum.type();
  if (type.id == TypeId::Date) return to_date(datum.as<std::int32_t>());
  if (type.id == TypeId::Timestamp) return to_datetime(datum.as<std::int64_t>(), type);
  return visit_storage(type.storage(), [&]<class T>(T) -> py::object {
    const T value = datum.as<T>();
    if constexpr (std::is_same_v<T, Cell>) {
      return to_nested(value);
    } else if constexpr (std::is_same_v<T, Int128>) {
      return py::module_::import("decimal").attr("Decimal")(decimal_text(value, type.scale));
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      const char* bytes = value.empty() ? "" : value.data();
      return checked((type.id == TypeId::Bytes ? PyBytes_FromStringAndSize : PyUnicode_FromStringAndSize)(
          bytes, std::ssize(value)));
    } else {
      return py::cast(value);
    }
  });
}

Value from_python(py::handle object, const Type& type) {
  if (object.is_none()) return {};
  if (type.is_integer()) return to_integer(object, type);
  switch (type.id) {
    case TypeId::Float:
    case TypeId::Double: return to_double(object, type);
    case TypeId::Date:
    case TypeId::Timestamp: return from_time(object, type);
    case TypeId::Array:
    case TypeId::Row: return from_nested(object, type);
    case TypeId::Decimal:
      if (PyNumber_Check(object.ptr()) != 0) return parse_decimal(py::str(object).cast<std::string>(), type.scale);
      break;
    case TypeId::Boolean:
      if (PyNumber_Check(object.ptr()) != 0) return object.cast<bool>();
      break;
    case TypeId::String:
      if (py::isinstance<py::str>(object)) return std::string(py::reinterpret_borrow<py::str>(object));
      break;
    case TypeId::Bytes:
      if (PyObject_CheckBuffer(object.ptr()) != 0) return checked(PyBytes_FromObject(object.ptr())).cast<std::string>();
      break;
    default: break;
  }
  refuse(object, type);
}

void append_python(ColumnBuilder& column, py::handle object) {
  const Type& type = column.type();
  if (object.is_none()) return column.append_null();
  if (type.id == TypeId::BigInt) return column.append(to_integer(object, type));
  if (type.id == TypeId::Double) return column.append(to_double(object, type));
  column.append(from_python(object, type));
}

}  // namespace lanefold::python
