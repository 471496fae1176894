package streamminer.reader;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Decodes the values of both topics. Unknown fields are ignored, and a malformed value gives no result. */
final class Json {
    private static final ObjectMapper MAPPER =
            JsonMapper.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();
    private static final Set<String> NOT_MEASURES =
            Set.of("count", "antecedent_count", "consequent_count", "baskets", "version", "since");

    private Json() {
    }

    static Optional<Rule> rule(byte[] value) {
        return decode(value, json -> new Rule(
                ids(json, "antecedent"),
                ids(json, "consequent"),
                integer(json, "count"),
                integer(json, "antecedent_count"),
                integer(json, "consequent_count"),
                integer(json, "baskets"),
                flag(json, "exact"),
                integer(json, "version"),
                integer(json, "since"),
                measures(json)));
    }

    static Optional<Node> node(byte[] value) {
        return decode(value, json -> new Node(
                text(json.path("id")),
                text(json.path("name")),
                ids(json, "parents"),
                flag(json, "counted"),
                flag(json, "retired")));
    }

    static Optional<Marker> marker(byte[] value) {
        return decode(value, json -> new Marker(
                integer(json, "version"),
                integer(json, "baskets"),
                flag(json, "exact"),
                integer(json, "rules"),
                integer(json, "rules_checksum"),
                integer(json, "nodes"),
                integer(json, "nodes_checksum"),
                json.path("max_length").isInt() ? json.path("max_length").intValue() : null,
                json.path("shortened").booleanValue(),
                json.has("best_sellers") ? ids(json, "best_sellers") : List.of()));
    }

    private static <T> Optional<T> decode(byte[] value, Function<JsonNode, T> convert) {
        try {
            return Optional.of(convert.apply(MAPPER.readTree(value)));
        } catch (IOException | WrongTypeException malformed) {
            return Optional.empty();
        }
    }

    private static Map<String, Double> measures(JsonNode rule) {
        Map<String, Double> measures = new HashMap<>();
        for (Map.Entry<String, JsonNode> field : rule.properties()) {
            if (field.getValue().isNumber() && !NOT_MEASURES.contains(field.getKey())) {
                measures.put(field.getKey(), field.getValue().doubleValue());
            }
        }
        return measures;
    }

    private static List<String> ids(JsonNode json, String field) {
        List<String> ids = new ArrayList<>();
        for (JsonNode id : checked(json.path(field), JsonNode::isArray)) {
            ids.add(text(id));
        }
        return ids;
    }

    /** Interned, because a few ids recur in very many rules. */
    private static String text(JsonNode json) {
        return checked(json, JsonNode::isTextual).textValue().intern();
    }

    private static long integer(JsonNode json, String field) {
        return checked(json.path(field), JsonNode::isIntegralNumber).longValue();
    }

    private static boolean flag(JsonNode json, String field) {
        return checked(json.path(field), JsonNode::isBoolean).booleanValue();
    }

    private static JsonNode checked(JsonNode json, Predicate<JsonNode> hasType) {
        if (!hasType.test(json)) {
            throw new WrongTypeException();
        }
        return json;
    }

    private static final class WrongTypeException extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }
}
