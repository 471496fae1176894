package streamminer.probe;

import static java.util.Comparator.comparing;
import static java.util.Locale.ROOT;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import streamminer.reader.Node;
import streamminer.reader.Options;
import streamminer.reader.Recommendations;
import streamminer.reader.Rule;
import streamminer.reader.Snapshot;

/** A snapshot's answers, in the form of clients/recordings/expected.json. It uses only the public API. */
public final class Answers {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** What to look up. */
    public record LookUps(List<List<String>> baskets, List<String> nodes, List<JsonNode> requests) {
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
                "suggestions", lookUps.requests().stream().map(each -> suggest(snapshot, each)).toList(),
                "by_node", lookUps.nodes().stream().map(id -> byNode(snapshot, id)).toList()));
    }

    private static Map<String, Object> byBasket(Snapshot snapshot, List<String> basket) {
        Set<String> extended = snapshot.taxonomy().extend(basket);
        List<Rule> rules = snapshot.rulesFor(basket);
        List<String> sorted = extended.stream()
                .sorted(comparing(id -> id.codePoints().toArray(), Arrays::compare))
                .toList();
        return Map.of("extended", sorted, "rules", keys(rules));
    }

    /** A request has the arguments of Python's `recommend`. Without a basket, it is for every product. */
    private static Map<String, Object> suggest(Snapshot snapshot, JsonNode request) {
        Options options = Options.DEFAULT
                .withLimit(request.path("limit").asInt(Options.DEFAULT.limit()))
                .withOnly(Options.Kind.valueOf(request.path("only").asText("any").toUpperCase(ROOT)))
                .withRank(Options.Rank.valueOf(request.path("rank").asText("score").toUpperCase(ROOT)))
                .withExclude(texts(request.path("exclude")))
                .withFill(request.path("fill").asBoolean())
                .withMinLift(request.path("min_lift").asDouble())
                .withMaxPerCategory(request.path("max_per_category").asInt(Integer.MAX_VALUE))
                .withWeights(request.path("weights").properties().stream()
                        .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().asDouble())));
        if (!request.has("basket")) {
            List<List<Object>> rows = new ArrayList<>();
            snapshot.recommendForEveryProduct(options).forEach((product, page) ->
                    page.items().forEach(each -> rows.add(List.of(product, each.item(), each.score()))));
            return Map.of("request", request, "rows", rows);
        }
        Recommendations answer = snapshot.recommend(texts(request.path("basket")), options);
        List<List<Object>> items = answer.items().stream().map(each -> List.<Object>of(
                each.item(),
                each.score(),
                each.rule().map(Answers::key).orElse(""),
                each.because(),
                each.borrowed())).toList();
        return Map.of("request", request, "items", items, "unknown", answer.unknown());
    }

    private static List<String> texts(JsonNode array) {
        List<String> texts = new ArrayList<>();
        array.forEach(each -> texts.add(each.textValue()));
        return texts;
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
