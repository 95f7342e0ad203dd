package lanefold.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.List;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A canonical savepoint that release 0.1.0 took at parallelism 2 must restore in every later one.
 * It is never rewritten. Its live rows of (k, v, w) are (1, 10, 1) twice, (1, 40, 2), (2, 7, 3) and
 * (3, 5, 1).
 */
@Timeout(120)
class ReleasedSavepointTest {
  private static final Path SAVEPOINT =
      Path.of(System.getProperty("basedir"), "../../tests/saved/format-1/flink").normalize();

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void changelogGoesOnFromTheSavedRows(int parallelism) throws Exception {
    Jobs job =
        Jobs.with(
            parallelism,
            "lanefold.uid",
            "ours",
            "pipeline.max-parallelism",
            "4",
            "execution.state-recovery.path",
            SAVEPOINT.toUri().toString());
    List<Row> rest =
        List.of(
            Row.ofKind(RowKind.DELETE, 1L, 40L, 2),
            Row.of(2L, 11L, 1),
            Row.ofKind(RowKind.DELETE, 3L, 5L, 1),
            Row.of(4L, 9L, 2));
    DataStream<Row> sales = job.streams().fromData(rest, Jobs.SALES).setParallelism(1);
    List<String> calls = List.of("weighted_avg(v, w)", "count(DISTINCT v)", "max(v)");
    Table results = Lanefold.aggregate(job.tables(), sales, List.of("k"), calls);
    assertEquals(
        List.of(
            "+I[4, 9, 1, 9]",
            "+U[1, 10, 1, 10]",
            "+U[2, 8, 2, 11]",
            "-D[3, 5, 1, 5]",
            "-U[1, 25, 2, 40]",
            "-U[2, 7, 1, 7]"),
        job.changelogOf(results).stream()
            .map(row -> row.getKind().shortString() + FinalTable.values(row))
            .sorted()
            .toList());
  }
}
