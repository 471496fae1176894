package streamminer.reader;

import java.util.List;
import java.util.Optional;

/**
 * A node to offer beside a basket.
 *
 * @param item its id
 * @param name its display name
 * @param score what the list is ordered by; 0 for a best seller that fills the list
 * @param rule the best rule behind it; empty for such a best seller
 * @param because the basket's items that it comes from, strongest first
 * @param borrowed true if the rule's antecedent names a category
 */
public record Recommendation(
        String item, String name, double score, Optional<Rule> rule, List<String> because, boolean borrowed) {
    public Recommendation {
        because = List.copyOf(because);
    }
}
