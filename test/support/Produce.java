import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends records with Kafka's own producer. Arguments: brokers, topic, then pairs of a codec and a file of "key TAB base64" lines. */
public class Produce {
  public static void main(String[] args) throws Exception {
    for (int i = 2; i < args.length; i += 2) {
      Map<String, Object> settings = Map.of(
          "bootstrap.servers", args[0],
          "compression.type", args[i],
          "max.request.size", 5 * 1024 * 1024,
          "batch.size", 256 * 1024,
          "linger.ms", 200);
      try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
        List<Future<RecordMetadata>> sent = Files.readAllLines(Path.of(args[i + 1])).stream()
            .map(line -> line.split("\t"))
            .map(parts -> producer.send(new ProducerRecord<>(args[1], parts[0], Base64.getDecoder().decode(parts[1]))))
            .toList();
        for (var each : sent) each.get();
      }
    }
  }
}
