import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import javax.tools.ToolProvider;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.LeaseManager;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * A NameNode, its DataNodes and Hadoop's tools in one JVM, which tools/hdfs_server.py drives.
 *
 * <p>A request is a line of URL-encoded words. What it prints goes to the files "out" and "err",
 * and the reply is a line with its exit status. When stdin ends, the cluster removes its folder.
 */
public class Cluster {
  private final File folder;
  private final Map<String, DataNode> dataNodes = new HashMap<>();
  private final Map<String, Class<?>> programs = new HashMap<>();
  private NameNode nameNode;

  Cluster(File folder) {
    this.folder = folder;
  }

  int serve(String command, String[] args) throws Exception {
    switch (command) {
      case "format" -> NameNode.format(new HdfsConfiguration());
      case "start-namenode" -> nameNode = new NameNode(new HdfsConfiguration());
      case "stop-namenode" -> nameNode.stop();
      case "start-datanode" -> startDataNode(args[0], args[1]);
      case "stop-datanode" -> dataNodes.remove(args[0]).shutdown();
      case "is-ready" -> {
        boolean ready = !nameNode.isInSafeMode()
            && dataNodes.values().stream().allMatch(DataNode::isDatanodeFullyStarted)
            && nameNode.getNamesystem().getNumLiveDataNodes() >= dataNodes.size();
        return ready ? 0 : 1;
      }
      case "lease-limits" -> setLeaseLimits(Long.parseLong(args[0]), Long.parseLong(args[1]));
      case "tool" -> {
        Configuration conf = new HdfsConfiguration();
        var maker = Class.forName(args[0]).getConstructors()[0];
        Object tool = maker.getParameterCount() == 0 ? maker.newInstance() : maker.newInstance(conf);
        return ToolRunner.run(conf, (Tool) tool, rest(args));
      }
      case "program" -> program(args[0]).getMethod("main", String[].class).invoke(null, (Object) rest(args));
      default -> throw new IllegalArgumentException(command);
    }
    return 0;
  }

  void startDataNode(String name, String port) throws Exception {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.datanode.data.dir", new File(folder, name).getPath());
    conf.set("dfs.datanode.address", "127.0.0.1:" + port);
    dataNodes.put(name, DataNode.createDataNode(new String[0], conf));
  }

  /** The soft limit has no property. */
  void setLeaseLimits(long soft, long hard) throws Exception {
    var leases = (LeaseManager) FieldUtils.readField(nameNode.getNamesystem(), "leaseManager", true);
    leases.setLeasePeriod(soft, hard);
  }

  Class<?> program(String source) throws Exception {
    if (!programs.containsKey(source)) {
      Path classes = Files.createTempDirectory(folder.toPath(), "classes");
      String[] options = {"-encoding", "UTF-8", "-proc:none", "-d", classes.toString(), source};
      if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
        throw new IllegalArgumentException(source + " does not compile");
      }
      var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()});
      programs.put(source, loader.loadClass(new File(source).getName().replace(".java", "")));
    }
    return programs.get(source);
  }

  int serveQuietly(String[] words) throws Exception {
    PrintStream log = System.err;
    try (var out = new PrintStream(new File(folder, "out"), UTF_8);
        var err = new PrintStream(new File(folder, "err"), UTF_8)) {
      System.setOut(out);
      System.setErr(err);
      try {
        return serve(words[0], rest(words));
      } catch (Exception failure) {
        (failure instanceof InvocationTargetException ? failure.getCause() : failure).printStackTrace();
        return 1;
      }
    } finally {
      FileSystem.closeAll(); // A cached one would keep this request's settings.
      System.setOut(log);
      System.setErr(log);
    }
  }

  static String[] rest(String[] words) {
    return Arrays.copyOfRange(words, 1, words.length);
  }

  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true); // Lets several servers share a JVM.
    Cluster cluster = new Cluster(new File(args[0]));
    PrintStream replies = System.out;
    try (var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line; (line = requests.readLine()) != null; replies.flush()) {
        String[] words = line.split(" ", -1);
        Arrays.setAll(words, i -> URLDecoder.decode(words[i], UTF_8));
        replies.println(cluster.serveQuietly(words));
      }
    } finally {
      FileUtil.fullyDelete(cluster.folder);
      Runtime.getRuntime().halt(0);
    }
  }
}
