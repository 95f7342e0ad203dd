package lanefold.flink;

/** Everything that lanefold refuses. The message is one line and names the cause. */
public final class LanefoldException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  LanefoldException(String message) {
    super(message);
  }

  /** For the native library. */
  LanefoldException(byte[] message) {
    this(Native.text(message));
  }
}
