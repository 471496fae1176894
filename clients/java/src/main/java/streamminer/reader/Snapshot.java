package streamminer.reader;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/**
 * One whole version of the rules, with its taxonomy. It is immutable, and any thread may read it.
 *
 * <p>Every list of rules is in the order of their Kafka keys, compared by code point.
 */
public final class Snapshot {
    private final Marker marker;
    private final RuleIndex index;
    private final Taxonomy taxonomy;
    private final Recommender recommender;

    Snapshot(Marker marker, RuleIndex index, Taxonomy taxonomy) {
        this.marker = marker;
        this.index = index;
        this.taxonomy = taxonomy;
        recommender = new Recommender(index, taxonomy, marker.bestSellers());
    }

    /** The version's number, which rises with each model. It is about the time of publishing, in epoch ms. */
    public long version() {
        return marker.version();
    }

    /** The number of baskets behind the model. */
    public long baskets() {
        return marker.baskets();
    }

    /** False if the model is an estimate. */
    public boolean exact() {
        return marker.exact();
    }

    /** The most nodes that a rule may name, or 0 for no limit. Empty if the miner does not publish it. */
    public OptionalInt maxLength() {
        return marker.maxLength() == null ? OptionalInt.empty() : OptionalInt.of(marker.maxLength());
    }

    /** True if the service lowered {@link #maxLength} below its setting, to make the model fit. */
    public boolean shortened() {
        return marker.shortened();
    }

    /** The taxonomy under which the rules were mined. */
    public Taxonomy taxonomy() {
        return taxonomy;
    }

    /** All the rules. */
    public List<Rule> rules() {
        return index.all();
    }

    /** The rules that name this node, on either side. */
    public List<Rule> rulesNaming(String id) {
        return index.namingAnyOf(List.of(id));
    }

    /** The rules that name this node or any of its descendants, on either side. */
    public List<Rule> rulesUnder(String id) {
        return index.namingAnyOf(taxonomy.subtree(id));
    }

    /**
     * The rules whose antecedent the basket holds, directly or through its items' categories. The basket may
     * hold a rule's consequent already: {@link Taxonomy#extend} tells.
     */
    public List<Rule> rulesFor(Collection<String> basket) {
        return index.withAntecedentIn(taxonomy.extend(basket));
    }

    /** Five nodes to offer beside the basket, by score. Null and blank ids are dropped. */
    public Recommendations recommend(Collection<String> basket) {
        return recommend(basket, Options.DEFAULT);
    }

    /** Nodes to offer beside the basket: the same as Python's reader and {@code /recommend} give. */
    public Recommendations recommend(Collection<String> basket, Options options) {
        return recommender.recommend(basket, options);
    }

    /** The suggestions for each product by itself, in the order of the products' ids. */
    public Map<String, Recommendations> recommendForEveryProduct(Options options) {
        return recommender.recommendForEveryProduct(options);
    }

    @Override
    public String toString() {
        return "Snapshot[version=" + version() + ", baskets=" + baskets() + ", exact=" + exact()
                + ", rules=" + rules().size() + "]";
    }
}
