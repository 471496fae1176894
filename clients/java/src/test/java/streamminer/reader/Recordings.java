package streamminer.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import streamminer.probe.Answers;

/** The topics in clients/recordings, and the answers that the oracle gives for each of their versions. */
final class Recordings {
    static final List<Line> FULL = lines("full.tsv");
    static final List<Line> COMPACTED = lines("compacted.tsv");

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final JsonNode EXPECTED = parse(read("expected.json"));

    static final List<Long> VERSIONS = EXPECTED.findValues("version").stream().map(JsonNode::asLong).toList();

    /** The version is null without that header, and the value is null for a tombstone. */
    record Line(String topic, int partition, String version, String key, String value) {
        TopicPartition place() {
            return new TopicPartition(topic, partition);
        }

        ConsumerRecord<byte[], byte[]> toRecord() {
            var record = new ConsumerRecord<>(topic, partition, 0, bytes(key), bytes(value));
            if (version != null) {
                record.headers().add("version", bytes(version));
            }
            return record;
        }
    }

    private Recordings() {
    }

    /** The records of the version at this index of {@link #VERSIONS}. */
    static List<Line> version(int index) {
        return FULL.stream().filter(line -> line.version().equals(VERSIONS.get(index).toString())).toList();
    }

    static void assertIsAsExpected(Snapshot snapshot) {
        JsonNode expected = EXPECTED.get("versions").get(VERSIONS.indexOf(snapshot.version()));
        Map<String, Object> asked = Map.of(
                "baskets", EXPECTED.get("baskets"),
                "nodes", EXPECTED.get("nodes"),
                "requests", expected.findValues("request"));
        Answers.LookUps lookUps = JSON.convertValue(asked, Answers.LookUps.class);
        // Through text, so that equal numbers have equal types.
        assertEquals(expected, parse(Answers.of(snapshot, lookUps).toString()));
    }

    static byte[] bytes(String text) {
        return text == null ? null : text.getBytes(UTF_8);
    }

    private static List<Line> lines(String name) {
        return read(name).lines().skip(1).map(line -> Arrays.copyOf(line.split("\t"), 5)).map(cells -> {
            String version = cells[2].isEmpty() ? null : cells[2];
            return new Line(cells[0], Integer.parseInt(cells[1]), version, cells[3], cells[4]);
        }).toList();
    }

    private static String read(String name) {
        try {
            return Files.readString(Path.of("..", "recordings", name));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
