/// Depth 3.
#include "boundary.hpp"

using namespace lanefold;     // NOLINT(google-build-using-namespace)
using namespace lanefold::c;  // NOLINT(google-build-using-namespace)

struct lf_operator {
  std::shared_ptr<Job> job;
  BatchImporter importer;
  Operator chain;
};

namespace {

std::vector<Expression> parse_list(const char* const* texts) {
  std::vector<Expression> expressions;
  for (; texts != nullptr && *texts != nullptr; ++texts) expressions.emplace_back(*texts);
  return expressions;
}

std::optional<std::int64_t> optional_of(const std::int64_t* number) {
  return number == nullptr ? std::nullopt : std::optional(*number);
}

template <class T>
T one_of(int index, const std::array<T, 3>& choices, const char* name) {
  if (index < 0 || index > 2) throw Error(std::string("a query's ") + name + " is not one of its constants");
  return choices[static_cast<std::size_t>(index)];
}

Query translate(const lf_query& query) {
  const std::vector<Expression> keys = parse_list(query.keys);
  const std::vector<Expression> calls = parse_list(query.calls);
  const auto time = [&] {
    return EventTime{required(query.time_column, "time_column"), optional_of(query.watermark_delay)};
  };
  switch (query.kind) {
    case LF_SELECT:
      return Select{calls, query.filter == nullptr ? std::nullopt : std::optional<Expression>(query.filter)};
    case LF_LATERAL:
    case LF_LEFT_LATERAL:
      if (calls.size() != 1) throw Error("a lateral join needs one call");
      return Lateral{calls[0], query.kind == LF_LEFT_LATERAL};
    case LF_AGGREGATE:
      return Aggregate{
          keys, calls,
          one_of<Emission>(query.emission, {Emission::AtEnd, Emission::PerBatch, Emission::PerRow}, "emission"),
          one_of<Phase>(query.phase, {Phase::Whole, Phase::Partial, Phase::Merge}, "phase"), query.idle_ttl};
    case LF_WINDOW:
    case LF_WINDOW_WITH_TIME:
      return Window{keys,
                    calls,
                    query.time_column == nullptr ? std::nullopt : std::optional(time()),
                    query.size,
                    query.slide,
                    query.gap,
                    query.idle_ttl,
                    query.kind == LF_WINDOW_WITH_TIME};
    case LF_OVER_ROWS:
    case LF_OVER_RANGE:
      return Over{keys,
                  calls,
                  time(),
                  query.kind == LF_OVER_ROWS ? FrameUnit::Rows : FrameUnit::Range,
                  optional_of(query.preceding),
                  query.idle_ttl};
    default: throw Error("a query's kind is not an lf_query_kind");
  }
}

/// Calls `action(chain, sink)` with a sink that exports to the caller's.
template <class Action>
void with_sink(lf_operator* op, lf_batch_sink sink, void* user, Action action) {
  const Schema& schema = required(op, "op")->chain.output_schema();
  const auto forward = [&, receive = required(sink, "sink")](const Batch& batch) {
    ArrowArray array{};
    export_batch(batch, schema, &array, KindsAs::Codes);
    if (receive(user, &array) != 0) throw Error("the sink asked to stop");
  };
  action(op->chain, Sink(std::cref(forward)));
}

}  // namespace

lf_status lf_operator_open(const lf_catalog* catalog, lf_job* job, const ArrowSchema* input, const char* kind_column,
                           const lf_query* queries, size_t query_count, lf_operator** out, ArrowSchema* output,
                           lf_error* error) {
  return guard(error, [&] {
    required(out, "out");
    const BatchImporter importer(*required(input, "input"),
                                 kind_column == nullptr ? std::nullopt : std::optional<std::string>(kind_column));
    std::vector<Query> chain;
    for (const lf_query& query : std::span(required(queries, "queries"), query_count))
      chain.push_back(translate(query));
    const auto& shared = required(job, "job")->job;
    std::unique_ptr<lf_operator> opened(
        new lf_operator{shared, importer,
                        Operator(required(catalog, "catalog")->catalog, *shared, importer.schema(), std::move(chain))});
    if (queries[0].kind == LF_AGGREGATE && queries[0].phase == LF_MERGE) {
      Released<ArrowSchema> partials;  // `input` described the rows behind them.
      export_schema(opened->chain.input_schema(), &partials.value);
      opened->importer = BatchImporter(partials.value);
    }
    if (output != nullptr) export_schema(opened->chain.output_schema(), output, KindsAs::Codes);
    *out = opened.release();
  });
}

lf_status lf_operator_push(lf_operator* op, ArrowArray* batch, lf_batch_sink sink, void* user, lf_error* error) {
  const Taken taken(batch);
  return guard(error, [&] {
    with_sink(op, sink, user, [&](Operator& chain, const Sink& out) { chain.push(op->importer.import(batch), out); });
  });
}

lf_status lf_operator_advance_watermark(lf_operator* op, int64_t watermark, lf_batch_sink sink, void* user,
                                        lf_error* error) {
  return guard(error, [&] {
    with_sink(op, sink, user, [&](Operator& chain, const Sink& out) { chain.advance_watermark(watermark, out); });
  });
}

lf_status lf_operator_finish(lf_operator* op, lf_batch_sink sink, void* user, lf_error* error) {
  return guard(error, [&] { with_sink(op, sink, user, [&](Operator& chain, const Sink& out) { chain.finish(out); }); });
}

size_t lf_operator_bytes(const lf_operator* op) {
  std::size_t bytes = 0;
  guard(nullptr, [&] { bytes = required(op, "op")->chain.bytes(); });
  return bytes;
}

lf_status lf_operator_save(lf_operator* op, uint32_t key_groups, lf_bytes_sink sink, void* user, lf_error* error) {
  return guard(error, [&] {
    for (const std::string& part : required(op, "op")->chain.save({key_groups})) send(sink, user, part);
  });
}

lf_status lf_operator_restore(lf_operator* op, const lf_bytes* parts, size_t count, lf_error* error) {
  return guard(error, [&] {
    std::vector<std::string> copies;
    for (std::size_t i = 0; i < count; ++i) copies.emplace_back(view_of(required(parts, "parts")[i]));
    required(op, "op")->chain.restore(copies);
  });
}

void lf_operator_free(lf_operator* op) { delete op; }
