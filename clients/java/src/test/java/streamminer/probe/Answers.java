package streamminer.probe;

import static java.util.Comparator.comparing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import streamminer.reader.Node;
import streamminer.reader.Rule;
import streamminer.reader.Snapshot;

/** A snapshot's answers, in the form of clients/recordings/expected.json. It uses only the public API. */
public final class Answers {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** What to look up. */
    public record LookUps(List<List<String>> baskets, List<String> nodes) {
    }

    private Answers() {
    }

    public static JsonNode of(Snapshot snapshot, LookUps lookUps) {
        Map<String, List<Long>> counts = new LinkedHashMap<>();
        Map<String, String> names = new HashMap<>();
        for (Rule rule : snapshot.rules()) {
            counts.put(key(rule), List.of(rule.count(), rule.antecedentCount(), rule.consequentCount()));
            Stream.concat(rule.antecedent().stream(), rule.consequent().stream())
                    .forEach(id -> names.put(id, snapshot.taxonomy().node(id).name()));
        }
        return JSON.valueToTree(Map.of(
                "version", snapshot.version(),
                "baskets", snapshot.baskets(),
                "exact", snapshot.exact(),
                "max_length", snapshot.maxLength().orElseThrow(),
                "shortened", snapshot.shortened(),
                "rules", counts,
                "names", names,
                "by_basket", lookUps.baskets().stream().map(basket -> byBasket(snapshot, basket)).toList(),
                "by_node", lookUps.nodes().stream().map(id -> byNode(snapshot, id)).toList()));
    }

    private static Map<String, Object> byBasket(Snapshot snapshot, List<String> basket) {
        Set<String> extended = snapshot.taxonomy().extend(basket);
        List<Rule> rules = snapshot.rulesFor(basket);
        Map<String, Double> offers = new HashMap<>();
        for (Rule rule : rules) {
            rule.consequent().forEach(id -> offers.merge(id, rule.confidence(), Math::max));
        }
        offers.keySet().removeAll(extended);
        List<String> sorted = extended.stream()
                .sorted(comparing(id -> id.codePoints().toArray(), Arrays::compare))
                .toList();
        return Map.of("extended", sorted, "rules", keys(rules), "offers", offers);
    }

    private static Map<String, Object> byNode(Snapshot snapshot, String id) {
        Node node = snapshot.taxonomy().node(id);
        return Map.of(
                "name", node.name(),
                "parents", node.parents(),
                "counted", node.counted(),
                "retired", node.retired(),
                "naming", keys(snapshot.rulesNaming(id)),
                "under", keys(snapshot.rulesUnder(id)));
    }

    private static List<String> keys(List<Rule> rules) {
        return rules.stream().map(Answers::key).toList();
    }

    private static String key(Rule rule) {
        return JSON.valueToTree(List.of(rule.antecedent(), rule.consequent())).toString();
    }
}
