#include <lanefold/check.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// The properties that fail, each with its counterexample.
ByName<std::string> failures(const Overload& overload, const CheckOptions& options = {}) {
  ByName<std::string> failed;
  for (const PropertyResult& result : check(overload, {}, options)) {
    if (result.counterexample) failed[result.property] = *result.counterexample;
  }
  return failed;
}

ByName<std::string> failures(const char* name) { return failures(*catalog().overloads(name)[0]); }

std::ptrdiff_t rows_in(const std::string& counterexample) {
  return std::ranges::count(counterexample.substr(0, counterexample.find('\n')), '(');
}

TEST_CASE("every overload of every sound function passes its checks") {
  for (const std::string& name : catalog().names()) {
    if (name.starts_with("bug_") || name == "cast") continue;
    for (const auto& overload : catalog().overloads(name)) {
      INFO(overload->describe());
      const auto failed = failures(*overload, {.seed = 1, .trials = 5});
      CHECK((failed.empty() ? "" : failed.begin()->first + " " + failed.begin()->second) == "");
    }
  }
}

TEST_CASE("a two-slot top2 that claims to retract is caught, on a handful of rows") {
  auto failed = failures("bug_two_slots");
  CHECK(failed.size() <= 3);
  CHECK(failed["retract undoes accumulate"] == Mentions{"-D("});
  CHECK(rows_in(failed["retract undoes accumulate"]) <= 5);
}

TEST_CASE("a plain double sum is caught drifting") {
  auto failed = failures("bug_plain_sum");
  CHECK(failed["retract undoes accumulate"] == Mentions{"the changelog gives"});
  CHECK(rows_in(failed["retract undoes accumulate"]) <= 4);
  CHECK(failed["merge equals one pass"] == Mentions{"merging parts of"});
  CHECK(!failed.contains("saved state restores"));
}

TEST_CASE("each other planted bug fails the property that it breaks") {
  CHECK(failures("bug_forgetful")["saved state restores"] == Mentions{"saving and restoring gives"});
  CHECK(failures("bug_opaque")["saved state restores"] == Mentions{"has no save and load"});
  CHECK(failures("bug_never_retracts")["emitted changes add up"] == Mentions{"adding up the changes gives"});
  CHECK(failures("bug_counter")["deterministic"] == Mentions{"the reverse order gives"});
  CHECK(failures("bug_ascii")["row equals vector"] == Mentions{"loop on portable gives"});
  CHECK(failures("bug_ascii")["batch size does not matter"] == Mentions{"batches of 1 gives"});
  CHECK(failures("bug_always_fails")["runs"] == Mentions{"fails on every generated input"});
}

TEST_CASE("a tolerance is advised only for a function that uses a transcendental") {
  const std::string exact = failures("bug_exact_lanes")["row equals vector"];
  CHECK(exact == Mentions{"xsimd on"});
  CHECK(exact != Mentions{"tolerance"});
  CHECK(failures("bug_rough_lanes")["row equals vector"] == Mentions{"set its tolerance"});
}

TEST_CASE("compare reports the first row in which the engines differ") {
  const std::array backends{Backend::Auto};
  const Comparison comparison =
      compare(catalog(), {}, values("STRING", {"ab", "abc"}), query_for(catalog(), "bug_ascii(v)", {"v"}), backends);
  CHECK(comparison.timings[1].difference.value_or("") ==
        "in result row 2, row gives ('abc', 3) but vectorized gives ('abc', 2)");
  CHECK(comparison.timings[0].seconds > 0);
}

}  // namespace
}  // namespace lanefold::test
