package streamminer.reader;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;

/** Suggests from one version of the rules, exactly as the Python reader does. It is immutable. */
final class Recommender {
    private static final Comparator<String> BY_CODE_POINT =
            comparing(id -> id.codePoints().toArray(), Arrays::compare);
    private static final Comparator<List<String>> BY_IDS = (one, other) ->
            Arrays.compare(one.toArray(String[]::new), other.toArray(String[]::new), BY_CODE_POINT);
    /** At equal confidence, the rarer consequent has the higher lift. */
    private static final Comparator<Rule> BEST_RULE_FIRST = comparingDouble((Rule rule) -> -confidence(rule))
            .thenComparingDouble(rule -> (double) rule.consequentCount() / rule.baskets())
            .thenComparing(Rule::antecedent, BY_IDS)
            .thenComparing(Rule::consequent, BY_IDS);
    private static final Comparator<Offer> BEST_OFFER_FIRST =
            comparingDouble((Offer offer) -> -offer.strength()).thenComparing(Offer::rule, BEST_RULE_FIRST);

    private final RuleIndex index;
    private final Taxonomy taxonomy;
    private final List<String> bestSellers;
    private final Scores scores;

    private record Offer(Rule rule, double strength, boolean borrowed) {
    }

    private record Candidate(String item, double score, Offer best, List<Offer> offers) {
    }

    Recommender(RuleIndex index, Taxonomy taxonomy, List<String> bestSellers) {
        this.index = index;
        this.taxonomy = taxonomy;
        this.bestSellers = bestSellers;
        scores = new Scores(index.all(), taxonomy);
    }

    Recommendations recommend(Collection<String> basket, Options options) {
        List<String> items = basket.stream().filter(id -> id != null && !id.isBlank()).distinct().toList();
        Set<String> held = taxonomy.extend(items);
        Queue<Candidate> candidates = candidates(held, options);
        Choice choice = new Choice(held, options);
        while (!choice.isFull() && !candidates.isEmpty()) {
            Candidate next = candidates.remove();
            if (choice.admits(next.item(), options.only())) {
                Offer best = next.best();
                choice.add(next.item(), next.score(), best.rule(), because(next, items), best.borrowed());
            }
        }
        Options.Kind fillers = options.only() == Options.Kind.ANY ? Options.Kind.PRODUCTS : options.only();
        for (String id : options.fill() ? bestSellers : List.<String>of()) {
            if (!choice.isFull() && choice.admits(id, fillers)) {
                choice.add(id, 0, null, List.of(), false);
            }
        }
        Stream<String> named = Stream.concat(items.stream(), options.exclude().stream()).distinct();
        List<String> unknown = named.filter(this::isUnknown).toList();
        return new Recommendations(List.copyOf(choice.chosen.values()), unknown);
    }

    /** For each product that is neither deleted, ignored nor retired, in the order of their ids. */
    Map<String, Recommendations> recommendForEveryProduct(Options options) {
        Map<String, Recommendations> pages = new LinkedHashMap<>();
        Stream.of(taxonomy.nodes().stream().map(Node::id).toList(), index.nodes(), bestSellers)
                .flatMap(Collection::stream)
                .distinct()
                .filter(id -> isAvailable(id) && !taxonomy.isCategory(id))
                .sorted(BY_CODE_POINT)
                .forEach(id -> pages.put(id, recommend(List.of(id), options)));
        return pages;
    }

