package lanefold.flink;

import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.inference.TypeInference;

/** Any table function. */
public final class Rows extends TableFunction<Object> implements SpecializedFunction {
  private static final long serialVersionUID = 1L;
  private final Call call;
  private transient ArrayData.ElementGetter items;

  /** For CREATE FUNCTION, whose name says which function is meant. */
  public Rows() {
    this(Call.unnamed());
  }

  Rows(Call call) {
    this.call = call;
  }

  /** Called by Flink. */
  public void eval(Object... arguments) {
    ArrayData rows = (ArrayData) call.evaluate(arguments);
    for (int i = 0; i < rows.size(); i++) {
      collect(items.getElementOrNull(rows, i));
    }
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return call.inference(array -> array.getChildren().get(0)).build();
  }

  @Override
  public UserDefinedFunction specialize(SpecializedContext context) {
    return new Rows(call.specialize(context));
  }

  @Override
  public boolean isDeterministic() {
    return call.isDeterministic();
  }

  @Override
  public void open(FunctionContext context) {
    call.open(context);
    items = ArrayData.createElementGetter(call.resultType().getChildren().get(0));
  }

  @Override
  public void close() {
    call.close();
  }
}
