package lanefold.flink;

import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.writer.BinaryRowWriter;
import org.apache.flink.table.data.writer.BinaryWriter;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;

/**
 * Writes one row after another, from values in Flink's own data structures, in Flink's binary
 * format.
 */
final class RowEncoder {
  private final BinaryRowData row;
  private final BinaryRowWriter writer;
  private final LogicalType[] types;
  private final TypeSerializer<?>[] serializers;

  RowEncoder(List<LogicalType> types) {
    row = new BinaryRowData(types.size());
    writer = new BinaryRowWriter(row);
    this.types = types.toArray(LogicalType[]::new);
    serializers = types.stream().map(InternalSerializers::create).toArray(TypeSerializer<?>[]::new);
  }

  void begin(RowKind kind) {
    writer.reset();
    writer.writeRowKind(kind);
  }

  @SuppressWarnings("deprecation") // What replaces it serves only arrays.
  void set(int field, Object value) {
    if (value == null) {
      writer.setNullAt(field);
    } else {
      BinaryWriter.write(writer, field, value, types[field], serializers[field]);
    }
  }

  /** Returns the size. */
  int end() {
    writer.complete();
    return row.getSizeInBytes();
  }

  int encode(Object... values) {
    begin(RowKind.INSERT);
    for (int i = 0; i < values.length; i++) {
      set(i, values[i]);
    }
    return end();
  }

  /** The row is at its start, until the next is begun. */
  byte[] bytes() {
    return row.getSegments()[0].getArray();
  }

  static BinaryRowData rowAt(MemorySegment[] bytes, int offset, int size, int arity) {
    BinaryRowData row = new BinaryRowData(arity);
    row.pointTo(bytes, offset, size);
    return row;
  }

  static MemorySegment[] wrap(byte[] bytes) {
    return new MemorySegment[] {MemorySegmentFactory.wrap(bytes)};
  }
}
