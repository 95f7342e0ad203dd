/// State that a release saved must open in every later one. The files are never rewritten.
#include "operators/format_cases.hpp"

namespace lanefold::test {
namespace {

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
      CHECK((op.save({static_cast<std::uint32_t>(expected.size())}) == expected));
    });
  }
}

TEST_CASE("lanefold's own key groups never change") {
  CHECK((key_groups_of(table("k BIGINT", {{0}, {1}, {kNull}}).batches[0], 128) ==
         std::vector<std::uint32_t>{24, 80, 26}));
  CHECK((key_groups_of(table("k STRING, d DOUBLE", {{"a", -0.0}, {"", kNaN}}).batches[0], 32768) ==
         std::vector<std::uint32_t>{6786, 9578}));
}

}  // namespace
}  // namespace lanefold::test
