/// The native halves of GatherOperator and AggregateOperator.
#include <atomic>
#include <set>

#include <lanefold/operator.hpp>

#include "flink/native/binary_rows.hpp"
#include "flink/native/java.hpp"

namespace lanefold::flink {
namespace {

std::atomic<std::int64_t> open_aggregations;

Batch view_as_batch(std::span<ColumnBuilder> columns, std::size_t rows) {
  Batch batch{rows};
  for (ColumnBuilder& column : columns) batch.columns.push_back(column.view());
  return batch;
}

/// Sorts rows, whose first fields are their keys, into a parcel for each key group.
struct Router {
  std::size_t arity;
  std::vector<ColumnBuilder> keys;
  std::vector<Buffer> parcels;  ///< Each starts with the 4 bytes by which Flink finds its key group.
  Buffer input;
  std::vector<std::string_view> rows;

  void route(std::string_view run, const JavaSink& sink) {
    rows.clear();
    for (ColumnBuilder& key : keys) key.clear();
    while (!run.empty()) read_row(rows.emplace_back(take_row(run)), arity, keys);
    const auto groups = key_groups_of(view_as_batch(keys, rows.size()), static_cast<std::uint32_t>(parcels.size()));
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::memcpy(parcels[groups[i]].extend(4 + rows[i].size()), rows[i].data() - 4, 4 + rows[i].size());
    for (Buffer& parcel : parcels) {
      if (parcel.size() > 4) sink(view_of(parcel));
      parcel.truncate(4);
      if (parcel.capacity() > 16 * input.capacity() / parcels.size() + 4096) shrink(parcel);
    }
  }

  /// Skew that moves from group to group would otherwise leave each with room for a whole batch.
  static void shrink(Buffer& parcel) {
    Buffer small;
    store(small.extend(4), 0, load<std::int32_t>(parcel.data()));
    parcel = std::move(small);
  }
};

struct Aggregation {
  Aggregation(const Catalog& catalog, Job settings, const Schema& input, const Aggregate& query)
      : job(with_clock(std::move(settings))), chain(catalog, job, input, {query}), columns(builders_for(input.fields)) {
    ++open_aggregations;
  }
  ~Aggregation() { --open_aggregations; }

  Job with_clock(Job settings) {
    settings.clock = [this] { return now; };
    return settings;
  }

  void flush(const JavaSink& sink) {
    const Sink forward = [&](const Batch& batch) {
      for (std::size_t first = 0; first < batch.size; first += kRowsToJava) {
        bytes.truncate(0);
        write_run(batch.slice(first, std::min(kRowsToJava, batch.size - first)), bytes);
        sink(view_of(bytes));
      }
    };
    Batch batch = view_as_batch(columns, kinds.size());
    batch.kinds = kinds.view();
    chain.push(batch, forward);
    for (ColumnBuilder& column : columns) column.clear();
    kinds.clear();
  }

  /// Few enough that the array is an ordinary young object to the garbage collector.
  static constexpr std::size_t kRowsToJava = 2048;

