package streamminer.reader;

import java.util.List;

/**
 * The answer for one basket.
 *
 * @param items best first
 * @param unknown the ids in the basket and among those excluded that no rule or taxonomy names
 */
public record Recommendations(List<Recommendation> items, List<String> unknown) {
    public Recommendations {
        items = List.copyOf(items);
        unknown = List.copyOf(unknown);
    }
}
