/// lanefold-fuzz FOLDER [libFuzzer's options]: the folder's name picks the target, whose seeds are written into it.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include <lanefold/error.hpp>

#include "fuzz/targets.hpp"

namespace {

lanefold::fuzz::Target chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  using namespace lanefold::fuzz;  // NOLINT(google-build-using-namespace)
  const std::filesystem::path given = *argc > 1 ? (*argv)[1] : "";
  const bool replays = std::filesystem::is_regular_file(given);
  for (const Target& target : {state_target(), manifest_target(), call_target(), schema_target(), array_target()}) {
    if (target.name == (replays ? given.parent_path() : given).filename()) chosen = target;
  }
  if (chosen.run == nullptr)
    throw lanefold::Error("name a folder state, manifest, call, schema or array, or a file in one");
  if (replays) return 0;
  std::filesystem::create_directories(given);
  int number = 0;
  for (const std::string& seed : chosen.seeds()) std::ofstream(given / ("seed-" + std::to_string(++number))) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    chosen.run({data, size});
  } catch (const lanefold::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the right answer to most inputs
  }
  return 0;
}
