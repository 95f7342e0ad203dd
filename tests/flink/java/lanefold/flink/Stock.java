package lanefold.flink;

import static org.apache.flink.table.api.Expressions.$;
import static org.apache.flink.table.api.Expressions.call;

import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.functions.TableAggregateFunction;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;

/** Our functions as ordinary Java functions, on Flink's own operators. */
public final class Stock {
  private Stock() {}

  public static Table weightedAvg(Table sales) {
    return sales.groupBy($("k")).select($("k"), call(WeightedAvg.class, $("v"), $("w")));
  }

  public static Table top2(Table sales, boolean incremental) {
    return sales
        .groupBy($("k"))
        .flatAggregate(call(incremental ? Top2Incremental.class : Top2.class, $("v")))
        .select($("k"), $("top"), $("place"));
  }

  /** The state of {@link WeightedAvg}. */
  public static class Sums {
    public long total;
    public long weight;
  }

  /** Truncates, as lanefold's does. */
  public static class WeightedAvg extends AggregateFunction<Long, Sums> {
    private static final long serialVersionUID = 1L;

    @Override
    public Sums createAccumulator() {
      return new Sums();
    }

    public void accumulate(Sums sums, Long value, Integer weight) {
      if (value != null && weight != null) {
        sums.total += value * weight;
        sums.weight += weight;
      }
    }

    public void retract(Sums sums, Long value, Integer weight) {
      accumulate(sums, value, weight == null ? null : -weight);
    }

    public void merge(Sums sums, Iterable<Sums> others) {
      for (Sums other : others) {
        sums.total += other.total;
        sums.weight += other.weight;
      }
    }

    @Override
    public Long getValue(Sums sums) {
      return sums.weight == 0 ? null : sums.total / sums.weight;
    }
  }

  /** RAW, so that the heap backend holds it as it is and never converts it. */
  public static class Values {
    final TreeMap<Long, Integer> counts = new TreeMap<>();
    Long[] shown = new Long[2];

    Long[] best() {
      Map.Entry<Long, Integer> first = counts.lastEntry();
      return first == null
          ? new Long[2]
          : new Long[] {
            first.getKey(), first.getValue() > 1 ? first.getKey() : counts.lowerKey(first.getKey())
          };
    }
  }

  /** Emits whole. */
  @FunctionHint(
      accumulator = @DataTypeHint(value = "RAW", bridgedTo = Values.class),
      output = @DataTypeHint("ROW<top BIGINT, place INT>"))
  public static class Top2 extends TableAggregateFunction<Row, Values> {
    private static final long serialVersionUID = 1L;

    @Override
    public Values createAccumulator() {
      return new Values();
    }

    public void accumulate(Values values, Long value) {
      if (value != null) {
        values.counts.merge(value, 1, Integer::sum);
      }
    }

    public void retract(Values values, Long value) {
      if (value != null) {
        values.counts.computeIfPresent(value, (key, count) -> count == 1 ? null : count - 1);
      }
    }

    public void emitValue(Values values, Collector<Row> out) {
      Long[] best = values.best();
      for (int i = 0; i < 2 && best[i] != null; i++) {
        out.collect(Row.of(best[i], i + 1));
      }
    }
  }

  /** Emits the ranks that change. */
  public static class Top2Incremental extends Top2 {
    private static final long serialVersionUID = 1L;

    public void emitUpdateWithRetract(Values values, RetractableCollector<Row> out) {
      Long[] best = values.best();
      for (int i = 0; i < 2; i++) {
        if (Arrays.equals(best, i, i + 1, values.shown, i, i + 1)) {
          continue;
        }
        if (values.shown[i] != null) {
          out.retract(Row.of(values.shown[i], i + 1));
        }
        if (best[i] != null) {
          out.collect(Row.of(best[i], i + 1));
        }
      }
      values.shown = best;
    }
  }
}
