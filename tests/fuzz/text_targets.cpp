/// Manifests and calls.
#include <fstream>
#include <sstream>

#include "dispatch.hpp"
#include "fuzz/targets.hpp"
#include "support/support.hpp"

namespace lanefold::fuzz {

Target manifest_target() {
  const auto run = [](std::string_view bytes) {
    const codegen::Manifest manifest = codegen::parse_manifest(std::string(bytes), "fuzzed.toml");
    codegen::dispatch_source(manifest, true);
    codegen::lanes_source(manifest);
  };
  const auto seeds = [] {
    std::vector<std::string> texts;
    for (const std::string path :
         {"/functions/functions.toml", "/../accumulators/tops.toml", "/../accumulators/sums.toml"}) {
      std::ostringstream file;
      file << std::ifstream(LANEFOLD_TESTS + path).rdbuf();
      // The head, with one function at a time.
      const std::string text = file.str();
      for (std::size_t at = text.find("[["); at != std::string::npos; at = text.find("[[", at + 1))
        texts.push_back(text.substr(0, text.find("[[")) + text.substr(at, text.find("[[", at + 1) - at));
    }
    return texts;
  };
  return {"manifest", run, seeds};
}

Target call_target() {
  const auto run = [](std::string_view bytes) {
    using test::kNull;
    static const Catalog builtins;
    static const Table input = test::table(
        "i INT, v BIGINT, x DOUBLE, d DECIMAL(38,10), s STRING, t TIMESTAMP(9), xs ARRAY<INT>, r ROW<a DATE>",
        {{1, test::kMinLong, 0.5, Int128{15}, "1.5", 0, Value::List{1, kNull}, Value::List{-1}},
         {-7, 3, test::kNaN, kPowersOfTen[38] - 1, "é \xff", test::kMaxLong, kNull, kNull}});
    const Expression call = parse_expression(bytes);
    to_string(call);
    for (Job job : {Job{}, Job{Backend::Row}}) {
      for (const Batch& batch : run_query(builtins, job, input, {query_for(builtins, call)}).batches)
        for (std::size_t row = 0; row < batch.size; ++row)
          to_string(Value(batch.columns[0].at(row)), batch.columns[0].type);
    }
  };
  const auto seeds = [] {
    std::vector<std::string> texts{"CASE WHEN i < 2 AND NOT s IS NULL THEN -1.5e3 ELSE COALESCE(x, d) END",
                                   "sum(DISTINCT v % 2) FILTER (WHERE r.a < DATE '2026-01-31') AS \"total\"",
                                   "split('it''s' || CAST(xs AS STRING)) AS (a, b)",
                                   "CAST(s AS DECIMAL(10,2)) * 1.5",
                                   "CAST(TIMESTAMP '1969-12-31 12:00:00.5' AS TIMESTAMP_LTZ(3)) >= t",
                                   "top_n(d, 2, xs)"};
    for (const std::string& name : Catalog().names()) {
      for (const char* arguments : {"(x)", "(d, i)", "(s)"}) texts.push_back(name + arguments);
    }
    return texts;
  };
  return {"call", run, seeds};
}

}  // namespace lanefold::fuzz
