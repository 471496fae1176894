package streamminer.probe;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import streamminer.reader.RuleReader;
import streamminer.reader.Snapshot;

/** Times a new reader and its look-ups. It takes a broker's address and a topic, and baskets as input. */
public final class Speed {
    private static final int LOOK_UP_ROUNDS = 3;

    private Speed() {
    }

    public static void main(String[] arguments) throws IOException, InterruptedException, TimeoutException {
        long started = System.nanoTime();
        Snapshot snapshot;
        try (RuleReader reader = RuleReader.open(Map.of("bootstrap.servers", arguments[0]), arguments[1])) {
            snapshot = reader.awaitSnapshot(Duration.ofMinutes(5)).orElseThrow();
            double seconds = (System.nanoTime() - started) / 1e9;
            Duration cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
            System.gc();
            long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            System.out.printf("%,d rules in %.1f s, with %.1f s of CPU and %d MiB of heap%n",
                    snapshot.rules().size(), seconds, cpu.toMillis() / 1e3, heap >> 20);
        }
        List<List<String>> baskets = new ObjectMapper().readValue(System.in, Answers.LookUps.class).baskets();
        for (int round = 0; round < LOOK_UP_ROUNDS; round++) {
            long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            long found = baskets.stream().mapToLong(basket -> snapshot.rulesFor(basket).size()).sum();
            long nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before;
            System.out.printf("A basket's %,d rules in %d microseconds of CPU, on average%n",
                    found / baskets.size(), nanos / 1000 / baskets.size());
            before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            baskets.forEach(snapshot::recommend);
            nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before;
            System.out.printf("Its suggestions in %d microseconds%n", nanos / 1000 / baskets.size());
        }
    }
}
