package lanefold.flink;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;

/**
 * Applies a changelog exactly once, across failures and savepoints. One job at a time may use it.
 */
final class FinalTable implements MapFunction<Row, Integer>, CheckpointedFunction {
  static final Map<String, Integer> ROWS = new ConcurrentHashMap<>();
  private static final long serialVersionUID = 1L;
  private transient ListState<Map<String, Integer>> state;

  static void attach(Jobs job, Table table) {
    job.tables()
        .toChangelogStream(table)
        .map(new FinalTable())
        .uid("table")
        .setParallelism(1)
        .sinkTo(new DiscardingSink<>())
        .setParallelism(1);
  }

  static String values(Row row) {
    return Arrays.deepToString(
        IntStream.range(0, row.getArity()).mapToObj(row::getField).toArray());
  }

  static Map<String, Integer> of(List<Row> changelog) {
    Map<String, Integer> rows = new ConcurrentHashMap<>();
    changelog.forEach(row -> apply(rows, row));
    return rows;
  }

  private static void apply(Map<String, Integer> rows, Row row) {
    rows.merge(
        values(row),
        row.getKind().toByteValue() % 2 == 0 ? 1 : -1,
        (a, b) -> a + b == 0 ? null : a + b);
  }

  @Override
  public Integer map(Row row) {
    apply(ROWS, row);
    return 0;
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    state =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>("rows", Types.MAP(Types.STRING, Types.INT)));
    ROWS.clear();
    state.get().forEach(ROWS::putAll);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    state.update(List.of(Map.copyOf(ROWS)));
  }
}
