package lanefold.flink;

import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/** Lets rows wait for others, but never past a barrier, a watermark, the end or the latency. */
abstract class BatchingOperator<I, O> extends AbstractStreamOperator<O>
    implements OneInputStreamOperator<I, O> {
  private static final long serialVersionUID = 1L;

  /** Wide rows end a batch early. */
  static final int MOST_WAITING_BYTES = 16 << 20;

  final Query query;
  private transient boolean waiting;
  private transient boolean timerSet;

  BatchingOperator(Query query) {
    this.query = query;
  }

  abstract void processWaitingRows();

  final void nowWaiting(int rows, long bytes) {
    waiting = true;
    if (rows >= query.batchRows() || bytes >= MOST_WAITING_BYTES || query.latency() == 0) {
      flush();
    } else if (!timerSet) {
      timerSet = true;
      // A row waits once before the exchange and once after it.
      long due = getProcessingTimeService().getCurrentProcessingTime() + query.latency() / 2;
      getProcessingTimeService()
          .registerTimer(
              due,
              time -> {
                timerSet = false;
                flush();
              });
    }
  }

  private void flush() {
    if (waiting) {
      waiting = false;
      processWaitingRows();
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }

  @Override
  public void processWatermark(Watermark mark) throws Exception {
    flush();
    super.processWatermark(mark);
  }

  @Override
  public void processWatermarkStatus(WatermarkStatus status) throws Exception {
    flush();
    super.processWatermarkStatus(status);
  }

  @Override
  public void finish() throws Exception {
    flush();
  }
}
