package streamminer.reader;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What each rule adds to the score of its consequent. docs/suggestions.md gives the formulas. The operations
 * are those of Python's scores.py in the same order, so that both give the same bits.
 */
final class Scores {
    private static final double ANTECEDENT_PRIOR = 20;
    private static final double RULE_PRIOR = 5;
    private static final double BORROWED_SHARE = 0.003;
    private static final double EXPOSURE_GRID = 0x1p40;
    private static final double WEIGHT_GRID = 0x1p32;

    private final double[] weights;
    private final boolean[] borrowed;

    Scores(List<Rule> rules, Taxonomy taxonomy) {
        weights = new double[rules.size()];
        borrowed = new boolean[rules.size()];
        Map<String, long[]> exposures = new HashMap<>(); // From own rules, and from borrowed ones.
        for (int at = 0; at < weights.length; at++) {
            Rule rule = rules.get(at);
            borrowed[at] = rule.antecedent().stream().anyMatch(taxonomy::isCategory);
            weights[at] = evidence(rule, borrowed[at]);
            if (weights[at] > 0) {
                double brought = weights[at] * rule.antecedentCount() / rule.baskets();
                long[] exposure = exposures.computeIfAbsent(rule.consequent().get(0), id -> new long[2]);
                exposure[borrowed[at] ? 1 : 0] += (long) Math.ceil(brought * EXPOSURE_GRID);
            }
        }
        for (int at = 0; at < weights.length; at++) {
            if (weights[at] > 0) {
                long exposure = exposures.get(rules.get(at).consequent().get(0))[borrowed[at] ? 1 : 0];
                weights[at] = discounted(weights[at], exposure, borrowed[at]);
            }
        }
    }

    /** Of the rule at this position. 0 if it suggests nothing. */
    double weight(int position) {
        return weights[position];
    }

    boolean isBorrowed(int position) {
        return borrowed[position];
    }

    private static double evidence(Rule rule, boolean isBorrowed) {
        double xy = rule.count();
        double x = rule.antecedentCount();
        double y = rule.consequentCount();
        double n = rule.baskets();
        if (rule.consequent().size() != 1 || xy * n <= x * y || x * y <= 0) {
            return 0;
        }
        double confidence = xy * xy / ((x + ANTECEDENT_PRIOR) * (xy + RULE_PRIOR));
        double surprise = (xy * n - x * y) / (xy * y);
        int size = rule.antecedent().size();
        return confidence * confidence * (isBorrowed ? surprise : Math.sqrt(Math.sqrt(surprise)))
                / (size * size);
    }

    private static double discounted(double evidence, long exposure, boolean isBorrowed) {
        double root = Math.sqrt(exposure / EXPOSURE_GRID);
        double weight = isBorrowed ? BORROWED_SHARE * evidence / root : evidence / Math.sqrt(root);
        return Math.ceil(weight * WEIGHT_GRID) / WEIGHT_GRID;
    }
}
