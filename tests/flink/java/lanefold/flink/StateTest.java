package lanefold.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checkpoints, savepoints, latency and memory. */
@Timeout(120)
class StateTest {
  private static final int ROWS = 40_000;
  private static final AtomicLong SEEN = new AtomicLong();
  private static final AtomicBoolean MUST_FAIL = new AtomicBoolean();
  private static Map<String, Map<String, Integer>> expected;

  /** Counts rows, and fails once if told to: some way past a checkpoint that holds state. */
  private static final class Tripwire implements MapFunction<Row, Row>, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private long failAt = Long.MAX_VALUE;

    @Override
    public Row map(Row row) {
      if (SEEN.incrementAndGet() > failAt && MUST_FAIL.getAndSet(false)) {
        throw new IllegalStateException("the planted failure");
      }
      return row;
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) {
      if (SEEN.get() > ROWS / 4) {
        failAt = Math.min(failAt, SEEN.get() + 500);
      }
    }
  }

  private static DataStream<Row> sales(Jobs job, double rowsPerSecond) {
    return job.sales(ROWS, 3000, 500, RateLimiterStrategy.perSecond(rowsPerSecond))
        .map(new Tripwire())
        .returns(Jobs.SALES)
        .setParallelism(1);
  }

  private static JobClient start(Jobs job, String call, double rowsPerSecond) throws Exception {
    FinalTable.attach(
        job,
        Lanefold.aggregate(job.tables(), sales(job, rowsPerSecond), List.of("k"), List.of(call)));
    return job.streams().executeAsync();
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(5);
    }
  }

  @BeforeAll
  static void runStockFlink() throws Exception {
    Jobs job = Jobs.with(2);
    Table sales = job.tables().fromChangelogStream(sales(job, 1e9));
    expected =
        Map.of(
            "weighted_avg(v, w)",
            FinalTable.of(job.changelogOf(Stock.weightedAvg(sales))),
            "top2_incremental(v)",
            FinalTable.of(job.changelogOf(Stock.top2(sales, false))));
  }

  @BeforeEach
  void reset() {
    SEEN.set(0);
    FinalTable.ROWS.clear();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "weighted_avg(v, w);hashmap;false",
        "top2_incremental(v);hashmap;true",
        "top2_incremental(v);rocksdb;false"
      })
  void failureLeavesTheSameTableAsFlinks(
      String call, String backend, String unaligned, @TempDir Path folder) throws Exception {
    MUST_FAIL.set(true);
    Jobs job =
        Jobs.with(
            3,
            "execution.checkpointing.interval",
            "100 ms",
            "execution.checkpointing.dir",
            folder.toUri().toString(),
            "execution.checkpointing.unaligned.enabled",
            unaligned,
            "state.backend.type",
            backend,
            "restart-strategy.type",
            "fixed-delay",
            "restart-strategy.fixed-delay.delay",
            "10 ms");
    start(job, call, 15_000).getJobExecutionResult().get();
    assertTrue(SEEN.get() > ROWS && SEEN.get() < 2 * ROWS, "some rows, and not all, came twice");
    assertEquals(expected.get(call), FinalTable.ROWS);
    await(() -> Native.openAggregations() == 0);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {"weighted_avg(v, w)", "top2_incremental(v)"})
  void savepointsRestoreAtAnotherParallelism(String call, @TempDir Path folder) throws Exception {
    JobClient first = start(Jobs.with(2, "lanefold.uid", "ours"), call, 8000);
    await(() -> SEEN.get() > ROWS / 5);
    String up =
        first.stopWithSavepoint(false, folder.toString(), SavepointFormatType.CANONICAL).get();
    JobClient second =
        start(
            Jobs.with(5, "lanefold.uid", "ours", "execution.state-recovery.path", up), call, 8000);
    await(() -> SEEN.get() > ROWS / 2);
    String down =
        second.stopWithSavepoint(false, folder.toString(), SavepointFormatType.NATIVE).get();
    assertTrue(SEEN.get() < ROWS);
    start(Jobs.with(3, "lanefold.uid", "ours", "execution.state-recovery.path", down), call, 1e9)
        .getJobExecutionResult()
        .get();
    assertEquals(ROWS, SEEN.get());
    assertEquals(expected.get(call), FinalTable.ROWS);

    assertFails(
        "belongs to another query",
        Jobs.with(2, "lanefold.uid", "ours", "execution.state-recovery.path", down),
        "sum(v)");
  }

  @Test
  void rowsThatTrickleComeOutWithinTheLatencyAndCancelFreesTheState() throws Exception {
    final JobClient job = start(Jobs.with(2, "lanefold.max-latency", "50 ms"), "sum(v)", 2);
    await(() -> !FinalTable.ROWS.isEmpty());
    assertTrue(SEEN.get() < 10);
    assertEquals(2, Native.openAggregations());
    job.cancel().get();
    await(() -> Native.openAggregations() == 0);
  }

  private static void assertFails(String cause, Jobs job, String call) {
    String said =
        Jobs.causes(
            assertThrows(
                Exception.class, () -> start(job, call, 1e9).getJobExecutionResult().get()));
    assertTrue(said.contains(cause), said);
  }

  @Test
  void stateIsHeldToTheLimitOrToManagedMemory() {
    assertFails(
        "passes the memory limit of 65536",
        Jobs.with(2, "lanefold.memory-limit", "64 kb"),
        "top2(v)");
    assertFails(
        "passes the memory limit of",
        Jobs.with(2, "taskmanager.memory.managed.size", "128 kb"),
        "top2(v)");
  }

  @Test
  void whatCannotWorkIsRefusedAtTheStart() {
    assertFails(
        "timers on the heap",
        Jobs.with(
            2,
            "state.backend.type",
            "rocksdb",
            "state.backend.rocksdb.timer-service.factory",
            "HEAP"),
        "sum(v)");
    assertFails("there is no column 'price'", Jobs.with(2), "sum(price)");
    assertFails("has no retract", Jobs.with(2), "collect(v)");
    assertFails(
        "the plug-in 'nowhere.so' cannot be read",
        Jobs.with(2, "lanefold.plugins", "nowhere.so"),
        "sum(v)");
  }
}
