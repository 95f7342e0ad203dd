package lanefold.flink;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.TableConfigOptions;

/**
 * What a task manager needs to open functions.
 *
 * @param plugins the content of each plug-in
 * @param settings the native job's names and values, in turn
 */
record Setup(List<byte[]> plugins, List<String> settings) implements Serializable {
  /** A plug-in stays loaded for good, so a restart must not load it again. */
  private static final Map<List<ByteBuffer>, Long> CATALOGS = new ConcurrentHashMap<>();

  static Setup of(ReadableConfig config) {
    List<byte[]> plugins = new ArrayList<>();
    for (String path : config.get(LanefoldOptions.PLUGINS).split(":")) {
      try {
        if (!path.isEmpty()) {
          plugins.add(Files.readAllBytes(Path.of(path)));
        }
      } catch (IOException e) {
        throw new LanefoldException("the plug-in '" + path + "' cannot be read: " + e);
      }
    }
    return new Setup(plugins, List.of())
        .with(
            "parameter.",
            config.getOptional(PipelineOptions.GLOBAL_JOB_PARAMETERS).orElse(Map.of()))
        .with("file.", config.get(LanefoldOptions.FILES))
        .inZoneOf(config);
  }

  Setup inZoneOf(ReadableConfig config) {
    String zone = config.get(TableConfigOptions.LOCAL_TIME_ZONE);
    boolean isUnset = zone.equals(TableConfigOptions.LOCAL_TIME_ZONE.defaultValue());
    return with("", Map.of("time_zone", isUnset ? ZoneId.systemDefault().getId() : zone));
  }

  Setup with(String prefix, Map<String, String> values) {
    List<String> more = new ArrayList<>(settings);
    values.forEach((name, value) -> more.addAll(List.of(prefix + name, value)));
    return new Setup(plugins, more);
  }

  long catalog() {
    return CATALOGS.computeIfAbsent(
        plugins.stream().map(ByteBuffer::wrap).toList(), key -> openCatalog());
  }

  private long openCatalog() {
    List<Path> files = new ArrayList<>();
    try {
      try {
        for (byte[] plugin : plugins) {
          files.add(Native.temporaryFile(plugin));
        }
        return Native.openCatalog(Native.utf8(files.stream().map(Path::toString).toList()));
      } finally {
        for (Path file : files) {
          Files.delete(file);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
