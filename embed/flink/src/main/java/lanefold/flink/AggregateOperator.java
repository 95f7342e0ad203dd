package lanefold.flink;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Iterator;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.checkpoint.CheckpointType;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.KeyedStateCheckpointOutputStream;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/**
 * Runs the native aggregation on parcels. Its state is raw keyed state: one part for each key
 * group.
 */
final class AggregateOperator extends BatchingOperator<byte[], RowData> {
  private static final long serialVersionUID = 1L;

  private final int outputArity;
  private transient long aggregation;
  private transient long waitingBytes;
  private transient Counter droppedRetractions;
  private transient long droppedBefore;

  AggregateOperator(Query query, int outputArity) {
    super(query);
    this.outputArity = outputArity;
  }

  @Override
  protected boolean isUsingCustomRawKeyedState() {
    return true;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws IOException {
    if (getKeyedStateBackend() instanceof AbstractKeyedStateBackend<?> backend
        && backend.requiresLegacySynchronousTimerSnapshots(CheckpointType.CHECKPOINT)) {
      throw new LanefoldException(
          "timers on the heap would overwrite lanefold's state in this backend's checkpoints."
              + " Remove the backend's timer-service.factory setting.");
    }
    droppedRetractions = getMetricGroup().counter("droppedRetractions");
    aggregation = query.open(query.memoryLimit() > 0 ? query.memoryLimit() : managedMemory());
    for (KeyGroupStatePartitionStreamProvider group : context.getRawKeyedStateInputs()) {
      DataInputStream in = new DataInputStream(group.getStream());
      Native.addSavedPart(aggregation, in.readNBytes(in.readInt()));
    }
    Native.restore(aggregation);
  }

  private long managedMemory() {
    Environment task = getContainingTask().getEnvironment();
    double share =
        getOperatorConfig()
            .getManagedMemoryFractionOperatorUseCaseOfSlot(
                ManagedMemoryUseCase.OPERATOR,
                task.getJobConfiguration(),
                task.getTaskManagerInfo().getConfiguration(),
                getUserCodeClassloader());
    long bytes = share > 0 ? task.getMemoryManager().computeMemorySize(share) : 0;
    if (bytes == 0) {
      throw new LanefoldException(
          "the slot has no managed memory for operators. Give it some, or set"
              + " lanefold.memory-limit.");
    }
    return bytes;
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    KeyedStateCheckpointOutputStream out = context.getRawKeyedOperatorStateOutput();
    KeyGroupRange range = (KeyGroupRange) out.getKeyGroupList();
    Iterator<Integer> groups = range.iterator();
    int count = getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks();
    Native.save(
        aggregation,
        count,
        range.getStartKeyGroup(),
        range.getEndKeyGroup(),
        part -> {
          out.startNewKeyGroup(groups.next());
          new DataOutputStream(out).writeInt(part.length);
          out.write(part);
        });
  }

  @Override
  public void processElement(StreamRecord<byte[]> parcel) {
    waitingBytes += parcel.getValue().length;
    nowWaiting(Native.addParcel(aggregation, parcel.getValue()), waitingBytes);
  }

  @Override
  void processWaitingRows() {
    waitingBytes = 0;
    Native.flush(aggregation, getProcessingTimeService().getCurrentProcessingTime(), this::emit);
    long dropped = Native.droppedRetractions(aggregation);
    droppedRetractions.inc(dropped - droppedBefore);
    droppedBefore = dropped;
  }

  private void emit(byte[] run) {
    MemorySegment[] bytes = RowEncoder.wrap(run);
    StreamRecord<RowData> record = new StreamRecord<>(null);
    for (int at = 0; at < run.length; ) {
      int size = bytes[0].getInt(at);
      output.collect(
          record.replace(RowEncoder.rowAt(bytes, at + Integer.BYTES, size, outputArity)));
      at += Integer.BYTES + size;
    }
  }

  @Override
  public void close() throws Exception {
    if (aggregation != 0) {
      Native.closeAggregation(aggregation);
      aggregation = 0;
    }
    super.close();
  }
}
