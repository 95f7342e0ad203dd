/// The first byte picks a query. The rest is a part's payload after the query's description, and is sealed here: no
/// mutation would get past the checksum, or keep the description.
#include <lanefold/archive.hpp>

#include "fuzz/targets.hpp"
#include "operators/format_cases.hpp"
#include "state/envelope.hpp"

namespace lanefold::fuzz {
namespace {

constexpr std::string_view kPartMark = "LANEFOLD";

struct Saved {
  test::FormatCase format;
  std::string description;
  std::string rest;
};

Job job_with_clock() {
  return {.clock = [] { return std::int64_t{50}; }};
}

const std::vector<Saved>& saved_cases() {
  static const auto all = [] {
    std::vector<Saved> cases;
    for (const test::FormatCase& format : test::format_cases()) {
      Job job = job_with_clock();
      Operator op(test::catalog(), job, format.before.schema, {format.query});
      op.push(format.before.batches[0], [](const Batch&) {});
      const std::string payload(unseal(kPartMark, op.save({1})[0]));
      Reader reader(payload);
      reader.read_text();
      cases.push_back({format, payload.substr(0, payload.size() - reader.rest().size()), std::string(reader.rest())});
    }
    return cases;
  }();
  return all;
}

}  // namespace

Target state_target() {
  const auto run = [](std::string_view bytes) {
    const std::size_t choice = take_byte(bytes);
    const Saved& saved = saved_cases()[choice % saved_cases().size()];
    Job job = job_with_clock();
    Operator op(test::catalog(), job, saved.format.before.schema, {saved.format.query});
    const std::array<std::string_view, 2> payload{saved.description, bytes};
    op.restore({{choice == 255 ? std::string(bytes) : seal(kPartMark, payload)}});
    op.save({1});
    lanefold::run(op, saved.format.after.batches);
  };
  const auto seeds = [] {
    std::vector<std::string> all{'\xff' + seal(kPartMark, {})};
    for (std::size_t i = 0; i < saved_cases().size(); ++i) all.push_back(static_cast<char>(i) + saved_cases()[i].rest);
    return all;
  };
  return {"state", run, seeds};
}

}  // namespace lanefold::fuzz
