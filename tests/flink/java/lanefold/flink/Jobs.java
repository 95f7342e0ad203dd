package lanefold.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;

/** A job on a MiniCluster of its own, bound to loopback. */
public record Jobs(StreamExecutionEnvironment streams, StreamTableEnvironment tables) {
  static final TypeInformation<Row> SALES =
      Types.ROW_NAMED(new String[] {"k", "v", "w"}, Types.LONG, Types.LONG, Types.INT);

  /** {@code settings} are names and values in turn. */
  public static Jobs with(int parallelism, String... settings) {
    Configuration config =
        Configuration.fromMap(
            Map.of(
                "rest.bind-address",
                "127.0.0.1",
                "jobmanager.bind-host",
                "127.0.0.1",
                "taskmanager.bind-host",
                "127.0.0.1",
                "taskmanager.host",
                "127.0.0.1",
                "parallelism.default",
                "" + parallelism));
    for (int i = 0; i < settings.length; i += 2) {
      config.setString(settings[i], settings[i + 1]);
    }
    StreamExecutionEnvironment streams = StreamExecutionEnvironment.createLocalEnvironment(config);
    return new Jobs(streams, StreamTableEnvironment.create(streams));
  }

  /** Every fourth row takes back the one that came about {@code 4 * lag} rows before it. */
  public static Row sale(long index, long keys, long lag) {
    boolean retracts = index % 4 == 3 && index >= 4 * lag;
    long bits = (retracts ? index - 3 - 4 * lag : index) * 0x9E3779B97F4A7C15L;
    bits = (bits ^ (bits >>> 32)) * 0xD6E8FEB86659FD93L;
    bits ^= bits >>> 32;
    return Row.ofKind(
        retracts ? RowKind.DELETE : RowKind.INSERT,
        (bits >>> 24) % keys * 0x2545F4914F6CDD1DL,
        bits & 0xFFFFF,
        1 + (int) ((bits >>> 20) & 15));
  }

  public DataStream<Row> sales(long rows, long keys, long lag, RateLimiterStrategy<?> rate) {
    return streams
        .fromSource(
            new DataGeneratorSource<>(i -> sale(i, keys, lag), rows, rate, SALES),
            WatermarkStrategy.noWatermarks(),
            "sales")
        .uid("sales")
        .setParallelism(1);
  }

  List<Row> changelogOf(Table table) throws Exception {
    List<Row> rows = new ArrayList<>();
    CloseableIterator<Row> all = tables.toChangelogStream(table).executeAndCollect();
    all.forEachRemaining(rows::add);
    all.close();
    return rows;
  }

  static String causes(Throwable error) {
    return error == null ? "" : error.getMessage() + "\n" + causes(error.getCause());
  }
}
