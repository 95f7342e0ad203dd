/// The catalog, and the native half of the functions that Flink's SQL calls a row at a time.
#include <optional>

#include "flink/native/binary_rows.hpp"
#include "flink/native/java.hpp"
#include "sql/values.hpp"

namespace lanefold::flink {
namespace {

/// `literals` is a row that is NULL where an argument is no literal.
Resolution resolve(JNIEnv* env, jlong catalog, jbyteArray name, jbyteArray row_type, jbyteArray literals) {
  const std::string type = read_text(env, row_type);
  auto columns = builders_for(type == "ROW<>" ? std::vector<Field>() : parse_type(type).children);
  read_row(read_text(env, literals), columns.size(), columns);
  std::vector<Argument> arguments;
  for (ColumnBuilder& column : columns) {
    const Datum literal = column.view().at(0);
    arguments.push_back({column.type(), literal.is_null() ? std::nullopt : std::optional(Value(literal))});
  }
  return object_at<Catalog>(catalog).resolve(read_text(env, name), arguments);
}

struct Call {
  Resolution resolved;
  Job job;
  std::vector<ColumnBuilder> columns;
  std::vector<BlockReader> readers;
  std::vector<Block> blocks;
  std::optional<sql::RowValues> scalar;
  std::optional<sql::GroupValues> aggregate;
  Value::List literals;  ///< With which the aggregate was opened.
  Buffer bytes;

  std::span<const Block> read_arguments(JNIEnv* env, jbyteArray row, jint size) {
    for (ColumnBuilder& column : columns) column.clear();
    read_row(read_bytes(env, row, bytes, size), columns.size(), columns);
    for (std::size_t i = 0; i < columns.size(); ++i) blocks[i] = readers[i].read(columns[i].view(), 0, 1);
    return blocks;
  }

  jbyteArray as_row(JNIEnv* env, const Column& value) {
    bytes.truncate(0);
    write_row({&value, 1}, 0, RowKind::Insert, bytes);
    return to_java(env, view_of(bytes));
  }

  /// Calls `visit(argument)` for each that must be a literal.
  template <class Visit>
  void for_each_literal(Visit visit) const {
    const auto& marks = resolved.overload->info.literals;
    for (std::size_t i = 0; i < std::min(marks.size(), columns.size()); ++i) {
      if (marks[i]) visit(i);
    }
  }

