package streamminer.reader;

import java.util.List;
import java.util.Objects;

/**
 * An item or a category of the taxonomy.
 *
 * @param id what baskets and rules call it
 * @param name its display name
 * @param parents the ids of its parents, sorted by code point; none for a root
 * @param counted false if it is deleted or ignored, so that it counts in no basket
 * @param retired true if it still counts for its categories, but no rule names it
 */
public record Node(String id, String name, List<String> parents, boolean counted, boolean retired) {
    public Node {
        Objects.requireNonNull(id, "id");
        Objects.requireNonNull(name, "name");
        parents = List.copyOf(parents);
    }
}
