package lanefold.flink;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.graph.StreamGraphGenerator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.table.api.Expressions;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;

/** Runs lanefold's functions in Apache Flink. {@link LanefoldOptions} has the settings. */
public final class Lanefold {
  /** As much as one of Flink's own hash aggregations asks for. */
  private static final int MEMORY_WEIGHT = 128;

  private Lanefold() {}

  /**
   * Groups a table natively, and gives the keys and then the results as an updating table.
   *
   * @param keys names of columns
   * @param calls aggregates, or one table aggregate, as text: {@code "weighted_avg(price, units) AS
   *     mean"}
   */
  public static Table aggregate(
      StreamTableEnvironment env, Table table, List<String> keys, List<String> calls) {
    Set<String> columns = new LinkedHashSet<>(keys);
    final int keyCount = columns.size();
    List<String> all = table.getResolvedSchema().getColumnNames();
    Native.columnsUsed(
        Native.utf8(all), Native.utf8(calls), name -> columns.add(Native.text(name)));
    Table used =
        columns.isEmpty()
            ? table.select(Expressions.lit(true).as("present"))
            : table.select(columns.stream().map(Expressions::$).toArray(Expression[]::new));
    RowType input = (RowType) used.getResolvedSchema().toSourceRowDataType().getLogicalType();

    Schema.Builder schema = Schema.newBuilder();
    input
        .getFields()
        .forEach(field -> schema.column(field.getName(), Types.internal(field.getType())));
    DataStream<Row> rows;
    boolean updating = false;
    try {
      rows = env.toChangelogStream(used, schema.build(), ChangelogMode.insertOnly());
    } catch (TableException e) { // Flink has no other public way to tell whether a table updates.
      rows = env.toChangelogStream(used, schema.build(), ChangelogMode.all());
      updating = true;
    }
    Query query = Query.of(env.getConfig(), input, updating, keyCount, calls);
    DataStream<?> results = run(rows, query, env.getConfig().get(LanefoldOptions.UID));
    // Flink goes by the type information, and so takes its own rows as they are.
    @SuppressWarnings("unchecked")
    DataStream<Row> changelog = (DataStream<Row>) results;
    return withUsualClasses(env.fromChangelogStream(changelog));
  }

  /** The same, for a changelog stream. */
  public static Table aggregate(
      StreamTableEnvironment env,
      DataStream<Row> changelog,
      List<String> keys,
      List<String> calls) {
    return aggregate(env, env.fromChangelogStream(changelog), keys, calls);
  }

  /**
   * Makes every built-in, and every function of the plug-ins, callable from SQL as {@code lf_NAME}.
   */
  public static void registerFunctions(TableEnvironment env) {
    Setup setup = Setup.of(env.getConfig());
    List<String[]> functions = new ArrayList<>();
    Native.listFunctions(setup.catalog(), line -> functions.add(Native.text(line).split(",")));
    for (String[] function : functions) {
      String name = Call.PREFIX + function[0];
      Call call = Call.named(setup, name, Boolean.parseBoolean(function[2]));
      switch (function[1]) {
        case "scalar" -> env.createTemporarySystemFunction(name, new Scalar(call));
        case "table" -> env.createTemporarySystemFunction(name, new Rows(call));
        default -> env.createTemporarySystemFunction(name, new Aggregate(call));
      }
      if (Boolean.parseBoolean(function[3])) {
        String retracting = name + Call.RETRACTING;
        env.createTemporarySystemFunction(
            retracting, new Aggregate(Call.named(setup, retracting, call.isDeterministic())));
      }
    }
  }

  /**
   * Casts that change nothing, but that users get a String, say, and not Flink's own StringData.
   */
  private static Table withUsualClasses(Table table) {
    return table.select(
        table.getResolvedSchema().getColumns().stream()
            .map(column ->
                Expressions.$(column.getName())
                    .cast(
                        TypeConversions.fromLogicalToDataType(
                            column.getDataType().getLogicalType()))
                    .as(column.getName()))
            .toArray(Expression[]::new));
  }

  private static DataStream<RowData> run(DataStream<Row> rows, Query query, String uid) {
    RowType output = query.outputType();
    int wanted = rows.getExecutionEnvironment().getMaxParallelism();
    int keyGroups = wanted > 0 ? wanted : StreamGraphGenerator.DEFAULT_LOWER_BOUND_MAX_PARALLELISM;
    SingleOutputStreamOperator<byte[]> parcels =
        rows.transform(
            "lanefold gather",
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
            new GatherOperator(query, keyGroups));
    // Any exchange before it would let a retraction overtake its row.
    parcels
        .getTransformation()
        .setParallelism(rows.getParallelism(), rows.getTransformation().isParallelismConfigured());
    ((PhysicalTransformation<?>) parcels.getTransformation())
        .setChainingStrategy(ChainingStrategy.ALWAYS);

    SingleOutputStreamOperator<RowData> results =
        parcels
            .keyBy(GatherOperator::markOf)
            .transform(
                "lanefold " + String.join(", ", query.calls()),
                InternalTypeInfo.of(output),
                new AggregateOperator(query, output.getFieldCount()))
            .setMaxParallelism(keyGroups);
    if (query.memoryLimit() == 0) {
      results
          .getTransformation()
          .declareManagedMemoryUseCaseAtOperatorScope(ManagedMemoryUseCase.OPERATOR, MEMORY_WEIGHT);
    }
    return uid == null ? results : results.uid(uid);
  }
}
