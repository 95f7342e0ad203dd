package lanefold.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The native library. Text is UTF-8, rows are in Flink's binary format, and objects are handles.
 */
final class Native {
  /** Receives bytes as they are made. */
  interface Sink {
    void accept(byte[] bytes) throws IOException;
  }

  static {
    List.of("icudata", "icuuc", "icui18n", "re2", "simdjson", "lanefold_flink")
        .forEach(name -> load("lib" + name + ".so"));
  }

  private Native() {}

  @SuppressWarnings("restricted")
  private static void load(String name) {
    String arch = System.getProperty("os.arch");
    try (InputStream library = Native.class.getResourceAsStream(arch + "/" + name)) {
      if (library == null) {
        throw new LanefoldException("this lanefold jar was not built for " + arch);
      }
      Path file = temporaryFile(library.readAllBytes());
      try {
        System.load(file.toString());
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Readable by its owner alone. */
  static Path temporaryFile(byte[] content) throws IOException {
    return Files.write(Files.createTempFile("lanefold", ".so").toAbsolutePath(), content);
  }

  static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static byte[][] utf8(List<String> texts) {
    return texts.stream().map(Native::utf8).toArray(byte[][]::new);
  }

  static String text(byte[] utf8) {
    return new String(utf8, StandardCharsets.UTF_8);
  }

  static native long openCatalog(byte[][] pluginPaths);

  /** Gives "name,kind,deterministic,retracts at a cost" for each. */
  static native void listFunctions(long catalog, Sink lines);

  /** A ROW of the result's type, then of the types to cast the arguments to. */
  static native byte[] signature(long catalog, byte[] name, byte[] rowType, byte[] literals);

  static native long openCall(
      long catalog,
      byte[][] settings,
      byte[] name,
      byte[] rowType,
      byte[] literals,
      boolean retracting);

  static native byte[] evaluate(long call, byte[] row, int size);

  static native byte[] update(long call, byte[] state, byte[] row, int size, byte sign);

  static native byte[] merge(long call, byte[] state, byte[] other);

  static native byte[] value(long call, byte[] state);

  static native void closeCall(long call);

  static native void columnsUsed(byte[][] names, byte[][] calls, Sink used);

  static native long openRouter(byte[] rowType, int keyCount, int[] groupMarks);

  static native void route(long router, byte[] run, int size, Sink parcels);

  static native void closeRouter(long router);

  static native long openAggregation(
      long catalog,
      byte[][] settings,
      byte[] rowType,
      boolean updating,
      int keyCount,
      byte[][] calls,
      boolean perBatch,
      long idleTtl);

  static native byte[] outputType(long aggregation);

  /** Returns how many rows now wait. */
  static native int addParcel(long aggregation, byte[] parcel);

  static native void flush(long aggregation, long now, Sink runs);

  static native void save(long aggregation, int keyGroups, int first, int last, Sink parts);

  static native void addSavedPart(long aggregation, byte[] part);

  static native void restore(long aggregation);

  static native long droppedRetractions(long aggregation);

  static native void closeAggregation(long aggregation);

  /** How many are open in this process. */
  static native long openAggregations();
}
