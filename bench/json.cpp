#include <benchmark/benchmark.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "output.hpp"
#include "versions.hpp"

namespace lanefold::bench {
namespace {

using Json = nlohmann::ordered_json;

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

Json machine() {
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  Json caches;
  for (const auto& cache : cpu.caches) {
    if (cache.type != "Instruction") caches["L" + std::to_string(cache.level)] = cache.size;
  }
  return {{"cpu", cpu_name()}, {"cores", cpu.num_cpus}, {"cache_bytes", caches}, {"isa", to_string(default_isa())}};
}

}  // namespace

void write_json(const std::string& path, std::span<const Outcome> outcomes, bool full) {
  Json root{{"full", full}, {"machine", machine()}, {"versions", Json::parse(kVersions)}};
  for (const Outcome& outcome : outcomes) {
    Json entry{{"group", outcome.group}, {"name", outcome.name}, {"rows", outcome.rows}};
    if (outcome.bytes_per_group) entry["bytes_per_group"] = std::round(*outcome.bytes_per_group);
    for (const Measurement& m : outcome.measurements) {
      Json times;
      for (const double time : m.nanoseconds) times.push_back(std::round(time * 1000) / 1000);
      entry["measurements"].push_back({{"way", m.way}, {"isa", m.isa}, {"ns_per_row", times}});
    }
    root["workloads"].push_back(entry);
  }
  if (!(std::ofstream(path) << root.dump() << '\n' << std::flush)) throw Error(path + " cannot be written");
}

}  // namespace lanefold::bench
