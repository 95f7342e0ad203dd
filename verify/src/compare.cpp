#include <lanefold/compare.hpp>

#include <algorithm>
#include <chrono>

namespace lanefold {
namespace {

/// Arithmetic around an approximate function can magnify its last bits.
constexpr double kNestedTolerance = 1e-9;

double tolerance_of(const Catalog& catalog, const Expression& expression, bool nested) {
  double tolerance = 0;
  if (expression.kind == Expression::Kind::Call) {
    for (const auto& overload : catalog.overloads(expression.name))
      tolerance = std::max(tolerance, overload->info.tolerance);
  }
  if (nested && tolerance > 0) tolerance = std::max(tolerance, kNestedTolerance);
  for (const Expression& child : expression.children)
    tolerance = std::max(tolerance, tolerance_of(catalog, child, true));
  return tolerance;
}

/// Binding is left out. Each run has a new operator, and allocates its output.
double fastest_run(const Catalog& catalog, Job& job, const Table& input, const Query& query) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::duration<double> kLeastTime(0.1);
  constexpr std::chrono::duration<double> kMostTime(1.0);
  constexpr int kLeastRuns = 3;
  const Sink drop = [](const Batch& /*batch*/) {};
  auto best = Clock::duration::max();
  const auto began = Clock::now();
  for (int runs = 0; Clock::now() - began < (runs < kLeastRuns ? kMostTime : kLeastTime); ++runs) {
    Operator op(catalog, job, input.schema, {query});
    const auto start = Clock::now();
    for (const Batch& batch : input.batches) op.push(batch, drop);
    op.finish(drop);
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

}  // namespace

std::size_t Table::rows() const {
  std::size_t total = 0;
  for (const Batch& batch : batches) total += batch.size;
  return total;
}

Table collect(const BatchStream& stream) {
  Table table{stream.schema, {}};
  while (std::optional<Batch> batch = stream.next()) table.batches.push_back(std::move(*batch));
  return table;
}

Agreement agreement_for(const Catalog& catalog, const Query& query) {
  Agreement agreement;
  const auto visit = [&]<class Q>(const Q& which) {
    std::vector<Expression> expressions;
    if constexpr (std::is_same_v<Q, Select>) {
      expressions = which.columns;
    } else if constexpr (std::is_same_v<Q, Lateral>) {
      expressions = {which.call};
    } else if constexpr (!std::is_same_v<Q, Sort>) {
      expressions = which.calls;
    }
    if constexpr (std::is_same_v<Q, Aggregate>) agreement.ordered = which.emission != Emission::AtEnd;
    if constexpr (std::is_same_v<Q, Window>) agreement.ordered = false;
    for (const Expression& expression : expressions)
      agreement.tolerance = std::max(agreement.tolerance, tolerance_of(catalog, expression, false));
  };
  std::visit(visit, query);
  return agreement;
}

Query query_for(const Catalog& catalog, const Expression& call, const std::vector<Expression>& keys) {
  return query_for_all(catalog, {call}, keys);
}

Query query_for_all(const Catalog& catalog, const std::vector<Expression>& calls, const std::vector<Expression>& keys) {
  for (const Expression& call : calls) {
    const FunctionKind kind =
        call.kind == Expression::Kind::Call ? catalog.overloads(call.name)[0]->info.kind : FunctionKind::Scalar;
    if (kind == FunctionKind::Table && calls.size() > 1)
      throw Error("the table function " + call.name + " must be the only call");
    if (kind == FunctionKind::Table) return Lateral{call};
    if (kind != FunctionKind::Scalar || has_aggregate(catalog, call)) return Aggregate{keys, calls};
  }
  Select select{keys};
  std::ranges::copy(calls, std::back_inserter(select.columns));
  return select;
}

Table run_query(const Catalog& catalog, Job& job, const Table& input, const std::vector<Query>& queries) {
  Operator op(catalog, job, input.schema, queries);
  return {op.output_schema(), run(op, input.batches)};
}

Comparison compare(const Catalog& catalog, const Job& job, const Table& input, const Query& query,
                   std::span<const Backend> backends) {
  Comparison comparison;
  Job own = job;
  Table by_row;
  for (std::size_t i = 0; i <= backends.size(); ++i) {
    own.backend = i == 0 ? Backend::Row : backends[i - 1];
    Operator op(catalog, own, input.schema, {query});
    Timing timing{own.backend, 0, op.explain()};
    comparison.result = {op.output_schema(), run(op, input.batches)};
    if (i == 0) by_row = comparison.result;
    if (i > 0)
      timing.difference =
          first_difference(by_row, comparison.result, agreement_for(catalog, query), "row", "vectorized");
    timing.seconds = fastest_run(catalog, own, input, query);
    comparison.timings.push_back(std::move(timing));
  }
  return comparison;
}

}  // namespace lanefold