  std::int64_t now = 0;
  Job job;
  Operator chain;
  std::vector<ColumnBuilder> columns;
  ColumnBuilder kinds{TypeId::TinyInt};
  Buffer bytes;
  std::vector<std::string> saved_parts;
};

void add_columns(const Expression& expression, const Schema& schema, std::set<std::size_t>& used) {
  if (expression.kind == Expression::Kind::Column) used.insert(schema.index_of(expression.name));
  for (const auto* list : {&expression.children, &expression.filter}) {
    for (const Expression& child : *list) add_columns(child, schema, used);
  }
}

}  // namespace

LANEFOLD_JNI(void, columnsUsed, jobjectArray names, jobjectArray calls, jobject sink) {
  guard(env, [&] {
    Schema schema;
    for (std::string& name : read_texts(env, names)) schema.fields.push_back({std::move(name), {}});
    std::set<std::size_t> used;
    for (const std::string& call : read_texts(env, calls)) add_columns(call, schema, used);
    for (const std::size_t column : used) JavaSink(env, sink)(schema.fields[column].name);
  });
}

LANEFOLD_JNI(jlong, openRouter, jbyteArray row_type, jint key_count, jintArray group_marks) {
  return guard(env, [&] {
    std::vector<Field> fields = parse_type(read_text(env, row_type)).children;
    auto router = std::make_unique<Router>(Router{fields.size()});
    fields.resize(static_cast<std::size_t>(key_count));
    router->keys = builders_for(fields);
    for (jsize group = 0; group < env->GetArrayLength(group_marks); ++group)
      env->GetIntArrayRegion(group_marks, group, 1, reinterpret_cast<jint*>(router->parcels.emplace_back().extend(4)));
    return handle_of(std::move(router));
  });
}

LANEFOLD_JNI(void, route, jlong handle, jbyteArray run, jint size, jobject sink) {
  guard(env, [&] {
    auto& router = object_at<Router>(handle);
    router.route(read_bytes(env, run, router.input, size), JavaSink(env, sink));
  });
}

LANEFOLD_JNI(void, closeRouter, jlong handle) {
  guard(env, [&] { delete &object_at<Router>(handle); });
}

LANEFOLD_JNI(jlong, openAggregation, jlong catalog, jobjectArray settings, jbyteArray row_type, jboolean updating,
             jint key_count, jobjectArray calls, jboolean per_batch, jlong idle_ttl) {
  return guard(env, [&] {
    const Schema input{parse_type(read_text(env, row_type)).children, updating == JNI_TRUE};
    Aggregate query{.emission = per_batch == JNI_TRUE ? Emission::PerBatch : Emission::PerRow, .idle_ttl = idle_ttl};
    for (const Field& key : std::span(input.fields).first(static_cast<std::size_t>(key_count)))
      query.keys.push_back(Expression::column(key.name));
    for (const std::string& call : read_texts(env, calls)) query.calls.emplace_back(call);
    return handle_of(std::make_unique<Aggregation>(object_at<Catalog>(catalog), read_job(env, settings), input, query));
  });
}

LANEFOLD_JNI(jbyteArray, outputType, jlong handle) {
  return guard(env, [&] {
    return to_java(env, flink_spelling(Type::row(object_at<Aggregation>(handle).chain.output_schema().fields)));
  });
}

LANEFOLD_JNI(jint, addParcel, jlong handle, jbyteArray parcel) {
  return guard(env, [&] {
    auto& aggregation = object_at<Aggregation>(handle);
    for (std::string_view run = read_bytes(env, parcel, aggregation.bytes).substr(4); !run.empty();) {
      const std::string_view row = take_row(run);
      read_row(row, aggregation.columns.size(), aggregation.columns);
      aggregation.kinds.append(static_cast<std::int8_t>(kind_of(row)));
    }
    return static_cast<jint>(aggregation.kinds.size());
  });
}

LANEFOLD_JNI(void, flush, jlong handle, jlong now, jobject sink) {
  guard(env, [&] {
    auto& aggregation = object_at<Aggregation>(handle);
    aggregation.now = now;
    aggregation.flush(JavaSink(env, sink));
  });
}

LANEFOLD_JNI(void, save, jlong handle, jint key_groups, jint first, jint last, jobject sink) {
  guard(env, [&] {
    auto parts = object_at<Aggregation>(handle).chain.save({static_cast<std::uint32_t>(key_groups)});
    const JavaSink write(env, sink);
    for (jint group = first; group <= last; ++group)
      write(std::exchange(parts.at(static_cast<std::size_t>(group)), {}));
  });
}

LANEFOLD_JNI(void, addSavedPart, jlong handle, jbyteArray part) {
  guard(env, [&] { object_at<Aggregation>(handle).saved_parts.push_back(read_text(env, part)); });
}

LANEFOLD_JNI(void, restore, jlong handle) {
  guard(env, [&] {
    auto& aggregation = object_at<Aggregation>(handle);
    aggregation.chain.restore(std::exchange(aggregation.saved_parts, {}));
  });
}

LANEFOLD_JNI(jlong, droppedRetractions, jlong handle) {
  return guard(env,
               [&] { return static_cast<jlong>(object_at<Aggregation>(handle).job.counters["dropped_retractions"]); });
}

LANEFOLD_JNI(void, closeAggregation, jlong handle) {
  guard(env, [&] { delete &object_at<Aggregation>(handle); });
}

extern "C" JNIEXPORT jlong JNICALL Java_lanefold_flink_Native_openAggregations(JNIEnv* /*env*/, jclass /*type*/) {
  return open_aggregations;
}

}  // namespace lanefold::flink
