/// The calendar on lanes against that of <chrono>. The Python tests hold zones and patterns to DuckDB and zoneinfo.
#include <chrono>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

std::string in_zone(const std::string& zone, const Table& input, const Query& query) {
  std::string first;
  for_each_mode([&](Job& job) {
    job.time_zone = zone;
    std::string text;
    for (const std::string& line : sorted(lines(run(job, input, {query})))) text += (text.empty() ? "" : ", ") + line;
    if (first.empty()) first = text;
    CHECK(text == first);
  });
  return first;
}

TEST_CASE("the parts of a time are those of the standard library's calendar, on each backend and ISA") {
  using namespace std::chrono;
  Random random(6);
  Value::List times;
  Lines expected;
  for (int i = 0; i < 1500; ++i) {
    const sys_days day(
        days(static_cast<int>(below(random, i % 2 == 0 ? 200'000 : 3000)) - (i % 2 == 0 ? 100'000 : 1500)));
    const auto tick =
        static_cast<std::int64_t>(i % 3 == 0 ? i % 2 * 86'399'999'999'999 : below(random, 86'400'000'000'000));
    const year_month_day date(day);
    times.emplace_back(day.time_since_epoch().count() * 86'400'000'000'000 + tick);
    const year_month_day later = date + months(13);
    const auto number = [](auto value) { return std::to_string(value) + "|"; };
    expected.push_back(
        number(int{date.year()}) + number(unsigned{date.month()}) + number(unsigned{date.day()}) +
        number(weekday(day).iso_encoding()) + number((day - sys_days(date.year() / 1 / 1)).count() + 1) +
        number(tick / 3'600'000'000'000) + number(tick % 1'000'000'000) +
        std::to_string(unsigned{later.ok() ? later.day() : (later.year() / later.month() / last).day()}));
  }
  CHECK(everywhere(values("TIMESTAMP(9)", times),
                   {Select{{"EXTRACT(YEAR FROM v)", "extract('month', v)", "extract('day', v)", "extract('isodow', v)",
                            "extract('doy', v)", "extract('hour', v)", "extract('nanosecond', v)",
                            "extract('day', v + INTERVAL '13' MONTH)"}}}) == expected);
}

TEST_CASE("a time is rounded and moved in its own type, or refused") {
  CHECK(evaluate("FLOOR(DATE '2026-08-13' TO QUARTER)") == "2026-07-01");
  CHECK(evaluate("CEIL(DATE '2026-08-13' TO WEEK)") == "2026-08-16");
  CHECK(evaluate("CEIL(DATE '2026-08-01' TO MONTH)") == "2026-08-01");
  CHECK(evaluate("floor(TIMESTAMP '1969-12-31 23:59:59.5', 'minute')") == "1969-12-31 23:59:00.000000");
  CHECK(evaluate("INTERVAL 1 YEAR + DATE '2024-02-29' - INTERVAL '2' DAYS") == "2025-02-26");
  CHECK(evaluate("TIMESTAMPDIFF(MONTH, DATE '2024-01-31', TIMESTAMP '2024-02-29 00:00:00')") == "1");
  CHECK(evaluate("DATE '2024-02-29' + INTERVAL '1' HOUR") == Mentions{"a DATE cannot hold that unit"});
  CHECK(evaluate("DATE '2024-02-29' + INTERVAL '9999999' YEAR") == Mentions{"overflow"});
  CHECK(evaluate(values("TIMESTAMP(9)", {kMinLong}), "floor(v, 'year')") == Mentions{"overflow"});
  CHECK(evaluate("extract('fortnight', DATE '2024-02-29')") ==
        Mentions{"there is no unit 'fortnight' here. The units are: year,"});
  CHECK(evaluate(values("STRING", {"day"}), "extract(v, DATE '2024-02-29')") == Mentions{"must be a literal"});
}

/// 2026-03-08 07:00 UTC, when New York's clocks go from 02:00 to 03:00, and 2026-11-01 06:00, from 02:00 to 01:00.
constexpr std::int64_t kSpring = 1'772'953'200;
constexpr std::int64_t kAutumn = 1'793'512'800;

TEST_CASE("a time with a zone is read on the job's clock, and one without is left alone") {
  const Table changes = values("TIMESTAMP_LTZ(0)", {kSpring - 1, kSpring, kAutumn - 1, kAutumn});
  CHECK(in_zone("America/New_York", changes,
                Select{{"CAST(v AS STRING)", "extract('hour', v)", "floor(v, 'hour')", "floor(v, 'day')"}}) ==
        "2026-03-08 01:59:59|1|2026-03-08 06:00:00|2026-03-08 05:00:00, 2026-03-08 03:00:00|3|2026-03-08 "
        "07:00:00|2026-03-08 05:00:00, "
        "2026-11-01 01:00:00|1|2026-11-01 06:00:00|2026-11-01 04:00:00, 2026-11-01 01:59:59|1|2026-11-01 "
        "05:00:00|2026-11-01 04:00:00");
  CHECK(in_zone("+05:30", values("TIMESTAMP_LTZ(0)", {0}),
                Select{{"v = TIMESTAMP '1970-01-01 05:30:00'", "v IN (TIMESTAMP '1970-01-01 05:30:00', NULL)",
                        "date_format(v, 'HH:mm XXX')"}}) == "TRUE|TRUE|05:30 +05:30");
  CHECK(in_zone("Asia/Tokyo", values("TIMESTAMP(0)", {0}),
                Select{{"extract('hour', v)", "CAST(v AS TIMESTAMP_LTZ(0))"}}) == "0|1969-12-31 15:00:00");
  Job job{.time_zone = "Mars/Olympus"};
  CHECK(error_of([&] { run(job, changes, {Select{{"v"}}}); }) == Mentions{"there is no time zone 'Mars/Olympus'"});
}

TEST_CASE("a day's window has 23 or 25 hours where the clocks change, and its state keeps its zone") {
  Value::List hours;
  for (const std::int64_t change : {kSpring, kAutumn}) {
    for (std::int64_t hour = -2; hour < 23; ++hour) hours.emplace_back(change + 3600 * hour);
  }
  const Table input = values("TIMESTAMP_LTZ(0)", hours);
  const Window days{{}, {"count(*)"}, EventTime{"v", 0}, kSecondsPerDay};
  CHECK(in_zone("America/New_York", input, days) ==
        "2026-03-08 05:00:00|2026-03-09 04:00:00|23, 2026-03-09 04:00:00|2026-03-10 04:00:00|2, 2026-11-01 "
        "04:00:00|2026-11-02 05:00:00|25");
  CHECK(in_zone("America/New_York", input,
                Window{{}, {"count(*)"}, EventTime{"v", 0}, 2 * kSecondsPerDay, kSecondsPerDay}) ==
        Mentions{"2026-03-07 05:00:00|2026-03-09 04:00:00|23, 2026-03-08 05:00:00|2026-03-10 04:00:00|25"});
  CHECK(in_zone("America/New_York", input, Window{{}, {"count(*)"}, EventTime{"v", 0}, 3600}) ==
        Mentions{"2026-11-01 05:00:00|2026-11-01 07:00:00|2"});
  Job local{.time_zone = "America/New_York"};
  Job universal;
  const std::vector<std::string> saved = Operator(catalog(), local, input.schema, {days}).save();
  CHECK(error_of([&] { Operator(catalog(), universal, input.schema, {days}).restore(saved); }) ==
        Mentions{"another query"});
}

}  // namespace
}  // namespace lanefold::test
