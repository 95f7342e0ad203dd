package lanefold.flink;

import static org.apache.flink.configuration.ConfigOptions.key;

import java.time.Duration;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;

/** Settings of the table environment, read when a call is made. */
public final class LanefoldOptions {
  /** Paths of plug-ins, with ":" between them. They are read here, and travel with the job. */
  public static final ConfigOption<String> PLUGINS =
      key("lanefold.plugins")
          .stringType()
          .defaultValue(System.getenv().getOrDefault("LANEFOLD_PLUGINS", ""));

  /** Paths on the task managers, by the names that functions ask for. */
  public static final ConfigOption<Map<String, String>> FILES =
      key("lanefold.files").mapType().defaultValue(Map.of());

  /** How many rows are gathered, unless the latency is up first. */
  public static final ConfigOption<Integer> BATCH_ROWS =
      key("lanefold.batch-rows").intType().defaultValue(8192);

  /** The longest that a row waits for others. */
  public static final ConfigOption<Duration> MAX_LATENCY =
      key("lanefold.max-latency").durationType().defaultValue(Duration.ofMillis(100));

  /** For each subtask's state. Without it, the limit is the operator's share of managed memory. */
  public static final ConfigOption<MemorySize> MEMORY_LIMIT =
      key("lanefold.memory-limit").memoryType().noDefaultValue();

  /** Names the operator's state in savepoints. */
  public static final ConfigOption<String> UID = key("lanefold.uid").stringType().noDefaultValue();

  private LanefoldOptions() {}
}
