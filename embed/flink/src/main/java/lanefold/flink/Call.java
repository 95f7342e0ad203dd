package lanefold.flink;

import java.io.Serializable;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.functions.SpecializedFunction.SpecializedContext;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.ArgumentCount;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.ConstantArgumentCount;
import org.apache.flink.table.types.inference.InputTypeStrategy;
import org.apache.flink.table.types.inference.Signature;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;

/**
 * What the three kinds of SQL function share. A call learns its name when it is registered or,
 * after CREATE FUNCTION, when it is used. It learns its types when Flink specializes it, and is
 * then opened on a task manager.
 */
final class Call implements Serializable {
  static final String PREFIX = "lf_";
  static final String RETRACTING = "_retracting";
  private static final long serialVersionUID = 1L;

  /** The arguments of one use. {@code literals} is a row that is NULL where one is no literal. */
  private record Site(String name, RowType arguments, byte[] literals) implements Serializable {}

  private final Setup setup;
  private final String name;
  private final boolean deterministic;
  private final Site site;
  private transient long handle;
  private transient RowEncoder encoder;
  private transient RowData.FieldGetter result;

  private Call(Setup setup, String name, boolean deterministic, Site site) {
    this.setup = setup;
    this.name = name;
    this.deterministic = deterministic;
    this.site = site;
  }

  static Call named(Setup setup, String name, boolean deterministic) {
    return new Call(setup, name, deterministic, null);
  }

  /** Flink asks whether it is deterministic before it says which function is meant. */
  static Call unnamed() {
    return named(Setup.of(new Configuration()), null, false);
  }

  boolean isDeterministic() {
    return deterministic;
  }

  Call specialize(SpecializedContext context) {
    return new Call(setupFor(context), name, deterministic, siteOf(context.getCallContext()));
  }

  private Setup setupFor(SpecializedContext context) {
    try {
      return setup.inZoneOf(context.getConfiguration());
    } catch (TableException e) {
      return setup; // Flink shows an aggregate no configuration.
    }
  }

  /** {@code shown} turns the type of the call's one value into the type that Flink is to see. */
  TypeInference.Builder inference(UnaryOperator<LogicalType> shown) {
    return TypeInference.newBuilder()
        .inputTypeStrategy(new Casts())
        .outputTypeStrategy(
            context -> Optional.of(Types.internal(shown.apply(signature(siteOf(context)).get(0)))));
  }

  void open(FunctionContext context) {
    List<String> settings = setup.with("parameter.", jobParameters(context)).settings();
    encoder = new RowEncoder(site.arguments().getChildren());
    result = RowData.createFieldGetter(resultType(), 0);
    handle =
        Native.openCall(
            setup.catalog(),
            Native.utf8(settings),
            function(site),
            Types.toNative(site.arguments()),
            site.literals(),
            site.name().endsWith(RETRACTING));
  }

  void close() {
    long opened = handle;
    handle = 0;
    if (opened != 0) {
      Native.closeCall(opened);
    }
  }

  LogicalType resultType() {
    return signature(site).get(0);
  }

  Object evaluate(Object... arguments) {
    int size = encoder.encode(arguments);
    return valueIn(Native.evaluate(handle, encoder.bytes(), size));
  }

  byte[] update(byte[] state, int sign, Object... arguments) {
    int size = encoder.encode(arguments);
    return Native.update(handle, state, encoder.bytes(), size, (byte) sign);
  }

  byte[] merge(byte[] state, byte[] other) {
    return Native.merge(handle, state, other);
  }

  Object value(byte[] state) {
    return valueIn(Native.value(handle, state));
  }

  private Object valueIn(byte[] row) {
    return result.getFieldOrNull(RowEncoder.rowAt(RowEncoder.wrap(row), 0, row.length, 1));
  }

  /**
   * A FunctionContext gives parameters only by name, and a native function does not say which it
   * will ask for.
   */
  @SuppressWarnings("unchecked")
  private static Map<String, String> jobParameters(FunctionContext context) {
    try {
      Field runtime = FunctionContext.class.getDeclaredField("context");
      Field planned = FunctionContext.class.getDeclaredField("jobParameters");
      AccessibleObject.setAccessible(new Field[] {runtime, planned}, true);
      return runtime.get(context) instanceof RuntimeContext running
          ? running.getGlobalJobParameters()
          : Objects.requireNonNullElse((Map<String, String>) planned.get(context), Map.of());
    } catch (ReflectiveOperationException e) {
      throw new LanefoldException("this version of Flink keeps job parameters elsewhere: " + e);
    }
  }

  private static byte[] function(Site of) {
    return Native.utf8(of.name().replaceAll("^" + PREFIX + "|" + RETRACTING + "$", ""));
  }

  private List<LogicalType> signature(Site of) {
    try {
      return Types.fromNative(
              Native.signature(
                  setup.catalog(), function(of), Types.toNative(of.arguments()), of.literals()))
          .getChildren();
    } catch (LanefoldException e) {
      throw new ValidationException(e.getMessage(), e);
    }
  }

  private static Object literal(CallContext context, int position, LogicalType type) {
    DataType plain = TypeConversions.fromLogicalToDataType(type);
    try {
      return !context.isArgumentLiteral(position) || context.isArgumentNull(position)
          ? null
          : context
              .getArgumentValue(position, plain.getConversionClass())
              .map(DataStructureConverters.getConverter(plain)::toInternal)
              .orElse(null);
    } catch (UnsupportedOperationException e) {
      return null; // Flink's answer for an aggregate, once it has validated the query.
    }
  }

  private Site siteOf(CallContext context) {
    List<LogicalType> types = new ArrayList<>();
    List<Object> literals = new ArrayList<>();
    for (DataType argument : context.getArgumentDataTypes()) {
      LogicalType type = argument.getLogicalType().copy(true);
      literals.add(literal(context, types.size(), type));
      types.add(type);
    }
    RowType arguments = RowType.of(types.toArray(LogicalType[]::new));
    Types.toNative(arguments); // Refuses a type that lanefold lacks.
    RowEncoder row = new RowEncoder(types);
    int size = row.encode(literals.toArray());
    String used =
        name != null ? name : context.getName().replaceAll("`|.*\\.", "").toLowerCase(Locale.ROOT);
    return new Site(used, arguments, Arrays.copyOf(row.bytes(), size));
  }

  /** Has Flink cast the arguments to the overload that lanefold picks. */
  private final class Casts implements InputTypeStrategy {
    @Override
    public ArgumentCount getArgumentCount() {
      return ConstantArgumentCount.any();
    }

    @Override
    public Optional<List<DataType>> inferInputTypes(CallContext context, boolean throwOnFailure) {
      try {
        return Optional.of(
            signature(siteOf(context)).stream().skip(1).map(Types::internal).toList());
      } catch (ValidationException | LanefoldException e) {
        return context.fail(throwOnFailure, "%s", e.getMessage());
      }
    }

    @Override
    public List<Signature> getExpectedSignatures(FunctionDefinition definition) {
      return List.of(Signature.of(Signature.Argument.of("*")));
    }
  }
}
