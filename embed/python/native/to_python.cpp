#include "values.hpp"

// This needs Python.h before it.
#include <datetime.h>

#include <chrono>

#include <lanefold/decimal.hpp>
#include <lanefold/opaque.hpp>

namespace lanefold::python {
namespace {

namespace chrono = std::chrono;

py::object to_date(std::int64_t days, std::optional<std::int64_t> microseconds = std::nullopt, bool zoned = false) {
  constexpr std::int64_t kFirstDay = -719162;
  constexpr std::int64_t kLastDay = 2932896;
  if (days < kFirstDay || days > kLastDay) throw Error("a date lies outside Python's years 1 to 9999");
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  const auto year = static_cast<int>(date.year());
  const auto month = static_cast<int>(static_cast<unsigned>(date.month()));
  const auto day = static_cast<int>(static_cast<unsigned>(date.day()));
  if (!microseconds) return checked(PyDate_FromDate(year, month, day));
  const auto seconds = static_cast<int>(*microseconds / 1'000'000);
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      year, month, day, seconds / 3600, seconds / 60 % 60, seconds % 60, static_cast<int>(*microseconds % 1'000'000),
      zoned ? PyDateTime_TimeZone_UTC : Py_None, PyDateTimeAPI->DateTimeType));
}

/// A `datetime` ends at microseconds. pandas has a subclass that goes on.
py::object to_pandas_timestamp(std::int64_t nanoseconds, bool zoned) try {
  static constinit Imported timestamp_class("pandas", "Timestamp");
  if (nanoseconds == std::numeric_limits<std::int64_t>::min()) throw Error("the lowest TIMESTAMP(9) is NaT to pandas");
  const py::object time = timestamp_class.get()(nanoseconds);
  return zoned ? time.attr("tz_localize")("UTC") : time;
} catch (const py::error_already_set& error) {
  if (!error.matches(PyExc_ImportError)) throw;
  throw Error("a datetime cannot hold a timestamp's nanoseconds. Install pandas, or cast it to TIMESTAMP(6).");
}

py::object to_datetime(std::int64_t ticks, const Type& type) {
  const bool zoned = !type.detail.empty();
  if (type.precision == 9 && ticks % 1000 != 0) return to_pandas_timestamp(ticks, zoned);
  const std::int64_t per_day =
      kSecondsPerDay * static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(type.precision)]);
  const std::int64_t within_day = (ticks % per_day + per_day) % per_day;
  return to_date(floor_divide(ticks, per_day), rescale({within_day, type.precision}, 6, Rounding::Down), zoned);
}

py::object to_plain(const Cell& cell) {
  const Type& type = cell.column->type;
  const std::string_view bytes = opaque_bytes(cell);
  const std::optional<Type> plain = plain_type(type);
  if (!plain) throw Error(to_string(type) + " has no Python form. Use to_arrow or to_pandas.");
  ColumnBuilder one(*plain);
  one.append(plain_value(bytes, type));
  return to_python(one.view().at(0));
}

py::object to_nested(const Cell& cell) {
  const Column& column = *cell.column;
  if (column.type.id == TypeId::Opaque) return to_plain(cell);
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
  return row_class.get().attr("_of")(names, items);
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
      return decimal_class.get()(decimal_text(value, type.scale));
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      const char* bytes = value.empty() ? "" : value.data();
      return checked((type.id == TypeId::Bytes ? PyBytes_FromStringAndSize : PyUnicode_FromStringAndSize)(
          bytes, std::ssize(value)));
    } else {
      return py::cast(value);
    }
  });
}

}  // namespace lanefold::python
