package streamminer.reader;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * One pass over the topics, from their beginning: take the newest marker, read until its version is whole,
 * show it, and repeat.
 *
 * <p>Records of later versions are held back meanwhile, so a busy miner cannot keep the reader between
 * versions. A version can still be missed, if compaction removes part of it before it is read. Several
 * misses in a row suggest a rule whose tombstone was never seen, which only a new pass can get rid of.
 */
final class Follower {
    // A transaction becomes visible partition by partition, so a marker can come before its rules.
    private static final long PATIENCE_NANOS = Duration.ofSeconds(1).toNanos();
    private static final int MAX_MISSES = 5;
    private static final long CHECK_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();
    // Building snapshots takes about a fifth of the time at most, however often the miner publishes.
    private static final int REST_PER_UNIT_OF_WORK = 4;
    private static final long MAX_REST_NANOS = Duration.ofSeconds(5).toNanos();

    private final Feed feed;
    private final Topics topics;
    private final Latest latest;
    private final LongSupplier nanoTime;
    private final Assembly assembly;
    private long checkedAt;

    Follower(Feed feed, Topics topics, Latest latest, LongSupplier nanoTime) {
        this.feed = feed;
        this.topics = topics;
        this.latest = latest;
        this.nanoTime = nanoTime;
        assembly = new Assembly(topics);
    }

    /** Returns when a new pass is needed, having reported why. Throws InterruptException if interrupted. */
    void run() {
        try {
            follow();
        } catch (InterruptException interrupted) {
            throw interrupted;
        } catch (TimeoutException timeout) {
            latest.beginOutage(describe(timeout));
        } catch (UnreadableException unreadable) {
            latest.fail(unreadable.getMessage(), null);
        } catch (KafkaException error) {
            latest.fail(error.toString(), null);
        } catch (RuntimeException bug) {
            latest.fail(bug.toString(), bug);
        }
    }

    private void follow() {
        feed.reset();
        // The marker comes first, because it decides which rules to hold back.
        feed.read(topics.model());
        readToEndOr(() -> false);
        feed.read(topics.rules());

        int misses = 0;
        while (true) {
            Marker marker = awaitMarker();
            Optional<String> differingTopic = readVersion(marker);
            if (differingTopic.isEmpty()) {
                misses = 0;
                show(marker);
                readUntil(() -> !assembly.newestMarker().equals(Optional.of(marker)));
            } else if (++misses == MAX_MISSES) {
                throw new UnreadableException("topic " + differingTopic.get() + " does not add up to the "
                        + "last version; it must be compacted, and keep every live record");
            }
        }
    }

    private Marker awaitMarker() {
        if (assembly.newestMarker().isEmpty()) {
            assembly.advanceTo(Long.MAX_VALUE);
            readToEndOr(() -> assembly.newestMarker().isPresent());
        }
        while (assembly.newestMarker().isEmpty()) {
            if (assembly.hasRules() && latest.snapshot().isPresent()) {
                latest.fail("topic " + topics.model() + " has lost its marker", null);
            } else {
                latest.show(null);
            }
            poll();
        }
        return assembly.newestMarker().orElseThrow();
    }

    /** Returns a topic that still differs from the marker's version after all of it has been read. */
    private Optional<String> readVersion(Marker marker) {
        assembly.advanceTo(marker.version());
        BooleanSupplier isWhole = () -> assembly.differingTopic(marker).isEmpty();
        long started = nanoTime.getAsLong();
        readUntil(() -> isWhole.getAsBoolean() || nanosSince(started) >= PATIENCE_NANOS);
        if (!isWhole.getAsBoolean()) {
            readToEndOr(isWhole);
        }
        return assembly.differingTopic(marker);
    }

    private void show(Marker marker) {
        long started = nanoTime.getAsLong();
        latest.show(assembly.snapshot(marker));
        long work = nanosSince(started);
        long rest = Math.min(REST_PER_UNIT_OF_WORK * work, MAX_REST_NANOS);
        readUntil(() -> nanosSince(started) >= work + rest);
    }

    private void readToEndOr(BooleanSupplier done) {
        Map<TopicPartition, Long> ends = checkCluster();
        readUntil(() -> done.getAsBoolean() || feed.hasReached(ends));
    }

    private void readUntil(BooleanSupplier done) {
        while (!done.getAsBoolean()) {
            poll();
        }
    }

    private void poll() {
        feed.poll().forEach(assembly::add);
        // To a consumer, a cluster that is down looks like one with nothing new.
        if (nanosSince(checkedAt) >= CHECK_INTERVAL_NANOS) {
            checkCluster();
        }
    }

    /** Returns the end offsets. It waits out an outage, after which reading goes on where it stopped. */
    private Map<TopicPartition, Long> checkCluster() {
        while (true) {
            feed.requireSameTopics();
            try {
                Map<TopicPartition, Long> ends = feed.endOffsets();
                latest.endOutage();
                checkedAt = nanoTime.getAsLong();
                return ends;
            } catch (TimeoutException timeout) {
                latest.beginOutage(describe(timeout));
            }
        }
    }

    private long nanosSince(long moment) {
        return nanoTime.getAsLong() - moment;
    }

    private String describe(TimeoutException timeout) {
        return "Kafka does not answer for topics " + topics.rules() + " and " + topics.model()
                + " (" + timeout.getMessage() + ")";
    }
}
