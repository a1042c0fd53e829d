import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DFSUtilClient;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Hadoop's client for the `hadoop` stand-in of java.py, one command at a time.
 *
 * <p>`fs WORDS` is FsShell itself. The other commands, `NAME [-D KEY=VALUE] PATH [MORE]`, make the
 * calls that the shell does not; a stream stays open from one to the next.
 */
public class JavaClient {
  private static final Map<Path, FSDataOutputStream> streams = new HashMap<>();

  public static void main(String[] unused) throws Exception {
    UserGroupInformation own = UserGroupInformation.getLoginUser();
    BufferedReader calls = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = calls.readLine()) != null; ) {
      java.nio.file.Path call = java.nio.file.Path.of(line);
      String[] words = Files.readString(call.resolve("words")).split("\0");
      var user = words[2].isEmpty() ? own : UserGroupInformation.createRemoteUser(words[2]);
      int status = 1;
      try (var in = Files.newInputStream(call.resolve("in"));
          var out = new PrintStream(call.resolve("out").toFile());
          var err = new PrintStream(call.resolve("err").toFile())) {
        System.setIn(in);
        System.setOut(out);
        System.setErr(err);
        try {
          status = user.doAs((PrivilegedExceptionAction<Integer>) () -> run(words));
        } catch (Throwable failure) {
          failure.printStackTrace();
        }
      }
      Files.writeString(call.resolve("status"), (status & 0xFF) + "\n");
    }
  }

  private static int run(String[] words) throws Exception {
    Configuration conf = new Configuration();
    if (!words[1].isEmpty()) {
      conf.addResource(new Path(words[1], "core-site.xml"));
      conf.addResource(new Path(words[1], "hdfs-site.xml"));
    }
    String[] arguments = Arrays.copyOfRange(words, 4, words.length);
    // A cached file system would keep the settings of the first command.
    conf.setBoolean("fs.hdfs.impl.disable.cache", true);
    FileSystem.getLocal(conf).setWorkingDirectory(new Path(words[0]));
    if (words[3].equals("fs")) {
      return ToolRunner.run(conf, new FsShell(), arguments);
    }
    call(words[3], conf, new GenericOptionsParser(conf, arguments).getRemainingArgs());
    return 0;
  }

  private static void call(String name, Configuration conf, String[] words) throws Exception {
    Path path = new Path(words[0]);
    var fs = (DistributedFileSystem) path.getFileSystem(conf);
    FSDataOutputStream stream = streams.get(path);
    switch (name) {
      case "create" -> streams.put(path, fs.create(path));
      case "append" -> streams.put(path, fs.append(path));
      case "write" -> System.in.transferTo(stream);
      case "hflush" -> stream.hflush();
      case "hsync" -> stream.hsync();
      case "close" -> streams.remove(path).close();
      case "pipeline" ->
          System.out.print(((HdfsDataOutputStream) stream).getCurrentBlockReplication());
      case "recover" -> System.out.print(fs.recoverLease(path));
      case "replace" ->
          FileContext.getFileContext(conf).rename(path, new Path(words[1]), Options.Rename.OVERWRITE);
      case "hosts" -> {
        for (var files = fs.listLocatedStatus(path); files.hasNext(); ) {
          for (var block : files.next().getBlockLocations()) {
            System.out.println(block.getOffset() + " " + String.join(" ", block.getHosts()));
          }
        }
      }
      case "visible" -> {
        var block = fs.getClient().getLocatedBlocks(words[0], 0).getLastLocatedBlock();
        var node =
            DFSUtilClient.createClientDatanodeProtocolProxy(
                block.getLocations()[0], conf, 60_000, false, block);
        System.out.print(node.getReplicaVisibleLength(block.getBlock()));
        RPC.stopProxy(node);
      }
      case "ranges" -> {
        try (FSDataInputStream in = fs.open(path)) {
          for (int at = 1; at < words.length; at += 2) {
            byte[] range = new byte[Integer.parseInt(words[at + 1])];
            if (at % 4 == 1) {
              in.readFully(Long.parseLong(words[at]), range);
            } else {
              in.seek(Long.parseLong(words[at]));
              in.readFully(range);
            }
            System.out.write(range);
          }
        }
      }
      case "drain" -> {
        try (FSDataInputStream in = fs.open(path)) {
          byte[] buffer = new byte[1 << 20];
          long total = 0;
          for (int count; (count = in.read(buffer)) >= 0; ) {
            total += count;
          }
          System.out.print(total);
        }
      }
      default -> throw new IllegalArgumentException("There is no command " + name);
    }
  }
}
