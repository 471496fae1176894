package streamminer.reader;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** The taxonomy of one version: a directed acyclic graph of items and categories. It is immutable. */
public final class Taxonomy {
    private final List<Node> nodes;
    private final Map<String, Node> nodeById = new HashMap<>();
    private final Map<String, List<String>> childrenById = new HashMap<>();

    Taxonomy(List<Node> nodes) {
        this.nodes = List.copyOf(nodes);
        for (Node node : nodes) {
            nodeById.put(node.id(), node);
            for (String parent : node.parents()) {
                childrenById.computeIfAbsent(parent, id -> new ArrayList<>()).add(node.id());
            }
        }
    }

    /** The nodes that taxonomy changes have named, deleted ones included. */
    public List<Node> nodes() {
        return nodes;
    }

    /** The node with this id. An id that no change has named is a counted root, whose name is its id. */
    public Node node(String id) {
        Node node = nodeById.get(id);
        return node != null ? node : new Node(id, id, List.of(), true, false);
    }

    /** All that a basket holds as the miner counts it: its counted items and their counted ancestors. */
    public Set<String> extend(Collection<String> basket) {
        List<String> items = basket.stream().filter(id -> id != null && node(id).counted()).toList();
        Set<String> held = reachable(items, id -> node(id).parents());
        // Only now, because the ancestors of an ignored category still count.
        held.removeIf(id -> !node(id).counted());
        return Collections.unmodifiableSet(held);
    }

    boolean has(String id) {
        return nodeById.containsKey(id);
    }

    boolean isCategory(String id) {
        return childrenById.containsKey(id);
    }

    /** A node and all its ancestors, counted or not. */
    Set<String> lineage(String id) {
        return reachable(List.of(id), each -> node(each).parents());
    }

    /** A node and all its descendants. */
    Set<String> subtree(String root) {
        return reachable(List.of(root), id -> childrenById.getOrDefault(id, List.of()));
    }

    private static Set<String> reachable(List<String> starts, Function<String, List<String>> neighbours) {
        Set<String> found = new LinkedHashSet<>();
        Deque<String> waiting = new ArrayDeque<>(starts);
        while (!waiting.isEmpty()) {
            String id = waiting.remove();
            if (found.add(id)) {
                waiting.addAll(neighbours.apply(id));
            }
        }
        return found;
    }
}
