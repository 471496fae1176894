package streamminer.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/**
 * Puts versions together from the records of both topics, whose partitions are read at different speeds.
 * It has no I/O and no clock.
 */
final class Assembly {
    private static final String MARKER_KEY = "[\"version\"]";

    private final Topics topics;
    private final TopicTable<Rule, RuleIndex> rules;
    private final TopicTable<Node, Taxonomy> nodes;
    private Marker newestMarker;

    Assembly(Topics topics) {
        this.topics = topics;
        rules = new TopicTable<>(topics.rules(), Json::rule, RuleIndex::new);
        nodes = new TopicTable<>(topics.model(), Json::node, Taxonomy::new);
    }

    void add(ConsumerRecord<byte[], byte[]> record) {
        // One char for each byte, so that keys sort as UTF-8 does: by code point.
        String key = record.key() == null ? "" : new String(record.key(), ISO_8859_1);
        if (!key.startsWith("[")) {
            return; // No miner wrote it, and it is in no checksum.
        }
        if (record.topic().equals(topics.rules())) {
            rules.put(key, record.value(), versionOf(record));
        } else if (!key.equals(MARKER_KEY)) {
            nodes.put(key, record.value(), versionOf(record));
        } else {
            newestMarker = record.value() == null ? null : Json.marker(record.value()).orElse(newestMarker);
        }
    }

    /** Empty before the first version, and after {@code stream-miner reset}. */
    Optional<Marker> newestMarker() {
        return Optional.ofNullable(newestMarker);
    }

    void advanceTo(long version) {
        rules.advanceTo(version);
        nodes.advanceTo(version);
    }

    boolean hasRules() {
        return !rules.isEmpty();
    }

    /** A topic whose table differs from the marker's version, or nothing if that version is whole. */
    Optional<String> differingTopic(Marker marker) {
        if (!nodes.matches(marker.nodes(), marker.nodesChecksum())) {
            return Optional.of(topics.model());
        }
        if (!rules.matches(marker.rules(), marker.rulesChecksum())) {
            return Optional.of(topics.rules());
        }
        return Optional.empty();
    }

    Snapshot snapshot(Marker marker) {
        return new Snapshot(marker, rules.view(), nodes.view());
    }

    /** 0 without a proper header, so that the record is never held back. */
    private static long versionOf(ConsumerRecord<byte[], byte[]> record) {
        Header header = record.headers().lastHeader("version");
        if (header == null || header.value() == null) {
            return 0;
        }
        try {
            return Long.parseLong(new String(header.value(), ISO_8859_1));
        } catch (NumberFormatException notANumber) {
            return 0;
        }
    }
}