    private Queue<Candidate> candidates(Set<String> held, Options options) {
        boolean sums = options.rank() == Options.Rank.SCORE;
        Map<String, List<Offer>> offersByItem = new HashMap<>();
        index.positionsWithAntecedentIn(held).filter(at -> scores.weight(at) > 0).forEach(at -> {
            Rule rule = index.all().get(at);
            String item = rule.consequent().get(0);
            if (!held.contains(item) && lift(rule) >= options.minLift()) {
                double strength = sums ? scores.weight(at) : confidence(rule);
                Offer offer = new Offer(rule, strength, scores.isBorrowed(at));
                offersByItem.computeIfAbsent(item, id -> new ArrayList<>(2)).add(offer);
            }
        });
        Queue<Candidate> candidates = new PriorityQueue<>(comparingDouble((Candidate each) -> -each.score())
                .thenComparing(each -> each.best().rule(), BEST_RULE_FIRST));
        offersByItem.forEach((item, offers) -> {
            Offer best = offers.get(0);
            double sum = 0;
            for (Offer offer : offers) {
                best = offer == best || BEST_OFFER_FIRST.compare(best, offer) < 0 ? best : offer;
                sum += offer.strength();
            }
            double factor = options.weights().getOrDefault(item, 1.0);
            candidates.add(new Candidate(item, (sums ? sum : best.strength()) * factor, best, offers));
        });
        return candidates;
    }

    /** An item's strength is that of the best offer whose antecedent names it or one of its ancestors. */
    private List<String> because(Candidate candidate, List<String> items) {
        Map<String, Double> strongest = new HashMap<>();
        for (Offer offer : candidate.offers()) {
            offer.rule().antecedent().forEach(id -> strongest.merge(id, offer.strength(), Math::max));
        }
        Map<String, Double> strengths = new LinkedHashMap<>();
        for (String item : items) {
            for (String id : taxonomy.extend(List.of(item))) {
                if (strongest.containsKey(id)) {
                    strengths.merge(item, strongest.get(id), Math::max);
                }
            }
        }
        return strengths.keySet().stream().sorted(comparingDouble(item -> -strengths.get(item))).toList();
    }

    private boolean isUnknown(String id) {
        return !(id.isBlank() || taxonomy.has(id) || index.nodes().contains(id) || bestSellers.contains(id));
    }

    private boolean isAvailable(String id) {
        return taxonomy.node(id).counted() && !taxonomy.node(id).retired();
    }

    private static double confidence(Rule rule) {
        return (double) rule.count() / rule.antecedentCount();
    }

    private static double lift(Rule rule) {
        double expected = (double) rule.antecedentCount() * rule.consequentCount();
        return (double) rule.count() * rule.baskets() / expected;
    }

    /** One list of suggestions as it grows. */
    private final class Choice {
        final Map<String, Recommendation> chosen = new LinkedHashMap<>();
        private final Map<String, Integer> takenByParent = new HashMap<>();
        private final Set<String> held;
        private final Set<String> excluded;
        private final Options options;

        Choice(Set<String> held, Options options) {
            this.held = held;
            this.options = options;
            excluded = new HashSet<>(options.exclude());
        }

        boolean isFull() {
            return chosen.size() == options.limit();
        }

        boolean admits(String id, Options.Kind kind) {
            boolean isOfKind = kind == Options.Kind.ANY
                    || taxonomy.isCategory(id) == (kind == Options.Kind.CATEGORIES);
            boolean isNew = !held.contains(id) && !chosen.containsKey(id);
            return isOfKind && isNew && isAvailable(id) && isWanted(id);
        }

        void add(String id, double score, Rule rule, List<String> because, boolean borrowed) {
            Node node = taxonomy.node(id);
            Optional<Rule> reason = Optional.ofNullable(rule);
            chosen.put(id, new Recommendation(id, node.name(), score, reason, because, borrowed));
            node.parents().forEach(parent -> takenByParent.merge(parent, 1, Integer::sum));
        }

        private boolean isWanted(String id) {
            int most = options.maxPerCategory();
            return options.weights().getOrDefault(id, 1.0) > 0
                    && taxonomy.lineage(id).stream().noneMatch(excluded::contains)
                    && taxonomy.node(id).parents().stream()
                            .allMatch(parent -> takenByParent.getOrDefault(parent, 0) < most);
        }
    }
}
