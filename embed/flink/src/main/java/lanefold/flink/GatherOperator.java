package lanefold.flink;

import java.util.Arrays;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.Row;

/**
 * Packs rows into one parcel for each key group, because Flink's exchange costs far more for each
 * record than for each byte. A parcel starts with a mark: a number that Flink assigns to its key
 * group.
 */
final class GatherOperator extends BatchingOperator<Row, byte[]> {
  private static final long serialVersionUID = 1L;

  private final int keyGroups;
  private transient RowEncoder encoder;
  private transient MemorySegment run;
  private transient int size;
  private transient int rows;
  private transient long router;

  GatherOperator(Query query, int keyGroups) {
    super(query);
    this.keyGroups = keyGroups;
  }

  static int markOf(byte[] parcel) {
    return MemorySegmentFactory.wrap(parcel).getInt(0);
  }

  @Override
  public void open() {
    int[] marks = new int[keyGroups];
    for (int mark = 1, missing = keyGroups; missing > 0; mark++) {
      int group = KeyGroupRangeAssignment.assignToKeyGroup(mark, keyGroups);
      if (marks[group] == 0) {
        marks[group] = mark;
        missing--;
      }
    }
    encoder = new RowEncoder(query.input().getChildren());
    run = MemorySegmentFactory.wrap(new byte[4096]);
    router = Native.openRouter(Types.toNative(query.input()), query.keyCount(), marks);
  }

  @Override
  public void processElement(StreamRecord<Row> record) {
    Row row = record.getValue();
    encoder.begin(row.getKind());
    for (int i = 0; i < row.getArity(); i++) {
      encoder.set(i, row.getField(i));
    }
    int rowSize = encoder.end();
    int end = Math.addExact(size + Integer.BYTES, rowSize);
    if (end > run.size()) {
      run = MemorySegmentFactory.wrap(Arrays.copyOf(run.getArray(), Math.max(end, 2 * run.size())));
    }
    run.putInt(size, rowSize);
    System.arraycopy(encoder.bytes(), 0, run.getArray(), size + Integer.BYTES, rowSize);
    size = end;
    nowWaiting(++rows, size);
  }

  @Override
  void processWaitingRows() {
    Native.route(
        router, run.getArray(), size, parcel -> output.collect(new StreamRecord<>(parcel)));
    size = 0;
    rows = 0;
  }

  @Override
  public void close() throws Exception {
    if (router != 0) {
      Native.closeRouter(router);
      router = 0;
    }
    super.close();
  }
}
