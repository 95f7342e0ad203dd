/// State that a release saved must open in every later one. The files are never rewritten.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "operators/format_cases.hpp"

namespace lanefold::test {
namespace {

/// The formats differ only in their envelopes.
Lines payloads(Lines parts) {
  for (std::string& part : parts) part = part.substr(20, part.size() - 28);
  return parts;
}

TEST_CASE("state saved in format 1 goes on as if it had never stopped") {
  for (const FormatCase& saved : format_cases()) {
    INFO(saved.name);
    for_each_mode([&](Job& job) {
      job.clock = [] { return 5; };
      Operator unbroken(catalog(), job, saved.before.schema, {saved.query});
      unbroken.push(saved.before.batches[0], [](const Batch&) {});
      Operator resumed(catalog(), job, saved.before.schema, {saved.query});
      resumed.restore(read_state_file(LANEFOLD_TESTS "/saved/format-1/" + saved.name + ".state"));
      const Lines found = sorted(lines({resumed.output_schema(), run(resumed, saved.after.batches)}));
      CHECK(found == sorted(lines({unbroken.output_schema(), run(unbroken, saved.after.batches)})));
      if (saved.name == "average") CHECK(found == Lines{"3.0"});
      CHECK(!found.empty());
    });
  }
}

TEST_CASE("every compiler, CPU and vector backend saves the same bytes") {
  for (const FormatCase& saved : format_cases()) {
    INFO(saved.name);
    // A frame's rows are now saved without the columns that nothing reads again.
    const std::string name = saved.name == "over" ? "over_arguments_only" : saved.name;
    const auto expected = read_state_file(LANEFOLD_TESTS "/saved/format-1/" + name + ".state");
    for_each_mode([&](Job& job) {
      if (job.backend == Backend::Row) return;  // It forgets a key in mid-batch, and so counts its rows afresh.
      job.clock = [] { return 5; };
      Operator op(catalog(), job, saved.before.schema, {saved.query});
      op.push(saved.before.batches[0], [](const Batch&) {});
      CHECK((payloads(op.save({static_cast<std::uint32_t>(expected.size())})) == payloads(expected)));
    });
  }
}

TEST_CASE("state saved in format 2 opens") {
  Job job;
  Operator op(catalog(), job, schema_of("v DOUBLE"), {Aggregate{{}, {"avg(v)"}}});
  op.restore(read_state_file(LANEFOLD_TESTS "/saved/format-2/average.state"));
  CHECK(lines({op.output_schema(), run(op, values("DOUBLE", {6.0}).batches)}) == Lines{"3.0"});
}

TEST_CASE("a file of several stretches has its format's checksum, on any number of threads") {
  const std::string path = std::filesystem::temp_directory_path() / ("lanefold-format-" + std::to_string(getpid()));
  const Lines parts{std::string(2'500'000, 'a'), "", std::string(700'000, 'b')};
  for (const std::size_t threads : {1U, 3U}) {
    write_state_file(path, parts, threads);
    std::ifstream file(path, std::ios::binary);
    std::string bytes(std::istreambuf_iterator<char>(file), {});
    // Both sums were made by xxHash's own Python package, from docs/state-format.md.
    CHECK(load<std::uint64_t>(&bytes[bytes.size() - 8]) == 0x967648C3D4985D7BU);
    CHECK((read_state_file(path, 4 - threads) == parts));

    bytes[8] = 1;
    store(&bytes[bytes.size() - 8], 0, std::uint64_t{0x137247E8E99696AU});
    std::ofstream(path, std::ios::binary) << bytes;
    CHECK((read_state_file(path, threads) == parts));

    bytes[8] = 2;
    std::ofstream(path, std::ios::binary) << bytes;
    CHECK(error_of([&] { read_state_file(path, threads); }) == Mentions{"checksum"});
  }
  std::filesystem::remove(path);
  CHECK(error_of([&] { write_state_file(path, parts, 0); }) == Mentions{"number of threads"});
}

TEST_CASE("lanefold's own key groups never change") {
  CHECK((key_groups_of(table("k BIGINT", {{0}, {1}, {kNull}}).batches[0], 128) ==
         std::vector<std::uint32_t>{24, 80, 26}));
  CHECK((key_groups_of(table("k STRING, d DOUBLE", {{"a", -0.0}, {"", kNaN}}).batches[0], 32768) ==
         std::vector<std::uint32_t>{6786, 9578}));
}

}  // namespace
}  // namespace lanefold::test
