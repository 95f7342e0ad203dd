package lanefold.flink;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.types.logical.RowType;

/**
 * An aggregation and its settings. Durations are in milliseconds.
 *
 * @param input whose first {@code keyCount} fields are the keys
 * @param memoryLimit or 0 to use managed memory
 */
record Query(
    Setup setup,
    RowType input,
    boolean updating,
    int keyCount,
    List<String> calls,
    boolean perBatch,
    int batchRows,
    long latency,
    long idleTtl,
    long memoryLimit)
    implements Serializable {
  private static final int MOST_BATCH_ROWS = 1 << 24;

  static Query of(
      ReadableConfig config, RowType input, boolean updating, int keyCount, List<String> calls) {
    int batchRows = config.get(LanefoldOptions.BATCH_ROWS);
    if (batchRows < 1 || batchRows > MOST_BATCH_ROWS) {
      throw new LanefoldException("lanefold.batch-rows must be from 1 to " + MOST_BATCH_ROWS);
    }
    return new Query(
        Setup.of(config),
        input,
        updating,
        keyCount,
        List.copyOf(calls),
        config.get(ExecutionConfigOptions.TABLE_EXEC_MINIBATCH_ENABLED),
        batchRows,
        config.get(LanefoldOptions.MAX_LATENCY).toMillis(),
        config.get(ExecutionConfigOptions.IDLE_STATE_RETENTION).toMillis(),
        config.getOptional(LanefoldOptions.MEMORY_LIMIT).orElse(MemorySize.ZERO).getBytes());
  }

  long open(long limit) {
    List<String> settings = setup.with("", Map.of("memory_limit", Long.toString(limit))).settings();
    return Native.openAggregation(
        setup.catalog(),
        Native.utf8(settings),
        Types.toNative(input),
        updating,
        keyCount,
        Native.utf8(calls),
        perBatch,
        idleTtl);
  }

  /** Refuses a query that cannot run, or whose state cannot be saved. */
  RowType outputType() {
    long aggregation = open(0);
    try {
      Native.save(aggregation, 1, 0, 0, part -> {});
      return Types.fromNative(Native.outputType(aggregation));
    } finally {
      Native.closeAggregation(aggregation);
    }
  }
}
