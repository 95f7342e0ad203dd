#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trial.hpp"

namespace [[gnu::visibility("hidden")]] lanefold {

/// A result, or the error that came instead.
struct Outcome {
  Table table;
  std::optional<std::string> error;
};

/// What went wrong, if anything did.
using Fault = std::optional<std::string>;

/// One overload on one choice of types, and the properties that it should have.
class Subject {
 public:
  Subject(const Overload& overload, Job job, const Type& for_any);

  struct Property {
    const char* name;
    Fault (Subject::*test)(const Trial&);
  };
  std::vector<Property> properties() const;

  const Schema& schema() const { return schema_; }
  bool is_aggregate() const { return !keys_.empty(); }
  bool retracts() const { return is_aggregate() && implementation_.retracts; }
  /// Why the function cannot be bound, opened or closed, if it cannot.
  Fault opening_fault();
  /// Leaves out the rows on which a scalar or table function fails, which would hide all the others.
  Trial without_failing_rows(const Trial& trial);
  bool gives_a_result(const Trial& trial);

 private:
  bool is_approximate();
  Fault row_equals_vector(const Trial& trial);
  Fault batch_size_does_not_matter(const Trial& trial);
  Fault is_deterministic(const Trial& trial);
  Fault retract_undoes_accumulate(const Trial& trial);
  Fault merge_equals_one_pass(const Trial& trial);
  Fault saved_state_restores(const Trial& trial);
  Fault changes_add_up(const Trial& trial);

  /// The trial as an insert-only table and, if the function retracts, as a changelog too.
  template <class Test>
  Fault on_each_input(const Trial& trial, Test test);
  Query query(Emission emission = Emission::AtEnd, Phase phase = Phase::Whole) const;
  Outcome run(const Table& input, const std::vector<Query>& queries, Backend backend = Backend::Auto,
              std::optional<Isa> isa = std::nullopt);
  Fault differ(const Outcome& a, const Outcome& b, const std::string& a_name, const std::string& b_name,
               bool ordered) const;

  FunctionInfo info_;
  Implementation implementation_;
  Catalog catalog_;
  Job job_;
  Schema schema_;
  Expression call_;
  std::vector<Expression> keys_;
};

}  // namespace lanefold
