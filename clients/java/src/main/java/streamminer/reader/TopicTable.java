package streamminer.reader;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.zip.CRC32;

/**
 * A compacted topic read into a table, as of one version, with a running checksum of the table's values.
 * Records of later versions are held back until the table advances to them.
 *
 * @param <T> a decoded value
 * @param <V> the immutable view of all values, which is built again only after a change
 */
final class TopicTable<T, V> {
    private final String topic;
    private final Function<byte[], Optional<T>> decode;
    private final Function<List<T>, V> buildView;
    private final Map<String, Row<T>> rows = new TreeMap<>();
    private Map<String, List<Update>> heldBack = new HashMap<>();
    private long version;
    private int checksum; // It overflows, as a sum modulo 2^32 should.
    private V view;

    /** The value is null if it could not be decoded. */
    private record Row<T>(int crc, T value) {
    }

    /** The value is null for a tombstone. */
    private record Update(byte[] value, long version) {
    }

    TopicTable(String topic, Function<byte[], Optional<T>> decode, Function<List<T>, V> buildView) {
        this.topic = topic;
        this.decode = decode;
        this.buildView = buildView;
    }

    /** Takes a key's next record. One that is due overwrites any that are held back for the key. */
    void put(String key, byte[] value, long recordVersion) {
        if (recordVersion > version) {
            heldBack.computeIfAbsent(key, absent -> new ArrayList<>(1)).add(new Update(value, recordVersion));
            return;
        }
        heldBack.remove(key);
        Row<T> added = value == null ? null : new Row<>(crc(value), decode.apply(value).orElse(null));
        Row<T> removed = added == null ? rows.remove(key) : rows.put(key, added);
        checksum += (added == null ? 0 : added.crc()) - (removed == null ? 0 : removed.crc());
        view = null;
    }

    /** Applies the records of this version and earlier ones, both those held back and those to come. */
    void advanceTo(long newVersion) {
        version = newVersion;
        Map<String, List<Update>> waiting = heldBack;
        heldBack = new HashMap<>();
        waiting.forEach((key, updates) -> updates.forEach(each -> put(key, each.value(), each.version())));
    }

    boolean isEmpty() {
        return rows.isEmpty();
    }

    boolean matches(long expectedSize, long expectedChecksum) {
        return rows.size() == expectedSize && Integer.toUnsignedLong(checksum) == expectedChecksum;
    }

    V view() {
        if (view == null) {
            List<T> values = new ArrayList<>(rows.size());
            for (Row<T> row : rows.values()) {
                if (row.value() == null) {
                    throw new UnreadableException("topic " + topic + " has a value in an unknown format");
                }
                values.add(row.value());
            }
            view = buildView.apply(values);
        }
        return view;
    }

    private static int crc(byte[] value) {
        CRC32 crc = new CRC32();
        crc.update(value);
        return (int) crc.getValue();
    }
}
