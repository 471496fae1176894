package streamminer.reader;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.errors.InterruptException;

/**
 * Follows a deployment's rules topic and model topic on a background thread, and shows only whole versions.
 *
 * <p>It joins no consumer group, and needs only READ and DESCRIBE on the two topics. Through an outage it
 * keeps the last whole version. Any number of threads may share it.
 */
public final class RuleReader implements AutoCloseable {
    private static final long MIN_PAUSE_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long MAX_PAUSE_NANOS = Duration.ofSeconds(30).toNanos();

    private final Topics topics;
    private final Feed feed;
    private final Latest latest = new Latest();
    private final Thread thread;
    private volatile boolean closed;

    private RuleReader(Map<String, Object> properties, Topics topics) {
        this.topics = topics;
        feed = new KafkaFeed(properties, topics);
        thread = new Thread(this::run, "rule-reader-" + topics.rules());
        thread.setDaemon(true);
    }

    /** Starts to follow a rules topic, and the model topic that has the same name plus {@code -model}. */
    public static RuleReader open(Map<?, ?> properties, String rulesTopic) {
        return open(properties, rulesTopic, rulesTopic + "-model");
    }

    /**
     * Starts to follow the topics, and returns without waiting for Kafka.
     *
     * @param properties a map or {@link Properties} with {@code bootstrap.servers} and any other consumer
     *     properties, such as those for TLS and SASL. Those for groups, offsets and isolation are ignored
     * @throws org.apache.kafka.common.KafkaException if the Kafka client refuses the properties
     */
    public static RuleReader open(Map<?, ?> properties, String rulesTopic, String modelTopic) {
        Map<String, Object> copy = new HashMap<>();
        if (properties instanceof Properties layered) {
            layered.stringPropertyNames().forEach(name -> copy.put(name, layered.getProperty(name)));
        }
        properties.forEach((name, value) -> copy.put(name.toString(), value));
        RuleReader reader = new RuleReader(copy, new Topics(rulesTopic, modelTopic));
        reader.thread.start();
        return reader;
    }

    /** The latest whole version, at once. Empty until one has been read, and while no model is published. */
    public Optional<Snapshot> snapshot() {
        return latest.snapshot();
    }

    /**
     * As {@link #snapshot}, but first waits for the reading at the start. Empty means that no model is
     * published.
     *
     * @throws TimeoutException with the reason, if that reading has not finished in time
     * @throws IllegalStateException if the reader is closed
     */
    public Optional<Snapshot> awaitSnapshot(Duration timeout) throws InterruptedException, TimeoutException {
        boolean answered = latest.awaitFirstAnswer(timeout);
        if (closed) {
            throw new IllegalStateException("The reader is closed.");
        }
        if (!answered) {
            String reason = stallReason().orElse("topic " + topics.rules() + " is still being read");
            throw new TimeoutException("No whole version of the rules yet: " + reason + ".");
        }
        return snapshot();
    }

    /** Why the reader cannot follow the topics, so that its snapshot may be old. Empty while all is well. */
    public Optional<String> stallReason() {
        return closed ? Optional.of("the reader is closed") : latest.stallReason();
    }

    /** Stops the thread and closes the connections. Snapshots stay usable. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        latest.releaseWaiters();
        thread.interrupt();
        try {
            thread.join();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        try {
            while (!closed) {
                followAndPause();
            }
        } catch (InterruptedException | InterruptException interrupted) {
            if (!closed) {
                latest.fail("the reader's thread was interrupted", interrupted);
            }
        } catch (Error error) {
            latest.fail("the reader's thread died of " + error, null);
            throw error;
        } finally {
            Thread.interrupted(); // Kafka's clients refuse to close on an interrupted thread.
            feed.close();
        }
    }

    private void followAndPause() throws InterruptedException {
        Optional<Snapshot> before = snapshot();
        long started = System.nanoTime();
        new Follower(feed, topics, latest, System::nanoTime).run();
        // Reading a large, damaged topic again and again would burden the brokers.
        long wasted = snapshot().equals(before) ? System.nanoTime() - started : 0;
        TimeUnit.NANOSECONDS.sleep(Math.max(MIN_PAUSE_NANOS, Math.min(wasted, MAX_PAUSE_NANOS)));
    }
}
