import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.SequenceFileInputFormat;

/** Writes and reads files with Hadoop's own classes. Its rows are a number, a tab and a text. */
public class HadoopFiles {
  /** The target's extension chooses the codec. */
  static void compress(Configuration conf, String source, Path target) throws Exception {
    CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(target);
    try (OutputStream out = codec.createOutputStream(target.getFileSystem(conf).create(target))) {
      for (String line : Files.readAllLines(java.nio.file.Path.of(source))) {
        out.write((line + "\n").getBytes(UTF_8));
      }
    }
  }

  static void writeSequenceFile(Configuration conf, String source, Path target, String type, String codec)
      throws Exception {
    var compression = Writer.compression(
        SequenceFile.CompressionType.valueOf(type.toUpperCase(Locale.ROOT)),
        new CompressionCodecFactory(conf).getCodecByName(codec));
    try (Writer out = SequenceFile.createWriter(conf, Writer.file(target), compression,
        Writer.keyClass(LongWritable.class), Writer.valueClass(Text.class))) {
      for (String line : Files.readAllLines(java.nio.file.Path.of(source))) {
        String[] row = line.split("\t", 2);
        out.append(new LongWritable(Long.parseLong(row[0])), new Text(row[1]));
      }
    }
  }

  /** Prints the rows as a job's tasks would see them, and then how many tasks had any. */
  static void readSplits(Configuration conf, Path source, int splits) throws Exception {
    JobConf job = new JobConf(conf);
    FileInputFormat.setInputPaths(job, source);
    var format = new SequenceFileInputFormat<Object, Object>();
    var rows = new StringBuilder();
    int busy = 0;
    for (InputSplit split : format.getSplits(job, splits)) {
      var reader = format.getRecordReader(split, job, Reporter.NULL);
      Object key = reader.createKey();
      Object value = reader.createValue();
      int before = rows.length();
      while (reader.next(key, value)) rows.append(key).append('\t').append(value).append('\n');
      reader.close();
      if (rows.length() > before) busy++;
    }
    System.out.print(rows.append(busy));
  }

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.setLong("dfs.blocksize", 64 << 10);
    Path path = new Path(args[1]);
    switch (args[0]) {
      case "compress" -> compress(conf, args[2], path);
      case "write" -> writeSequenceFile(conf, args[2], path, args[3], args[4]);
      case "read" -> readSplits(conf, path, Integer.parseInt(args[2]));
      default -> throw new IllegalArgumentException(args[0]);
    }
  }
}
