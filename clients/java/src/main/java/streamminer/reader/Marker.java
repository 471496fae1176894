package streamminer.reader;

import java.util.List;

/**
 * The record that ends a version on the model topic. It has the number and checksum of the version's rules
 * and nodes. {@code maxLength} is null if the miner does not publish it.
 */
record Marker(
        long version,
        long baskets,
        boolean exact,
        long rules,
        long rulesChecksum,
        long nodes,
        long nodesChecksum,
        Integer maxLength,
        boolean shortened,
        List<String> bestSellers) {
}
