package streamminer.reader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static streamminer.reader.Recordings.COMPACTED;
import static streamminer.reader.Recordings.VERSIONS;
import static streamminer.reader.Recordings.bytes;
import static streamminer.reader.Recordings.version;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import streamminer.reader.Recordings.Line;

class FollowerTest {
    private static final String MARKER = "[\"version\"]";

    private final Simulation simulation = new Simulation();

    static IntStream seeds() {
        return IntStream.range(0, 50);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void showsOnlyWholeVersionsWhateverTheSpeedsOfThePartitions(int seed) {
        Random random = new Random(seed);
        simulation.recordsPerPoll = partition -> random.nextInt(2 + (partition.partition() + seed) % 4);
        double seconds = 0;
        for (int index : List.of(0, 1, 2, 3)) {
            List<Line> lines = version(index);
            seconds += 0.1 + random.nextDouble();
            simulation.at(seconds, () -> simulation.append(lines));
        }
        simulation.runFor(20);

        simulation.shown.forEach(Recordings::assertIsAsExpected);
        assertEquals(simulation.versionsShown().stream().sorted().toList(), simulation.versionsShown());
        assertEquals(VERSIONS.get(3), simulation.latest.snapshot().orElseThrow().version());
        assertEquals(List.of(), simulation.stallReasons);
    }

    @Test
    void startsWithTheLastVersion() {
        simulation.append(Recordings.FULL);
        simulation.recordsPerPoll = partition -> 1;
        simulation.runFor(10);
        assertShown(3);
    }

    @Test
    void readsCompactedTopics() {
        simulation.append(COMPACTED);
        simulation.runFor(1);
        assertShown(3);
    }

    @Test
    void holdsBackLaterVersionsWhileOnePartitionLags() {
        simulation.append(version(0));
        simulation.recordsPerPoll = partition -> partition.toString().equals("rules-0") ? 0 : 100;
        simulation.at(1, () -> simulation.append(version(1)));
        simulation.at(2, () -> simulation.append(version(2)));
        simulation.at(3, () -> simulation.append(version(3)));
        simulation.at(30, () -> simulation.recordsPerPoll = partition -> 100);
        simulation.runFor(31);
        assertShown(0, 3);
        assertEquals(1, simulation.passes);
    }

    @Test
    void goesOnToTheNextVersionIfCompactionTookPartOfOne() {
        Line overwritten = version(0).get(0);
        simulation.append(version(0).stream().filter(line -> line != overwritten).toList());
        simulation.at(0.5, () -> List.of(1, 2, 3).forEach(index -> simulation.append(version(index))));
        simulation.runFor(3);
        assertShown(3);
        assertEquals(1, simulation.passes);
    }

    @Test
    void startsAfreshAfterAMissedTombstone() {
        simulation.append(version(0));
        simulation.at(1, () -> {
            simulation.eraseRecords();
            simulation.append(COMPACTED);
        });
        simulation.runFor(10);
        assertShown(0, 3);
        assertEquals(2, simulation.passes);
        assertOnlyStall("topic rules does not add up");
        assertEquals(Optional.empty(), simulation.latest.stallReason());
    }

    @Test
    void keepsTheLastVersionWhileATopicLacksARecord() {
        simulation.append(version(0));
        simulation.at(1, () -> simulation.append(
                version(1).stream().filter(line -> !line.key().startsWith("[\"node\"")).toList()));
        simulation.runFor(30);
        assertShown(0);
        assertTrue(simulation.latest.stallReason().orElseThrow().startsWith("topic model does not add up"));
    }

    @Test
    void waitsOutAnOutageAndReadsOnWhereItStopped() {
        simulation.append(version(0));
        simulation.at(1, () -> {
            simulation.down = true;
            simulation.append(version(1));
        });
        simulation.at(60, () -> {
            assertShown(0);
            assertTrue(simulation.latest.stallReason().isPresent());
            simulation.down = false;
        });
        simulation.runFor(61);
        assertShown(0, 1);
        assertEquals(1, simulation.passes);
        assertOnlyStall("Kafka does not answer");
        assertEquals(Optional.empty(), simulation.latest.stallReason());
    }

    @Test
    void junkBlocksNothingOnceTheMinerHasRemovedIt() {
        String far = Long.toString(Long.MAX_VALUE);
        simulation.append(List.of(
                new Line("rules", 0, far, "[\"from the future\"]", "{}"),
                new Line("rules", 0, "soon", "[\"odd header\"]", "junk"),
                new Line("rules", 0, VERSIONS.get(0).toString(), "[\"odd header\"]", null),
                new Line("rules", 1, null, null, "no key")));
        simulation.append(version(0));
        simulation.append(List.of(new Line("model", 1, null, MARKER, "junk")));
        simulation.runFor(1);
        assertShown(0);
    }

    @Test
    void refusesAVersionWithAValueThatItCannotDecode() {
        CRC32 crc = new CRC32();
        crc.update(bytes("{}"));
        simulation.append(List.of(new Line("rules", 0, "1", "[[\"a\"],[\"b\"]]", "{}"), marker(1, crc)));
        simulation.runFor(1);
        assertShown();
        assertOnlyStall("topic rules has a value in an unknown format");
    }

    @Test
    void aModelWithoutRulesIsAVersionToo() {
        simulation.append(List.of(marker(0, new CRC32())));
        simulation.runFor(1);
        assertEquals(List.of(), simulation.latest.snapshot().orElseThrow().rulesFor(List.of("tea")));
    }

    @Test
    void emptyTopicsMeanThatNothingIsPublished() throws InterruptedException {
        simulation.runFor(1);
        assertTrue(simulation.latest.awaitFirstAnswer(Duration.ZERO));
        assertShown();
    }

    @Test
    void aLostMarkerTakesNoRulesAwayButAResetDoes() {
        simulation.append(COMPACTED);
        List<Line> tombstones = COMPACTED.stream()
                .map(line -> new Line(line.topic(), line.partition(), "9" + line.version(), line.key(), null))
                .toList();
        simulation.at(1, () -> simulation.append(List.of(new Line("model", 1, null, MARKER, null))));
        simulation.at(2, () -> {
            assertTrue(simulation.latest.snapshot().isPresent());
            simulation.append(tombstones);
        });
        simulation.runFor(3);
        assertOnlyStall("topic model has lost its marker");
        assertEquals(Optional.empty(), simulation.latest.snapshot());
    }

    @Test
    void snapshotsAreImmutableAndShareAnUnchangedTaxonomy() {
        List.of(0, 1, 2).forEach(index -> simulation.append(version(index)));
        simulation.at(1, () -> simulation.append(version(3)));
        simulation.runFor(2);
        assertShown(2, 3);
        Snapshot snapshot = simulation.shown.get(0);
        assertSame(snapshot.taxonomy(), simulation.shown.get(1).taxonomy());
        Rule rule = snapshot.rules().get(0);
        for (List<?> list : List.of(snapshot.rules(), snapshot.taxonomy().nodes(), rule.antecedent())) {
            assertThrows(UnsupportedOperationException.class, list::clear);
        }
    }

    private static Line marker(int rules, CRC32 checksum) {
        return new Line("model", 0, "1", MARKER, """
                {"version": 1, "baskets": 1, "exact": true, "rules": %s, "rules_checksum": %s,
                 "nodes": 0, "nodes_checksum": 0}""".formatted(rules, checksum.getValue()));
    }

    private void assertShown(int... indexes) {
        assertEquals(IntStream.of(indexes).mapToObj(VERSIONS::get).toList(), simulation.versionsShown());
        simulation.shown.forEach(Recordings::assertIsAsExpected);
    }

    private void assertOnlyStall(String start) {
        List<String> reasons = simulation.stallReasons;
        assertTrue(reasons.size() == 1 && reasons.get(0).startsWith(start), reasons::toString);
    }
}
