import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe;
import org.apache.hadoop.io.Text;

/**
 * Reads a file with Hive's own SerDe, prints each row as JSON, and writes the rows again.
 * Arguments: the source, the target, and the table's properties as NAME=VALUE.
 */
public class HiveText {
  public static void main(String[] args) throws Exception {
    Properties table = new Properties();
    for (int i = 2; i < args.length; i++) {
      String[] property = args[i].split("=", 2);
      table.setProperty(property[0], property[1]);
    }
    LazySimpleSerDe serde = new LazySimpleSerDe();
    serde.initialize(new Configuration(), table);
    StringBuilder lines = new StringBuilder();
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      Object row = serde.deserialize(new Text(line));
      String json = SerDeUtils.getJSONString(row, serde.getObjectInspector());
      System.out.write((json + "\n").getBytes(UTF_8));
      lines.append(serde.serialize(row, serde.getObjectInspector())).append('\n');
    }
    System.out.flush();
    Files.writeString(Path.of(args[1]), lines);
  }
}
