import java.io.IOException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.db.DBConfiguration;
import org.apache.hadoop.mapreduce.lib.db.DBOutputFormat;
import org.apache.hadoop.mapreduce.lib.db.DBWritable;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/** Loads one small delimited file. Arguments: FILE DELIMITER URL USER PASSWORD TABLE COLUMN... */
public class TextToMySql {
  static class Row implements DBWritable {
    private final List<String> values;

    Row(List<String> values) {
      this.values = values;
    }

    @Override
    public void write(PreparedStatement statement) throws SQLException {
      int parameter = 0;
      for (String value : values) {
        statement.setString(++parameter, value.equals("\\N") ? null : value);
      }
    }

    @Override
    public void readFields(ResultSet ignored) throws SQLException {
      throw new SQLException("this job only writes");
    }
  }

  /** A quoted value may go on in the next line, so the file must be one split. */
  public static class Parser extends Mapper<LongWritable, Text, Row, NullWritable> {
    private final List<String> values = new ArrayList<>();
    private final StringBuilder value = new StringBuilder();
    private boolean inQuotes;

    @Override
    protected void map(LongWritable position, Text line, Context context)
        throws IOException, InterruptedException {
      char delimiter = context.getConfiguration().get("delimiter").charAt(0);
      char previous = '\n';
      for (char next : (line + "\n").toCharArray()) {
        if (next == '"') {
          inQuotes = !inQuotes;
          if (inQuotes && previous == '"') value.append(next);
        } else if (!inQuotes && (next == delimiter || next == '\n')) {
          values.add(value.toString());
          value.setLength(0);
        } else {
          value.append(next);
        }
        previous = next;
      }
      if (inQuotes) return;
      context.write(new Row(List.copyOf(values)), NullWritable.get());
      values.clear();
    }
  }

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    settings.set("delimiter", args[1]);
    settings.set("hadoop.tmp.dir", System.getProperty("scratch"));
    settings.set("mapreduce.jobtracker.staging.root.dir", System.getProperty("scratch"));
    // By default the client would look for the job's end only every five seconds.
    settings.setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 10);
    DBConfiguration.configureDB(settings, "com.mysql.cj.jdbc.Driver", args[2], args[3], args[4]);

    Job job = Job.getInstance(settings);
    FileInputFormat.setInputPaths(job, new Path(args[0]));
    job.setMapperClass(Parser.class);
    job.setNumReduceTasks(0);
    DBOutputFormat.setOutput(job, args[5], Arrays.copyOfRange(args, 6, args.length));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
