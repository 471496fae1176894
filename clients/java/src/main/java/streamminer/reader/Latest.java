package streamminer.reader;

import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** What the background thread has found out. It alone writes, and any thread may read. */
final class Latest {
    private static final System.Logger LOG = System.getLogger(RuleReader.class.getName());

    private final CountDownLatch firstAnswer = new CountDownLatch(1);
    private volatile Snapshot snapshot;
    // They are kept apart because an outage ends when Kafka answers, and a failure only with a whole version.
    private volatile String outage;
    private volatile String failure;

    Optional<Snapshot> snapshot() {
        return Optional.ofNullable(snapshot);
    }

    Optional<String> stallReason() {
        return Optional.ofNullable(outage).or(() -> Optional.ofNullable(failure));
    }

    boolean awaitFirstAnswer(Duration timeout) throws InterruptedException {
        return firstAnswer.await(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
    }

    /** Null means that no model is published. */
    void show(Snapshot newSnapshot) {
        if (failure != null) {
            LOG.log(Level.INFO, "Following the rules again.");
        }
        failure = null;
        snapshot = newSnapshot;
        firstAnswer.countDown();
    }

    void beginOutage(String reason) {
        if (outage == null) {
            warn(reason, null);
        }
        outage = reason;
    }

    void endOutage() {
        outage = null;
    }

    /** The log gets the stack trace of {@code unexpected}, which may be null. */
    void fail(String reason, Throwable unexpected) {
        if (!reason.equals(failure)) {
            warn(reason, unexpected);
        }
        failure = reason;
        outage = null;
    }

    void releaseWaiters() {
        firstAnswer.countDown();
    }

    private static void warn(String reason, Throwable unexpected) {
        LOG.log(Level.WARNING, "Cannot follow the rules: " + reason + ".", unexpected);
    }
}
