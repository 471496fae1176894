package streamminer.reader;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What shapes a list of suggestions. Start from {@link #DEFAULT}; each {@code with} method returns a copy.
 *
 * @param limit the most suggestions
 * @param only the kind of node to offer
 * @param rank what to order by
 * @param exclude ids that are never offered, nor is anything beneath them
 * @param fill whether best sellers complete a short list
 * @param minLift rules with a lower lift are passed over. Those with 1 or less always are
 * @param maxPerCategory the most suggestions that have the same parent
 * @param weights a factor on the score by id, such as a margin. With 0 or less, the item is not offered
 */
public record Options(
        int limit,
        Kind only,
        Rank rank,
        List<String> exclude,
        boolean fill,
        double minLift,
        int maxPerCategory,
        Map<String, Double> weights) {

    /** Five suggestions of any kind, by score. */
    public static final Options DEFAULT =
            new Options(5, Kind.ANY, Rank.SCORE, List.of(), false, 0, Integer.MAX_VALUE, Map.of());

    /** A product is a node without children. */
    public enum Kind { ANY, PRODUCTS, CATEGORIES }

    /** By the sum over all matching rules, or by the best rule alone. */
    public enum Rank { SCORE, CONFIDENCE }

    public Options {
        Objects.requireNonNull(only, "only");
        Objects.requireNonNull(rank, "rank");
        exclude = List.copyOf(exclude);
        weights = Map.copyOf(weights);
        if (limit < 0 || maxPerCategory < 1) {
            throw new IllegalArgumentException("limit is 0 or more, and maxPerCategory 1 or more");
        }
        if (!Double.isFinite(minLift) || !weights.values().stream().allMatch(Double::isFinite)) {
            throw new IllegalArgumentException("minLift and weights are finite numbers");
        }
    }

    public Options withLimit(int most) {
        return new Options(most, only, rank, exclude, fill, minLift, maxPerCategory, weights);
    }

    public Options withOnly(Kind kind) {
        return new Options(limit, kind, rank, exclude, fill, minLift, maxPerCategory, weights);
    }

    public Options withRank(Rank order) {
        return new Options(limit, only, order, exclude, fill, minLift, maxPerCategory, weights);
    }

    public Options withExclude(Collection<String> ids) {
        return new Options(limit, only, rank, List.copyOf(ids), fill, minLift, maxPerCategory, weights);
    }

    public Options withFill(boolean fills) {
        return new Options(limit, only, rank, exclude, fills, minLift, maxPerCategory, weights);
    }

    public Options withMinLift(double least) {
        return new Options(limit, only, rank, exclude, fill, least, maxPerCategory, weights);
    }

    public Options withMaxPerCategory(int most) {
        return new Options(limit, only, rank, exclude, fill, minLift, most, weights);
    }

    public Options withWeights(Map<String, Double> factors) {
        return new Options(limit, only, rank, exclude, fill, minLift, maxPerCategory, factors);
    }
}
