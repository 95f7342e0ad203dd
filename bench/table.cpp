#include <algorithm>
#include <cstdio>

#include "output.hpp"

namespace lanefold::bench {
namespace {

constexpr std::array<std::string_view, 3> kBackends{"loop", "xsimd", "highway"};

/// With one decimal where that tells something.
std::string figure(double value, const char* unit = "") {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f%s", value < 100 && *unit != '%' ? 1 : 0, value, unit);
  return text.data();
}

/// 0 if it was not measured.
double speed(const Outcome& outcome, std::string_view way, const std::string& isa = {}) {
  const auto found = std::ranges::find_if(
      outcome.measurements, [&](const Measurement& m) { return m.way == way && (isa.empty() || m.isa == isa); });
  return found == outcome.measurements.end() ? 0 : 1000 / found->median();
}

std::string notes_on(const Outcome& outcome) {
  std::string notes = outcome.bytes_per_group ? "  " + figure(*outcome.bytes_per_group) + " B/group" : "";
  for (const Measurement& m : outcome.measurements) {
    if (m.way != "row" && m.way != "bandwidth" && std::ranges::count(kBackends, m.way) == 0)
      notes += "  " + m.way + " " + figure(1000 / m.median());
  }
  return notes;
}

void print_line(int width, const std::array<std::string, 10>& cells) {
  std::printf("%-*s %-8s %7s %7s %7s %7s %7s %8s %-5s%s\n", width, cells[0].c_str(), cells[1].c_str(), cells[2].c_str(),
              cells[3].c_str(), cells[4].c_str(), cells[5].c_str(), cells[6].c_str(), cells[7].c_str(),
              cells[8].c_str(), cells[9].c_str());
}

void print_outcome(int width, const Outcome& outcome) {
  if (outcome.mismatch)
    return print_line(width, {"  " + outcome.name, "", "", "", "", "", "", "", "NO", "  " + *outcome.mismatch});
  const double row = speed(outcome, "row");
  if (const double own = speed(outcome, "default"); own > 0) {
    return print_line(width, {"  " + outcome.name, outcome.measurements[1].isa, figure(row), "", "", "",
                              figure(own / row, "x"), "", "yes", notes_on(outcome)});
  }
  const double limit = speed(outcome, "bandwidth");
  for (const Measurement& loop : outcome.measurements) {
    if (loop.way != "loop") continue;
    const bool first = &loop == &outcome.measurements[1];
    std::array<std::string, 10> cells{first ? "  " + outcome.name : "", loop.isa, first ? figure(row) : ""};
    double best = 0;
    for (std::size_t i = 0; i < kBackends.size(); ++i) {
      const double own = speed(outcome, kBackends[i], loop.isa);
      best = std::max(best, own);
      cells[3 + i] = own == 0 ? "-" : figure(own);
    }
    cells[6] = figure(best / row, "x");
    cells[7] = limit == 0 ? "" : figure(100 * best / limit, "%");
    cells[8] = "yes";
    cells[9] = first ? notes_on(outcome) : "";
    print_line(width, cells);
  }
}

}  // namespace

void print_table(std::span<const Outcome> outcomes) {
  int width = 28;
  for (const Outcome& outcome : outcomes) width = std::max(width, static_cast<int>(outcome.name.size()) + 2);
  std::printf("\n");
  print_line(width, {"Million rows a second", "ISA", "row", "loop", "xsimd", "highway", "vs row", "of limit", "agree"});
  std::string group;
  for (const Outcome& outcome : outcomes) {
    if (std::exchange(group, outcome.group) != outcome.group) std::printf("%s\n", group.c_str());
    print_outcome(width, outcome);
  }
  std::printf(
      "\n'vs row' and 'of limit' (the speed of just reading the input) are for the fastest of loop, xsimd and "
      "highway.\n");
}

}  // namespace lanefold::bench
