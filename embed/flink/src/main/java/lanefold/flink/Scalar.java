package lanefold.flink;

import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.inference.TypeInference;

/** Any scalar function. */
public final class Scalar extends ScalarFunction implements SpecializedFunction {
  private static final long serialVersionUID = 1L;
  private final Call call;

  /** For CREATE FUNCTION, whose name says which function is meant. */
  public Scalar() {
    this(Call.unnamed());
  }

  Scalar(Call call) {
    this.call = call;
  }

  /** Called by Flink. */
  public Object eval(Object... arguments) {
    return call.evaluate(arguments);
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return call.inference(type -> type).build();
  }

  @Override
  public UserDefinedFunction specialize(SpecializedContext context) {
    return new Scalar(call.specialize(context));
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
