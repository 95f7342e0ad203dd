import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import lanefold.flink.Jobs;
import lanefold.flink.Lanefold;
import lanefold.flink.Stock;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;

/**
 * FlinkRace OUTPUT.tsv TEXT: the native operator against Flink's own, with the same source and
 * sink.
 */
public final class FlinkRace {
  private static final long ROWS = 4_000_000;
  private static final int REPETITIONS = 3;

  private record Way(
      String workload,
      String name,
      int batchRows,
      String phases,
      BiFunction<Jobs, Table, Table> query) {}

  /** Adds up a hash of the rows that the changelog leaves standing. */
  private static final class Checksum extends RichMapFunction<Row, Row> {
    private static final long serialVersionUID = 1L;
    private static volatile long last;
    private long sum;

    @Override
    public Row map(Row row) {
      long hash = 0;
      for (int i = 0; i < row.getArity(); i++) {
        hash = (hash + ((Number) row.getField(i)).longValue()) * 0x9E3779B97F4A7C15L;
      }
      sum += (hash >>> 20) * (row.getKind().toByteValue() % 2 == 0 ? 1 : -1);
      return row;
    }

    @Override
    public void close() {
      last = sum;
    }
  }

  private FlinkRace() {}

  private static BiFunction<Jobs, Table, Table> natively(String call) {
    return (job, sales) -> Lanefold.aggregate(job.tables(), sales, List.of("k"), List.of(call));
  }

  private static List<Way> ways() {
    BiFunction<Jobs, Table, Table> sql =
        (job, sales) ->
            job.tables().sqlQuery("SELECT k, SUM(v * w) / SUM(w) FROM " + sales + " GROUP BY k");
    List<Way> ways =
        new ArrayList<>(
            List.of(new Way("source and sink alone", "Flink", 0, "AUTO", (job, sales) -> sales)));
    for (int batchRows : new int[] {0, 8192, 131_072}) {
      String workload =
          "weighted_avg, " + (batchRows == 0 ? "every change" : "mini-batches of " + batchRows);
      ways.add(new Way(workload, "lanefold", batchRows, "AUTO", natively("weighted_avg(v, w)")));
      for (String phases :
          batchRows == 0 ? List.of("ONE_PHASE") : List.of("ONE_PHASE", "TWO_PHASE")) {
        ways.add(
            new Way(
                workload,
                "Flink, Java function, " + phases,
                batchRows,
                phases,
                (job, sales) -> Stock.weightedAvg(sales)));
        ways.add(new Way(workload, "Flink, SQL, " + phases, batchRows, phases, sql));
      }
    }
    // Flink has no mini-batches for table aggregates.
    for (String function : List.of("top2", "top2_incremental")) {
      String workload = function + ", every change";
      boolean incremental = function.endsWith("incremental");
      ways.add(new Way(workload, "lanefold", 0, "AUTO", natively(function + "(v)")));
      ways.add(
          new Way(
              workload,
              "Flink, Java function",
              0,
              "AUTO",
              (job, sales) -> Stock.top2(sales, incremental)));
    }
    return ways;
  }

  private static double nanosPerRow(Way way, long keys, long rows) throws Exception {
    String batch = "" + (way.batchRows() == 0 ? 8192 : way.batchRows());
    Jobs job =
        Jobs.with(
            1,
            "pipeline.object-reuse",
            "true",
            "taskmanager.memory.managed.size",
            "1 gb",
            "table.exec.mini-batch.enabled",
            "" + (way.batchRows() > 0),
            "table.exec.mini-batch.size",
            batch,
            "table.exec.mini-batch.allow-latency",
            "5 s",
            "table.optimizer.agg-phase-strategy",
            way.phases(),
            "lanefold.batch-rows",
            batch,
            "lanefold.max-latency",
            "5 s");
    Table sales =
        job.tables().fromChangelogStream(job.sales(rows, keys, 1000, RateLimiterStrategy.noOp()));
    job.tables()
        .toChangelogStream(way.query().apply(job, sales))
        .map(new Checksum())
        .sinkTo(new DiscardingSink<>());
    System.gc();
    return job.streams().execute().getNetRuntime() * 1e6 / rows;
  }

  /** Writes a line for each repetition: workload, way, and nanoseconds a row. */
  public static void main(String[] arguments) throws Exception {
    List<Way> ways =
        ways().stream()
            .filter(way -> (way.workload() + way.name()).contains(arguments[1]))
            .toList();
    List<String> lines = new ArrayList<>();
    for (Way way : ways) {
      nanosPerRow(way, 10_000, ROWS / 16); // Warms the JVM.
    }
    for (long keys : new long[] {10_000, 1_000_000}) {
      Map<String, Double> best = new LinkedHashMap<>();
      Map<String, Long> answers = new LinkedHashMap<>();
      Map<Way, Double> first = new LinkedHashMap<>();
      for (int repetition = 0; repetition < REPETITIONS; repetition++) {
        for (Way way : ways) {
          boolean ours = way.name().equals("lanefold");
          // Only the settings that have a chance of being Flink's best are run again.
          if (repetition > 0 && !ours && first.get(way) > 1.15 * best.get(way.workload())) {
            continue;
          }
          double nanos = nanosPerRow(way, keys, ROWS);
          first.putIfAbsent(way, nanos);
          if (!ours) {
            best.merge(way.workload(), nanos, Math::min);
          }
          // Flink's incremental emission leaves an emptied group's rows standing.
          boolean checked = ours || !way.workload().startsWith("top2_incremental");
          String function = way.workload().split("[_,]")[0];
          if (checked
              && answers.computeIfAbsent(function, name -> Checksum.last) != Checksum.last) {
            throw new IllegalStateException(
                way.name() + " gives another table for " + way.workload());
          }
          lines.add(
              String.join(
                  "\t",
                  way.workload() + (keys > 10_000 ? ", 1M keys" : ", 10k keys"),
                  way.name(),
                  "" + nanos));
          System.out.println(lines.get(lines.size() - 1));
        }
      }
    }
    Files.write(Path.of(arguments[0]), lines);
  }
}
