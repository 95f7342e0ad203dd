package lanefold.flink;

import java.util.stream.Collectors;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.table.utils.EncodingUtils;

/** Between Flink's types and lanefold's, which cross as text. */
final class Types {
  private Types() {}

  static byte[] toNative(RowType type) {
    return Native.utf8(spell(type, "the input"));
  }

  static RowType fromNative(byte[] text) {
    return (RowType) LogicalTypeParser.parse(Native.text(text), Types.class.getClassLoader());
  }

  /** With Flink's own data structures as its values, which need no conversion. */
  static DataType internal(LogicalType type) {
    return DataTypeUtils.toInternalDataType(type);
  }

  private static String spell(LogicalType type, String owner) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, FLOAT, DOUBLE, DATE ->
          type.getTypeRoot().name();
      case DECIMAL -> type.copy(true).asSerializableString();
      case CHAR, VARCHAR -> "STRING";
      case BINARY, VARBINARY -> "BYTES";
      case TIMESTAMP_WITHOUT_TIME_ZONE -> "TIMESTAMP(" + LogicalTypeChecks.getPrecision(type) + ")";
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          "TIMESTAMP_LTZ(" + LogicalTypeChecks.getPrecision(type) + ")";
      case ARRAY -> "ARRAY<" + spell(type.getChildren().get(0), owner) + ">";
      case ROW ->
          ((RowType) type)
              .getFields().stream()
                  .map(Types::spell)
                  .collect(Collectors.joining(", ", "ROW<", ">"));
      default ->
          throw new LanefoldException(
              owner + " has the type " + type + ", which lanefold lacks. Cast it.");
    };
  }

  private static String spell(RowType.RowField field) {
    String name = EncodingUtils.escapeIdentifier(field.getName());
    return name + " " + spell(field.getType(), name);
  }
}
