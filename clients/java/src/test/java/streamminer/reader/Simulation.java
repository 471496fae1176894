package streamminer.reader;

import static java.util.stream.Collectors.toMap;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import streamminer.reader.Recordings.Line;

/** A follower on topics in memory, with a clock that only its own calls move. */
final class Simulation implements Feed {
    static final Topics TOPICS = new Topics("rules", "model");
    private static final long POLL_NANOS = Duration.ofMillis(50).toNanos();

    final Latest latest = new Latest();
    final List<Snapshot> shown = new ArrayList<>();
    final List<String> stallReasons = new ArrayList<>();
    ToIntFunction<TopicPartition> recordsPerPoll = partition -> Integer.MAX_VALUE;
    boolean down;
    int passes;

    private final Map<TopicPartition, List<Line>> logs = new LinkedHashMap<>();
    private final Map<TopicPartition, Integer> positions = new LinkedHashMap<>();
    private final Map<Long, Runnable> events = new LinkedHashMap<>();
    private long polls;
    private long lastPoll;

    Simulation() {
        Recordings.FULL.forEach(line -> logs.put(line.place(), new ArrayList<>()));
    }

    void append(Collection<Line> lines) {
        lines.forEach(line -> logs.get(line.place()).add(line));
    }

    /** Replaces each record so far with one that readers pass over, so that offsets stay as they are. */
    void eraseRecords() {
        logs.values().forEach(log -> log.replaceAll(
                line -> new Line(line.topic(), line.partition(), null, null, null)));
    }

    void at(double seconds, Runnable event) {
        events.put(pollsIn(seconds), event);
    }

    void runFor(double seconds) {
        lastPoll = pollsIn(seconds);
        try {
            while (true) {
                new Follower(this, TOPICS, latest, this::observe).run();
            }
        } catch (InterruptException end) {
            Thread.interrupted();
        }
    }

    List<Long> versionsShown() {
        return shown.stream().map(Snapshot::version).toList();
    }

    @Override
    public void reset() {
        passes++;
        positions.clear();
        tick();
    }

    @Override
    public void read(String topic) {
        logs.keySet().stream().filter(at -> at.topic().equals(topic)).forEach(at -> positions.put(at, 0));
    }

    @Override
    public Iterable<ConsumerRecord<byte[], byte[]>> poll() {
        tick();
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        positions.replaceAll((partition, from) -> {
            List<Line> log = logs.get(partition);
            int count = down ? 0 : Math.min(recordsPerPoll.applyAsInt(partition), log.size() - from);
            log.subList(from, from + count).forEach(line -> records.add(line.toRecord()));
            return from + count;
        });
        return records;
    }

    @Override
    public void requireSameTopics() {
        // These never change. The Python tests re-create topics and add partitions on Apache Kafka.
    }

    @Override
    public Map<TopicPartition, Long> endOffsets() {
        tick();
        if (down) {
            throw new TimeoutException("down");
        }
        return positions.keySet().stream().collect(toMap(at -> at, at -> (long) logs.get(at).size()));
    }

    @Override
    public boolean hasReached(Map<TopicPartition, Long> offsets) {
        return offsets.entrySet().stream().allMatch(end -> positions.get(end.getKey()) >= end.getValue());
    }

    @Override
    public void close() {
        positions.clear();
    }

    private void tick() {
        observe();
        if (++polls > lastPoll) {
            throw new InterruptException("The simulation is over.");
        }
        Optional.ofNullable(events.get(polls)).ifPresent(Runnable::run);
    }

    /** Notes what a user would see now, and returns the time. */
    private long observe() {
        latest.snapshot().filter(snapshot -> !shown.contains(snapshot)).ifPresent(shown::add);
        latest.stallReason().filter(reason -> !stallReasons.contains(reason)).ifPresent(stallReasons::add);
        return polls * POLL_NANOS;
    }

    private static long pollsIn(double seconds) {
        return Math.round(seconds * 1e9 / POLL_NANOS);
    }
}
