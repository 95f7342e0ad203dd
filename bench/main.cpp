#include <benchmark/benchmark.h>
#include <getopt.h>

#include <algorithm>
#include <cstdio>

#include "operator_sweep.hpp"
#include "output.hpp"
#include "sweeps.hpp"

lanefold::Module baselines_module();

namespace {

using namespace lanefold;  // NOLINT(google-build-using-namespace)

struct Options {
  bool full = false;
  bool sweep = false;
  bool operators = false;
  std::string against;
  std::string only;
  std::string json;
};

Options parse_options(int argc, char** argv) {
  const std::array<option, 7> known{{{"operators", no_argument, nullptr, 'p'},
                                     {"sweep", no_argument, nullptr, 's'},
                                     {"against", required_argument, nullptr, 'a'},
                                     {"full", no_argument, nullptr, 'f'},
                                     {"only", required_argument, nullptr, 'o'},
                                     {"json", required_argument, nullptr, 'j'}}};
  Options options;
  opterr = 0;
  for (int code = 0; (code = getopt_long(argc, argv, "", known.data(), nullptr)) != -1 || optind < argc;) {
    switch (code) {
      case 'f': options.full = true; break;
      case 's': options.sweep = true; break;
      case 'p': options.operators = true; break;
      case 'a': options.against = optarg; break;
      case 'o': options.only = optarg; break;
      case 'j': options.json = optarg; break;
      default:
        throw Error(
            "usage: lanefold-bench [--full | --sweep | --operators] [--only TEXT] [--json FILE] [--against FILE]");
    }
  }
  return options;
}

}  // namespace

int main(int argc, char** argv) try {
  const Options options = parse_options(argc, argv);
  int none = 1;
  benchmark::Initialize(&none, argv);
  const auto earlier = options.against.empty() ? bench::EarlierRun() : bench::read_earlier_run(options.against);
  Catalog catalog;
  catalog.add(baselines_module());
  std::vector<bench::Workload> chosen = options.operators ? bench::operator_sweep(catalog)
                                        : options.sweep   ? bench::sweeps(catalog)
                                                          : bench::workloads(catalog, options.full);
  std::erase_if(chosen, [&](const bench::Workload& w) {
    return (w.group + ": " + w.name).find(options.only) == std::string::npos;
  });
  if (chosen.empty()) throw Error("no workload's name contains '" + options.only + "'");

  std::vector<bench::Outcome> outcomes;
  for (const bench::Workload& workload : chosen) {
    std::printf("[%zu/%zu] %s: %s\n", outcomes.size() + 1, chosen.size(), workload.group.c_str(),
                workload.name.c_str());
    std::fflush(stdout);
    outcomes.push_back(bench::measure(catalog, workload, 3));
  }
  bench::print_table(outcomes);
  if (std::ranges::any_of(outcomes, [](const bench::Outcome& outcome) { return outcome.mismatch.has_value(); }))
    throw Error("some results do not agree");
  if (!options.against.empty()) bench::print_changes(earlier, outcomes);
  if (!options.json.empty()) bench::write_json(options.json, outcomes, options.full);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "lanefold-bench: %s\n", error.what());
  return 1;
}
