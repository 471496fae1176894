import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * A transactional producer that takes commands from standard input, and answers each with "done".
 *
 * <p>The commands are "begin", "send TOPIC VALUE", "flush", "commit" and "abort".
 */
final class TransactionalProducer {
    private TransactionalProducer() {}

    /** The arguments are the broker's address and the transactional id. */
    public static void main(String[] arguments) throws IOException {
        Map<String, Object> config =
                Map.of(
                        "bootstrap.servers", arguments[0],
                        "transactional.id", arguments[1],
                        "transaction.timeout.ms", 600_000,
                        "compression.type", "lz4");
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                run(producer, line.split(" ", 3));
                System.out.println("done");
            }
        }
    }

    private static void run(Producer<String, String> producer, String[] words) {
        switch (words[0]) {
            case "begin" -> producer.beginTransaction();
            case "send" -> producer.send(new ProducerRecord<>(words[1], words[2]));
            case "flush" -> producer.flush();
            case "commit" -> producer.commitTransaction();
            case "abort" -> producer.abortTransaction();
            default -> throw new IllegalArgumentException("Unknown command: " + words[0]);
        }
    }
}
