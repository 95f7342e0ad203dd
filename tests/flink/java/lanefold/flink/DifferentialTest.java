package lanefold.flink;

import static org.apache.flink.table.api.Expressions.$;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The native operator against Flink's own. */
class DifferentialTest {
  /** With NULLs, ties, all four kinds, and groups that empty and fill again. */
  private static Table randomSales(Jobs job, int seed) {
    Random random = new Random(seed);
    List<Row> live = new ArrayList<>();
    List<Row> changelog = new ArrayList<>();
    for (int i = 0; i < 4000; i++) {
      boolean retracts = !live.isEmpty() && random.nextInt(100) < (i / 500 % 2 == 0 ? 30 : 65);
      Row row =
          retracts
              ? Row.copy(live.remove(random.nextInt(live.size())))
              : Row.of(
                  random.nextInt(30) == 0 ? null : (long) random.nextInt(40),
                  random.nextInt(10) == 0 ? null : random.nextLong(-20, 20),
                  random.nextInt(5));
      if (!retracts) {
        live.add(row);
      }
      row.setKind(RowKind.fromByteValue((byte) (2 * random.nextInt(2) + (retracts ? 1 : 0))));
      changelog.add(row);
    }
    return job.tables()
        .fromChangelogStream(job.streams().fromData(changelog, Jobs.SALES).setParallelism(1));
  }

  private static Map<String, List<String>> byKey(List<Row> changelog) {
    assertTrue(changelog.size() > 1000);
    return changelog.stream()
        .collect(
            Collectors.groupingBy(
                row -> "" + row.getField(0),
                Collectors.mapping(
                    row -> row.getKind() + FinalTable.values(row), Collectors.toList())));
  }

  private static Table natively(Jobs job, Table table, String... calls) {
    return Lanefold.aggregate(job.tables(), table, List.of("k"), List.of(calls));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100, 8192})
  void eachKeyGetsFlinksOwnChangelog(int batchRows) throws Exception {
    Jobs job = Jobs.with(2, "lanefold.batch-rows", "" + batchRows);
    assertEquals(
        byKey(job.changelogOf(Stock.weightedAvg(randomSales(job, batchRows)))),
        byKey(job.changelogOf(natively(job, randomSales(job, batchRows), "weighted_avg(v, w)"))));
    assertEquals(
        byKey(job.changelogOf(Stock.top2(randomSales(job, batchRows), false))),
        byKey(job.changelogOf(natively(job, randomSales(job, batchRows), "top2(v)"))));
  }

  /** Flink leaves an emptied group's incremental rows standing, so here none empties. */
  @Test
  void incrementalEmissionGivesFlinksChangelog() throws Exception {
    Jobs job = Jobs.with(2);
    Table sales =
        job.tables().fromChangelogStream(job.sales(20_000, 200, 1000, RateLimiterStrategy.noOp()));
    assertEquals(
        byKey(job.changelogOf(Stock.top2(sales, true))),
        byKey(job.changelogOf(natively(job, sales, "top2_incremental(v)"))));
  }

  @Test
  void miniBatchesGiveFewerChangesAndTheSameTable() throws Exception {
    Jobs stock = Jobs.with(2);
    List<Row> expected =
        stock.changelogOf(
            randomSales(stock, 7)
                .groupBy($("k"))
                .select($("k"), $("v").max(), $("v").count().distinct()));
    Jobs job =
        Jobs.with(
            2,
            "table.exec.mini-batch.enabled",
            "true",
            "table.exec.mini-batch.size",
            "500",
            "table.exec.mini-batch.allow-latency",
            "1 s",
            "lanefold.batch-rows",
            "500");
    List<Row> actual =
        job.changelogOf(natively(job, randomSales(job, 7), "max(v)", "count(DISTINCT v)"));
    assertEquals(FinalTable.of(expected), FinalTable.of(actual));
    assertTrue(actual.size() < expected.size() / 2);
  }

  @Test
  void everyTypeComesBackAsItWentIn() throws Exception {
    Jobs job = Jobs.with(2);
    Table wide =
        job.tables()
            .sqlQuery(
                """
                SELECT n > 0 AS a, CAST(n AS TINYINT) AS b, CAST(n AS SMALLINT) AS c, CAST(n AS
                FLOAT) AS d, n * 0.5E0 AS e, CAST(n * 1.25 AS DECIMAL(9, 2)) AS f, CAST(n *
                CAST('12345678901234567890.5' AS DECIMAL(21, 1)) AS DECIMAL(30, 1)) AS g, s AS
                `it's ``odd```, CAST(s AS BYTES) AS i, CAST(t AS DATE) AS j, CAST(t AS
                TIMESTAMP(0)) AS k, CAST(t AS TIMESTAMP(3)) AS l, CAST(t AS TIMESTAMP(6)) AS m, t
                AS o, CAST(t AS TIMESTAMP_LTZ(6)) AS p, ARRAY[n, 3] AS q, ARRAY[s, s || s] AS r,
                CAST(ROW(ARRAY[t], s) AS ROW<x ARRAY<TIMESTAMP(9)>, y STRING>) AS u FROM (VALUES
                (-128, CAST('short' AS STRING), TIMESTAMP '1969-12-31 23:59:58.123456789'), (100,
                'a longer one, with é and 😀', TIMESTAMP '2024-02-29 01:02:03.000000001'), (0, '',
                TIMESTAMP '1970-01-01 00:00:00.000000000'), (CAST(NULL AS INT), CAST(NULL AS
                STRING), CAST(NULL AS TIMESTAMP(9)))) AS x(n, s, t)\
                """);
    Table distinct =
        Lanefold.aggregate(
            job.tables(), wide, wide.getResolvedSchema().getColumnNames(), List.of());
    assertEquals(4, FinalTable.of(job.changelogOf(wide)).size());
    assertEquals(FinalTable.of(job.changelogOf(wide)), FinalTable.of(job.changelogOf(distinct)));
  }

  @Test
  void pluginWithoutRetractTakesAnInsertOnlyTableWithNoKeys() throws Exception {
    Jobs job = Jobs.with(2);
    Table table =
        job.tables().sqlQuery("SELECT n, MAP['unused', n] FROM (VALUES (1), (2)) AS x(n)");
    assertEquals(
        Map.of("[[1, 2], 2]", 1),
        FinalTable.of(
            job.changelogOf(
                Lanefold.aggregate(
                    job.tables(), table, List.of(), List.of("collect(N)", "count(*)")))));
  }
}
