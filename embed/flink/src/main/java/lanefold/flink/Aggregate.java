package lanefold.flink;

import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.apache.flink.types.Row;

/**
 * Any aggregate, or a table aggregate whose rows come as an ARRAY. Flink keeps its state, as bytes.
 */
public final class Aggregate extends AggregateFunction<Object, Row> implements SpecializedFunction {
  private static final long serialVersionUID = 1L;
  private final Call call;

  /** For CREATE FUNCTION, whose name says which function is meant. */
  public Aggregate() {
    this(Call.unnamed());
  }

  Aggregate(Call call) {
    this.call = call;
  }

  @Override
  public Row createAccumulator() {
    return new Row(1);
  }

  /** Called by Flink. */
  public void accumulate(Row state, Object... arguments) {
    state.setField(0, call.update(state.getFieldAs(0), 1, arguments));
  }

  /** Called by Flink. */
  public void retract(Row state, Object... arguments) {
    state.setField(0, call.update(state.getFieldAs(0), -1, arguments));
  }

  /** Called by Flink. */
  public void merge(Row state, Iterable<Row> others) {
    for (Row other : others) {
      state.setField(0, call.merge(state.getFieldAs(0), other.getFieldAs(0)));
    }
  }

  @Override
  public Object getValue(Row state) {
    return call.value(state.getFieldAs(0));
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return call.inference(type -> type)
        .accumulatorTypeStrategy(
            TypeStrategies.explicit(DataTypes.ROW(DataTypes.FIELD("state", DataTypes.BYTES()))))
        .build();
  }

  @Override
  public UserDefinedFunction specialize(SpecializedContext context) {
    return new Aggregate(call.specialize(context));
  }

  @Override
  public boolean isDeterministic() {
    return call.isDeterministic();
  }

  @Override
  public void open(FunctionContext context) {
    call.open(context);
  }

  @Override
  public void close() {
    call.close();
  }
}
