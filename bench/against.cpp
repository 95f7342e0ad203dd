#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "output.hpp"

namespace lanefold::bench {

EarlierRun read_earlier_run(const std::string& path) try {
  std::ifstream file(path);
  if (!file) throw Error(path + " cannot be read");
  EarlierRun run;
  const auto root = nlohmann::json::parse(file);
  for (const auto& workload : root.at("workloads")) {
    for (const auto& one : workload.at("measurements")) {
      if (!one.at("ns_per_row").empty())
        run[{workload.at("group"), workload.at("name"), one.at("way"), one.at("isa")}] =
            one.at("ns_per_row").get<std::vector<double>>();
    }
  }
  return run;
} catch (const nlohmann::json::exception& error) {
  throw Error(path + " is not what --json writes: " + error.what());
}

void print_changes(const EarlierRun& earlier, std::span<const Outcome> outcomes) {
  // Runs that follow each other differ by this much, even where each agrees with itself.
  constexpr double kNoise = 1.1;
  std::size_t compared = 0;
  std::size_t changed = 0;
  std::printf("\nAgainst the earlier run, in nanoseconds a row\n");
  for (const Outcome& outcome : outcomes) {
    for (const Measurement& now : outcome.measurements) {
      const auto found = earlier.find({outcome.group, outcome.name, now.way, now.isa});
      if (found == earlier.end()) continue;
      ++compared;
      const auto [old_least, old_most] = std::ranges::minmax(found->second);
      const auto [least, most] = std::ranges::minmax(now.nanoseconds);
      if (least < kNoise * old_most && old_least < kNoise * most) continue;
      ++changed;
      std::printf("  %s %s, %s %s: %.2f, was %.2f\n", least > old_most ? "SLOWER" : "faster", outcome.name.c_str(),
                  now.way.c_str(), now.isa.c_str(), now.median(), Measurement{.nanoseconds = found->second}.median());
    }
  }
  std::printf("%zu of %zu timings in both runs changed by more than the noise\n", changed, compared);
}

}  // namespace lanefold::bench
