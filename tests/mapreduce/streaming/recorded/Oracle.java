import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.lib.KeyFieldBasedComparator;
import org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner;
import org.apache.hadoop.mapred.lib.aggregate.ValueAggregator;
import org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorBaseDescriptor;

/** Answers each line of questions from record.py with Hadoop's own classes. Words are in hex. */
public class Oracle {
  static byte[] serialized(Text key) {
    int size = WritableUtils.getVIntSize(key.getLength()) + key.getLength();
    return Arrays.copyOf(WritableUtils.toByteArray(key), size);
  }

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      List<Text> words =
          Arrays.stream(line.split(" ", -1)).map(w -> new Text(HexFormat.of().parseHex(w))).toList();
      String question = words.get(0).toString(), option = words.get(1).toString();
      List<Text> items = words.subList(3, words.size());
      var conf = new JobConf(false);
      conf.set("mapreduce.map.output.key.field.separator", words.get(2).toString());
      conf.set("mapreduce.partition.keycomparator.options", option);
      conf.set("mapreduce.partition.keypartitioner.options", option);
      var answer = new StringBuilder();
      if (question.equals("partition")) {
        var partitioner = new KeyFieldBasedPartitioner<Text, Text>();
        partitioner.configure(conf);
        for (Text key : items) answer.append(partitioner.getPartition(key, key, 1009)).append(' ');
      } else if (question.equals("compare")) {
        var comparator = new KeyFieldBasedComparator<Text, Text>();
        comparator.configure(conf);
        for (Text left : items) {
          for (Text right : items) {
            byte[] a = serialized(left), b = serialized(right);
            int sign = Integer.signum(comparator.compare(a, 0, a.length, b, 0, b.length));
            answer.append("<=>".charAt(sign + 1));
          }
          answer.append(' ');
        }
      } else {
        ValueAggregator<Object> kind = ValueAggregatorBaseDescriptor.generateValueAggregator(option);
        for (Text value : items) kind.addNextValue(value);
        answer.append(kind.getReport());
      }
      System.out.write((answer + "\n").getBytes(StandardCharsets.UTF_8));
    }
  }
}
