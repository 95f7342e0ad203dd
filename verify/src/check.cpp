#include <lanefold/check.hpp>

#include <algorithm>

#include "properties.hpp"

namespace lanefold {
namespace {

bool mentions_any(const Type& type) {
  return type.id == TypeId::Any || std::ranges::any_of(type.children, mentions_any, &Field::type);
}

std::string describe_trial(const Subject& subject, const Trial& trial) {
  constexpr std::size_t kMostShown = 24;
  std::string text = "on " + to_string(Type::row(subject.schema().fields)) + ":";
  const std::vector<Change> changes = changes_of(trial, subject.retracts());
  for (const Change& change : std::span(changes).first(std::min(changes.size(), kMostShown))) {
    text += " " + std::string(subject.is_aggregate() ? to_string(change.kind) : "") +
            describe_row(change.entry->values, subject.schema());
  }
  return changes.size() > kMostShown ? text + " and " + std::to_string(changes.size() - kMostShown) + " more" : text;
}

std::vector<Trial> make_trials(Subject& subject, const CheckOptions& options) {
  Random random(options.seed);
  std::vector<Trial> trials;
  for (int number = 0; number < options.trials; ++number) {
    Trial trial = make_trial(subject.schema(), subject.is_aggregate(), number, random);
    Trial clean = subject.without_failing_rows(trial);
    if (clean.size() != trial.size() && !clean.empty()) trials.push_back(std::move(clean));
    trials.push_back(std::move(trial));
  }
  return trials;
}

Fault find_counterexample(Subject& subject, const Subject::Property& property, const std::vector<Trial>& trials) {
  const auto fails = [&](const Trial& trial) { return (subject.*property.test)(trial).has_value(); };
  const auto failing = std::ranges::find_if(trials, fails);
  if (failing == trials.end()) return std::nullopt;
  const Trial smallest = shrink(*failing, subject.schema(), fails);
  return describe_trial(subject, smallest) + "\n" +
         (subject.*property.test)(smallest).value_or("it fails only now and then");
}

}  // namespace

std::vector<PropertyResult> check(const Overload& overload, const Job& job, const CheckOptions& options) {
  if (options.trials < 1) throw Error("a check needs at least one trial");
  std::vector<Type> choices{TypeId::BigInt};
  if (std::ranges::any_of(overload.signature.parameters, mentions_any, &Parameter::type))
    choices.emplace_back(TypeId::String);
  std::vector<PropertyResult> results{{"runs", std::nullopt}};
  for (const Type& for_any : choices) {
    Subject subject(overload, job, for_any);
    if (Fault fault = subject.opening_fault()) return {{"runs", fault}};
    const std::vector<Trial> trials = make_trials(subject, options);
    const auto works = [&](Trial trial) {
      std::erase_if(trial, [](const Entry& entry) { return std::ranges::any_of(entry.values, &Value::is_null); });
      return subject.gives_a_result(trial);
    };
    // Otherwise every property would hold for want of anything to compare.
    if (std::ranges::none_of(trials, works)) {
      return {{"runs",
               "it fails on every generated input. If an argument must be a certain literal, name it under literals."}};
    }
    std::size_t next = 1;
    for (const Subject::Property& property : subject.properties()) {
      if (next == results.size()) results.push_back({property.name, std::nullopt});
      PropertyResult& result = results[next++];
      if (!result.counterexample) result.counterexample = find_counterexample(subject, property, trials);
    }
  }
  return results;
}

}  // namespace lanefold