  /// Flink shows an aggregate no literals, so they are taken from its rows, and kept with its state.
  void open_aggregate(const Value::List& wanted) {
    if (aggregate && wanted == literals) return;
    std::size_t next = 0;
    for_each_literal([&](std::size_t i) { resolved.context.arguments[i].literal = wanted.at(next++); });
    aggregate.emplace(resolved, job);
    literals = wanted;
  }
};

/// Flink keeps an aggregate's state, as bytes, so a group here lasts for one call. Null is a fresh state.
class Group {
 public:
  /// With `pinned`, the state must be of the literals with which the aggregate is open.
  Group(JNIEnv* env, Call& call, jbyteArray state, bool pinned) : call_(call) {
    std::optional<Reader> saved;
    if (state != nullptr) {
      const auto literals = saved.emplace(read_bytes(env, state, call.bytes)).read<Value::List>();
      if (pinned && literals != call.literals)
        throw Error(call.resolved.context.function + " needs its literals to be constant");
      call.open_aggregate(literals);
    }
    id_ = call.aggregate.value().take();
    if (saved) call.aggregate->restore(id_, saved->read_text());
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { call_.aggregate->give_back(id_); }

  const GroupId& id() const { return id_; }
  jbyteArray save(JNIEnv* env) const {
    Writer writer;
    writer.write(call_.literals);
    writer.write_text(call_.aggregate->save(id_));
    return to_java(env, writer.bytes());
  }

 private:
  Call& call_;
  GroupId id_;
};

}  // namespace

LANEFOLD_JNI(jlong, openCatalog, jobjectArray plugins) {
  return guard(env, [&] {
    auto catalog = std::make_unique<Catalog>();
    for (const std::string& path : read_texts(env, plugins)) catalog->load_plugin(path);
    return handle_of(std::move(catalog));
  });
}

LANEFOLD_JNI(void, listFunctions, jlong handle, jobject sink) {
  guard(env, [&] {
    const JavaSink give(env, sink);
    for (const std::string& name : object_at<Catalog>(handle).names()) {
      const Overload& first = *object_at<Catalog>(handle).overloads(name)[0];
      if (first.info.ignores_frame) continue;  // Flink would give it its frame.
      give(name + "," + std::string(to_string(first.info.kind)) + (first.info.deterministic ? ",true" : ",false") +
           (first.implementation.retracts && !first.implementation.summed ? ",true" : ",false"));
    }
  });
}

LANEFOLD_JNI(jbyteArray, signature, jlong catalog, jbyteArray name, jbyteArray row_type, jbyteArray literals) {
  return guard(env, [&] {
    const Resolution call = resolve(env, catalog, name, row_type, literals);
    std::vector<Field> fields{{"result", sql::value_type(call)}};
    for (const Argument& argument : call.context.arguments)
      fields.push_back({std::to_string(fields.size()), argument.type});
    return to_java(env, flink_spelling(Type::row(fields)));
  });
}

LANEFOLD_JNI(jlong, openCall, jlong catalog, jobjectArray settings, jbyteArray name, jbyteArray row_type,
             jbyteArray literals, jboolean retracting) {
  return guard(env, [&] {
    auto call = std::make_unique<Call>(Call{resolve(env, catalog, name, row_type, literals), read_job(env, settings)});
    Resolution& resolved = call->resolved;
    for (const Argument& argument : resolved.context.arguments) call->columns.emplace_back(argument.type);
    call->readers.resize(call->columns.size());
    call->blocks.resize(call->columns.size());
    const Overload& overload = *resolved.overload;
    if (overload.info.kind == FunctionKind::Scalar || overload.info.kind == FunctionKind::Table) {
      call->scalar.emplace(resolved, call->job);
    } else {
      resolved.context.partial = resolved.context.updating =
          overload.implementation.summed || (retracting == JNI_TRUE && overload.implementation.retracts);
      Value::List samples;
      call->for_each_literal([&](std::size_t i) { samples.push_back(*overload.info.literals[i]); });
      call->open_aggregate(samples);
    }
    return handle_of(std::move(call));
  });
}

LANEFOLD_JNI(jbyteArray, evaluate, jlong handle, jbyteArray row, jint size) {
  return guard(env, [&] {
    auto& call = object_at<Call>(handle);
    return call.as_row(env, call.scalar.value().evaluate(call.read_arguments(env, row, size), 1));
  });
}

LANEFOLD_JNI(jbyteArray, update, jlong handle, jbyteArray state, jbyteArray row, jint size, jbyte sign) {
  return guard(env, [&] {
    auto& call = object_at<Call>(handle);
    const auto arguments = call.read_arguments(env, row, size);
    Value::List literals;
    call.for_each_literal([&](std::size_t i) { literals.emplace_back(arguments[i].at(0)); });
    call.open_aggregate(literals);
    const Group group(env, call, state, true);
    const Resolution& resolved = call.resolved;
    if (sign < 0 && !resolved.context.updating) {
      const std::string& name = resolved.context.function;
      throw Error(resolved.overload->implementation.retracts
                      ? "the input of " + name + " has retractions: use lf_" + name + "_retracting"
                      : name + " has no retract, which input with retractions needs");
    }
    call.aggregate->update({arguments, 1, &group.id(), &sign});
    return group.save(env);
  });
}

LANEFOLD_JNI(jbyteArray, merge, jlong handle, jbyteArray state, jbyteArray other) {
  return guard(env, [&] {
    auto& call = object_at<Call>(handle);
    if (state == nullptr || other == nullptr) return state == nullptr ? other : state;
    const Group into(env, call, state, false);
    const Group from(env, call, other, true);
    call.aggregate->merge(std::array{into.id()}, *call.aggregate, std::array{from.id()});
    return into.save(env);
  });
}

LANEFOLD_JNI(jbyteArray, value, jlong handle, jbyteArray state) {
  return guard(env, [&] {
    auto& call = object_at<Call>(handle);
    const Group group(env, call, state, false);
    return call.as_row(env, call.aggregate->values({&group.id(), 1}));
  });
}

LANEFOLD_JNI(void, closeCall, jlong handle) {
  guard(env, [&] {
    const std::unique_ptr<Call> call(&object_at<Call>(handle));
    call->scalar ? call->scalar->close() : call->aggregate.value().close();
  });
}

}  // namespace lanefold::flink
