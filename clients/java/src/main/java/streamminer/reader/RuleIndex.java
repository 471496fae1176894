package streamminer.reader;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Finds rules by the nodes that they name, and by their antecedents. Results keep the rules' order. */
final class RuleIndex {
    private final List<Rule> rules;
    private final Map<String, Positions> byNode = new HashMap<>();
    private final Trie byAntecedent = new Trie();

    RuleIndex(List<Rule> rules) {
        this.rules = List.copyOf(rules);
        for (int position = 0; position < rules.size(); position++) {
            Rule rule = rules.get(position);
            Trie trie = byAntecedent;
            for (String id : rule.antecedent()) {
                trie = trie.children.computeIfAbsent(id, absent -> new Trie());
                byNode.computeIfAbsent(id, absent -> new Positions()).add(position);
            }
            trie.rules.add(position);
            for (String id : rule.consequent()) {
                byNode.computeIfAbsent(id, absent -> new Positions()).add(position);
            }
        }
    }

    List<Rule> all() {
        return rules;
    }

    /** The ids that any rule names. */
    Set<String> nodes() {
        return byNode.keySet();
    }

    List<Rule> namingAnyOf(Collection<String> ids) {
        Positions found = new Positions();
        for (String id : ids) {
            if (byNode.containsKey(id)) {
                found.addAll(byNode.get(id));
            }
        }
        return rulesAt(found.stream());
    }

    List<Rule> withAntecedentIn(Set<String> ids) {
        return rulesAt(positionsWithAntecedentIn(ids));
    }

    /** In no particular order. */
    IntStream positionsWithAntecedentIn(Set<String> ids) {
        Positions found = new Positions();
        byAntecedent.collect(ids, found);
        return found.stream();
    }

    private List<Rule> rulesAt(IntStream positions) {
        return positions.sorted().distinct().mapToObj(rules::get).toList();
    }

    /** The path from the root spells an antecedent. */
    private static final class Trie {
        final Map<String, Trie> children = new HashMap<>();
        final Positions rules = new Positions();

        void collect(Set<String> ids, Positions found) {
            found.addAll(rules);
            for (String id : children.size() < ids.size() ? children.keySet() : ids) {
                Trie child = children.get(id);
                if (child != null && ids.contains(id)) {
                    child.collect(ids, found);
                }
            }
        }
    }

    /** A list of ints, which takes a fifth of the memory of a list of Integers. */
    private static final class Positions {
        private int[] values = new int[2];
        private int size;

        void add(int position) {
            if (size == values.length) {
                values = Arrays.copyOf(values, 2 * size);
            }
            values[size++] = position;
        }

        void addAll(Positions others) {
            for (int i = 0; i < others.size; i++) {
                add(others.values[i]);
            }
        }

        IntStream stream() {
            return Arrays.stream(values, 0, size);
        }
    }
}
