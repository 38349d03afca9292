import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.io.compress.SnappyCodec;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.CombineSequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.CombineTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;

/**
 * Lines as the values of SequenceFiles in snappy blocks. Arguments: pack or unpack, a source and a
 * target; or pack-each, a local folder to fill, and local text files.
 */
public class SequenceJobs {
  public static class Values extends Mapper<Object, Text, NullWritable, Text> {
    @Override
    protected void map(Object key, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(NullWritable.get(), line);
    }
  }

  static void packEach(String[] args) throws IOException {
    Configuration settings = new Configuration();
    var snappy = new CompressionCodecFactory(settings).getCodecByName("snappy");
    for (int i = 2; i < args.length; i++) {
      var bytes = Files.newOutputStream(Path.of(args[1], "part-%05d".formatted(i)));
      try (var lines = Files.newBufferedReader(Path.of(args[i]));
          var stream = new FSDataOutputStream(bytes, null);
          Writer out = SequenceFile.createWriter(settings, Writer.stream(stream),
              Writer.keyClass(NullWritable.class), Writer.valueClass(Text.class),
              Writer.compression(CompressionType.BLOCK, snappy))) {
        for (String line; (line = lines.readLine()) != null; ) {
          out.append(NullWritable.get(), new Text(line));
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("pack-each")) {
      packEach(args);
      return;
    }
    Job job = TextJobs.newJob(args[1], args[2]);
    boolean manyFiles = job.getInputFormatClass() == CombineTextInputFormat.class;
    job.setMapperClass(Values.class);
    job.setNumReduceTasks(0);
    job.setOutputKeyClass(NullWritable.class);
    job.setOutputValueClass(Text.class);
    if (args[0].equals("pack")) {
      job.setOutputFormatClass(SequenceFileOutputFormat.class);
      SequenceFileOutputFormat.setOutputCompressionType(job, CompressionType.BLOCK);
      FileOutputFormat.setOutputCompressorClass(job, SnappyCodec.class);
    } else {
      job.setInputFormatClass(
          manyFiles ? CombineSequenceFileInputFormat.class : SequenceFileInputFormat.class);
    }
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
