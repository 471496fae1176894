package streamminer.reader;

import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * Baskets that hold the antecedent tend to hold the consequent. {@link Taxonomy#node} has the ids' names.
 *
 * <p>A rule is sent again only when it has moved by more than the service's tolerance, so its numbers are
 * those of its own {@code version}, which may be older than the snapshot's.
 *
 * @param antecedent ids, sorted by code point
 * @param consequent ids, sorted by code point
 * @param count the baskets that hold both sides
 * @param antecedentCount the baskets that hold the antecedent
 * @param consequentCount the baskets that hold the consequent
 * @param baskets the number of all baskets
 * @param exact false if any of the counts is an estimate
 * @param version the version in which the rule was last sent
 * @param since the version in which the rule entered
 * @param measures by name, each published measure that is finite
 */
public record Rule(
        List<String> antecedent,
        List<String> consequent,
        long count,
        long antecedentCount,
        long consequentCount,
        long baskets,
        boolean exact,
        long version,
        long since,
        Map<String, Double> measures) {

    public Rule {
        antecedent = List.copyOf(antecedent);
        consequent = List.copyOf(consequent);
        measures = Map.copyOf(measures);
    }

    /** The share of all baskets that hold both sides. */
    public double support() {
        return measure("support").orElse(Double.NaN);
    }

    /** The share of the antecedent's baskets that hold the consequent too. */
    public double confidence() {
        return measure("confidence").orElse(Double.NaN);
    }

    /** The confidence, divided by the share of all baskets that hold the consequent. */
    public double lift() {
        return measure("lift").orElse(Double.NaN);
    }

    /** A measure such as {@code conviction}. Empty if it is infinite, undefined or not published. */
    public OptionalDouble measure(String name) {
        Double value = measures.get(name);
        return value == null ? OptionalDouble.empty() : OptionalDouble.of(value);
    }
}
