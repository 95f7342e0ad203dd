package lanefold.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Test;

/** Catalog functions in Flink's SQL. */
class SqlTest {
  private static Jobs registered(String... settings) {
    Jobs job = Jobs.with(2, settings);
    Lanefold.registerFunctions(job.tables());
    job.tables()
        .createTemporaryView(
            "sales",
            job.tables().fromChangelogStream(job.sales(2000, 20, 50, RateLimiterStrategy.noOp())));
    return job;
  }

  private static Map<String, Integer> result(Jobs job, String query) throws Exception {
    return FinalTable.of(job.changelogOf(job.tables().sqlQuery(query)));
  }

  @Test
  void scalarsTakeCastsNullsLiteralsAndJobParameters() throws Exception {
    assertEquals(
        Map.of("[10008.0, É, null, 0, 291, 1.3, 1, [2.0, null]]", 1),
        result(
            registered("pipeline.global-job-parameters", "hashcode_factor:3"),
            """
            SELECT lf_round(lf_haversine(0, 0, 90.0, n)), lf_upper(s), lf_abs(nothing),
            lf_or_zero(nothing), lf_hash_code('a'), lf_round(1.25, 1), lf_parse('7',
            'BIGINT'), lf_scale(ARRAY[1E0, NULL], 2) FROM (VALUES (0, 'é', CAST(NULL AS
            INT))) AS x(n, s, nothing)\
            """));
  }

  @Test
  void createFunctionFindsTheFunctionByItsName() throws Exception {
    Jobs job = Jobs.with(1);
    job.tables().executeSql("CREATE FUNCTION lf_split AS 'lanefold.flink.Rows'");
    job.tables().executeSql("CREATE TEMPORARY SYSTEM FUNCTION Series AS 'lanefold.flink.Rows'");
    job.tables().executeSql("CREATE TEMPORARY FUNCTION quadruple_small AS 'lanefold.flink.Scalar'");
    job.tables().executeSql("CREATE FUNCTION weighted_avg AS 'lanefold.flink.Aggregate'");
    assertEquals(
        Map.of("[a, 0]", 1, "[bcd, 4]", 1),
        result(
            job,
            """
            SELECT word, weighted_avg(quadruple_small(i), 1) FROM (VALUES ('a bcd')) AS x(s),
            LATERAL TABLE(lf_split(s)), LATERAL TABLE(series(`length`)) AS y(i) GROUP BY
            word\
            """));
  }

  @Test
  void aggregatesRetractAndMergeAsFlinksOwnDo() throws Exception {
    Jobs job =
        registered(
            "table.exec.mini-batch.enabled",
            "true",
            "table.exec.mini-batch.size",
            "100",
            "table.exec.mini-batch.allow-latency",
            "1 s");
    assertEquals(
        result(
            job, "SELECT k, SUM(v * w) / SUM(w), MAX(v), MAX(v), COUNT(*) FROM sales GROUP BY k"),
        result(
            job,
            "SELECT k, lf_weighted_avg(v, w), lf_max_retracting(v),"
                + " lf_top_n_retracting(v,"
                + " 3)[1].`value`, lf_count() FROM sales GROUP BY k"));
  }

  @Test
  void theOperatorTakesTheResultOfSql() throws Exception {
    Jobs job = Jobs.with(2);
    StreamTableEnvironment tables = job.tables();
    Table sales =
        tables.sqlQuery(
            "SELECT * FROM (VALUES ('a', 10, 3), ('a', 30, 1)) AS x(shop, price, units)");
    List<String> calls = List.of("weighted_avg(price, units) AS mean");
    Table means = Lanefold.aggregate(tables, sales, List.of("shop"), calls);
    assertEquals(Map.of("[a, 15]", 1), FinalTable.of(job.changelogOf(means)));
  }

  @Test
  void mistakesAreNamed() {
    Map.of(
            "SELECT lf_sqrt('x')",
            "sqrt(STRING) has no overload",
            "SELECT lf_show(MAP[1, 2])",
            "which lanefold lacks",
            "SELECT lf_max(v) FROM sales",
            "use lf_max_retracting",
            "SELECT lf_grumpy(v * 0 + 13) FROM sales",
            "grumpy failed: unlucky")
        .forEach((query, cause) -> {
          String said =
              Jobs.causes(assertThrows(Exception.class, () -> result(registered(), query)));
          assertTrue(said.contains(cause), said);
        });
  }
}
