package streamminer.reader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static streamminer.reader.Recordings.bytes;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
    private static final String RULE = """
            {"antecedent": ["a"], "consequent": ["b"], "names": {"a": "A", "b": "B"}, "count": 3000000000,
             "antecedent_count": 4000000000, "consequent_count": 5000000000, "baskets": 6000000000,
             "exact": false, "version": 8, "since": 7, "support": 0.5, "confidence": 0.75, "lift": null,
             "conviction": null, "jaccard": 1, "later": {"count": "many"}}""";
    private static final String MARKER = """
            {"version": 8, "baskets": 6, "exact": false, "rules": 0, "rules_checksum": 4294967295,
             "nodes": 0, "nodes_checksum": 0, %s}""";

    @Test
    void aRuleMayHaveNullMeasuresAndUnknownFields() {
        Rule rule = Json.rule(bytes(RULE)).orElseThrow();
        long billion = 1_000_000_000;
        Map<String, Double> measures = Map.of("support", 0.5, "confidence", 0.75, "jaccard", 1.0);
        assertEquals(new Rule(List.of("a"), List.of("b"), 3 * billion, 4 * billion, 5 * billion, 6 * billion,
                false, 8, 7, measures), rule);
        assertEquals(0.5, rule.support());
        assertEquals(0.75, rule.confidence());
        assertEquals(Double.NaN, rule.lift());
        assertEquals(OptionalDouble.empty(), rule.measure("conviction"));
        assertEquals(OptionalDouble.of(1), rule.measure("jaccard"));
    }

    @Test
    void aMarkerMaySayThatTheModelWasShortened() {
        Snapshot shortened = snapshot("\"max_length\": 2, \"shortened\": true");
        assertEquals(OptionalInt.of(2), shortened.maxLength());
        assertTrue(shortened.shortened());

        Snapshot silent = snapshot("\"later\": [1]");
        assertEquals(OptionalInt.empty(), silent.maxLength());
        assertFalse(silent.shortened());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "null", "[]", "{}", "{\"id\": ", "{\"antecedent\": [1], \"id\": 1}"})
    void junkIsNoValue(String junk) {
        assertEquals(Optional.empty(), Json.rule(bytes(junk)));
        assertEquals(Optional.empty(), Json.node(bytes(junk)));
        assertEquals(Optional.empty(), Json.marker(bytes(junk)));
    }

    private static Snapshot snapshot(String fields) {
        Marker marker = Json.marker(bytes(MARKER.formatted(fields))).orElseThrow();
        return new Snapshot(marker, new RuleIndex(List.of()), new Taxonomy(List.of()));
    }
}
