package streamminer.reader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.KafkaException;
import org.junit.jupiter.api.Test;

class RuleReaderTest {
    @Test
    void aReaderOfASilentServerTimesOutAndClosesWithoutLeavingThreads() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
            Properties defaults = new Properties();
            defaults.put("bootstrap.servers", "127.0.0.1:" + silent.getLocalPort());
            RuleReader reader = RuleReader.open(new Properties(defaults), "rules");
            try (reader) {
                Exception timeout = assertThrows(
                        TimeoutException.class, () -> reader.awaitSnapshot(Duration.ofMillis(100)));
                assertTrue(timeout.getMessage().startsWith("No whole version of the rules yet"));
                assertEquals(Optional.empty(), reader.snapshot());
            }
            assertEquals(Optional.of("the reader is closed"), reader.stallReason());
            assertThrows(IllegalStateException.class, () -> reader.awaitSnapshot(Duration.ofDays(1)));
            assertEquals(List.of(), Thread.getAllStackTraces().keySet().stream()
                    .map(Thread::getName)
                    .filter(name -> name.startsWith("rule-reader") || name.startsWith("kafka"))
                    .toList());
        }
    }

    @Test
    void wrongArgumentsFailAtOnce() {
        assertThrows(KafkaException.class, () -> RuleReader.open(Map.of(), "rules"));
        assertThrows(IllegalArgumentException.class, () -> RuleReader.open(Map.of(), "rules", "rules"));
    }

    @Test
    void anApplicationsPropertiesCannotJoinAGroupOrShowOpenTransactions() {
        Map<String, Object> properties = KafkaFeed.consumerProperties(Map.of(
                "group.id", "shop", "isolation.level", "read_uncommitted", "security.protocol", "SASL_SSL"));
        assertEquals(null, properties.get("group.id"));
        assertEquals("read_committed", properties.get("isolation.level"));
        assertEquals("SASL_SSL", properties.get("security.protocol"));
    }
}
